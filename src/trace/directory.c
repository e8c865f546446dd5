#include "trace/directory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"
#include "trace/directory_private.h"
#include "trace/folder.h"
#include "trace/reader.h"

#define MARKER_NAME "kernpath-run"

enum {
    LONGEST_TAGS = 160,
};

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

bool listing_init(struct listing *listing, const char *path)
{
    int count = scandir(path, &listing->entries, is_not_dots, versionsort);
    listing->count = (size_t)MAX_OF(count, 0);
    return count >= 0;
}

void listing_deinit(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

char *listing_path(const struct listing *listing, const char *parent, size_t index)
{
    return xasprintf("%s/%s", parent, listing->entries[index]->d_name);
}

mode_t trace_file_mode(bool share)
{
    return share ? 0640 : 0600;
}

static mode_t mask_of_folder(const char *folder)
{
    struct stat status;
    mode_t mode = stat(folder, &status) == 0 ? status.st_mode : 0;
    return (mode & S_IXGRP ? 0 : S_IRWXG) | (mode & S_IXOTH ? 0 : S_IRWXO);
}

/* A directory that was there before the recording may be open, and its processes private. */
mode_t trace_privacy_mask(const char *trace)
{
    mode_t mask = mask_of_folder(trace);
    AUTO_PROCESS_LIST struct process_list processes = {0};
    error_destroy(process_list_init(&processes, trace));
    for (size_t i = 0; i < processes.count; i++)
        mask |= mask_of_folder(processes.folders[i]);
    return mask;
}

void trace_use_own_modes(void)
{
    umask(0027);
}

/* --share means what it says whatever the umask. A chmod would clear an inherited set-group-id. */
bool trace_make_directory(const char *path, bool share)
{
    mode_t mask = umask(0);
    int result = mkdir(path, share ? 0750 : 0700);
    umask(mask);
    return result == 0;
}

char *trace_marker_path(const char *trace)
{
    return xasprintf("%s/" MARKER_NAME, trace);
}

bool trace_has_marker(const char *trace)
{
    AUTO_FREE char *marker = trace_marker_path(trace);
    struct stat status;
    return stat(marker, &status) == 0 && S_ISREG(status.st_mode);
}

struct error *trace_directory_check(const char *path)
{
    AUTO_LISTING struct listing listing = {0};
    if (!listing_init(&listing, path))
        return error_from_errno("cannot read the trace %s", path);
    if (trace_has_marker(path))
        return NULL;
    for (size_t i = 0; i < listing.count; i++) {
        AUTO_FREE char *folder = listing_path(&listing, path, i);
        if (folder_has_segments(folder))
            return NULL;
    }
    return error_create("%s is not a trace; name a directory that 'kernpath record' made", path);
}

static bool looks_like_trace(const char *path)
{
    if (trace_has_marker(path))
        return true;
    const char *extension = strrchr(path, '.');
    if (!extension || strcmp(extension, ".kpath") != 0)
        return false;
    struct error *error = trace_directory_check(path);
    bool is_trace = !error;
    error_destroy(error);
    return is_trace;
}

static struct error *find_newest(const char *parent, bool (*counts)(const char *path), char **trace)
{
    AUTO_LISTING struct listing listing = {0};
    if (!listing_init(&listing, parent))
        return error_from_errno("cannot look for a trace in %s", parent);
    const char *newest = NULL;
    uint64_t newest_time = 0;
    for (size_t i = 0; i < listing.count; i++) {
        AUTO_FREE char *path = listing_path(&listing, parent, i);
        struct stat status;
        if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        uint64_t time = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
        if (time >= newest_time && counts(path)) {
            newest = listing.entries[i]->d_name;
            newest_time = time;
        }
    }
    bool is_here = strcmp(parent, ".") == 0;
    if (!newest)
        return error_create("no trace in %s; name one, or make one with 'kernpath record -- CMD'",
                            is_here ? "this directory" : parent);
    *trace = is_here ? xstrdup(newest) : xasprintf("%s/%s", parent, newest);
    return NULL;
}

struct error *trace_directory_newest(const char *parent, char **trace)
{
    return find_newest(parent, looks_like_trace, trace);
}

struct error *trace_directory_newest_recording(const char *parent, char **trace)
{
    return find_newest(parent, trace_has_marker, trace);
}

struct error *trace_directory_add_process(const char *path, uint32_t pid, const char *tags,
                                          bool share, char **folder)
{
    AUTO_FREE char *host = system_host_name();
    for (char *c = host; *c; c++) {
        if (!isalnum((unsigned char)*c) && *c != '-')
            *c = '_';
    }
    if (!tags || tags[strspn(tags, ".0123456789abcdef")])
        tags = "";
    /* Containers repeat host names and pids, an exec keeps its pid, and folders get copied. */
    *folder = xasprintf("%s/%s-%" PRIu32 "-%012" PRIx64 "%.*s", path, host, pid,
                        system_random() >> 16, LONGEST_TAGS, tags);
    return trace_make_directory(*folder, share) ? NULL
                                                : error_from_errno("cannot create %s", *folder);
}

bool trace_folder_has_tag(const char *folder, const char *tag)
{
    const char *slash = strrchr(folder, '/');
    return !tag || strstr(slash ? slash : folder, tag);
}

void trace_directory_count_unrecorded(const char *path, const char *tag, struct map *counts)
{
    AUTO_LISTING struct listing listing = {0};
    listing_init(&listing, path);
    for (size_t i = 0; i < listing.count; i++) {
        AUTO_FREE char *folder = listing_path(&listing, path, i);
        int code = trace_folder_has_tag(folder, tag) ? folder_stop_code(folder) : 0;
        if (code && !folder_has_segments(folder))
            map_put(counts, (uint64_t)code, map_get(counts, (uint64_t)code) + 1);
    }
}
