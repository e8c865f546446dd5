#include "trace/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/stop_note.h"
#include "trace/reader.h"

#define SEGMENT_NAME "%08" PRIu32 ".segment"

char *folder_segment_path(const char *folder, uint32_t number)
{
    return xasprintf("%s/" SEGMENT_NAME, folder, number);
}

/* 0 for any name but the one that a writer gives. */
static uint32_t segment_number(const char *name)
{
    uint32_t number = (uint32_t)strtoul(name, NULL, 10);
    AUTO_FREE char *expected = xasprintf(SEGMENT_NAME, number);
    return strcmp(name, expected) == 0 ? number : 0;
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

struct error *folder_list_segments(const char *folder, uint32_t **numbers, size_t *count)
{
    *numbers = NULL;
    *count = 0;
    DIR *directory = opendir(folder);
    if (!directory)
        return error_from_errno("cannot read %s", folder);
    ARRAY(uint32_t) found = {0};
    for (const struct dirent *entry; (entry = readdir(directory));) {
        uint32_t number = segment_number(entry->d_name);
        if (number)
            ARRAY_PUSH(&found, number);
    }
    closedir(directory);
    if (found.count)
        qsort(found.items, found.count, sizeof(*found.items), compare_numbers);
    *numbers = found.items;
    *count = found.count;
    return NULL;
}

bool folder_has_segments(const char *folder)
{
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count = 0;
    error_destroy(folder_list_segments(folder, &numbers, &count));
    return count;
}

/* An unreadable folder counts, so that opening it says what is wrong and no process goes unseen. */
static bool is_process_folder(const char *path)
{
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count;
    struct error *error = folder_list_segments(path, &numbers, &count);
    if (!error)
        return count > 0;
    bool is_folder = error->system_code != ENOTDIR && error->system_code != ENOENT;
    error_destroy(error);
    return is_folder;
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

struct error *process_list_init(struct process_list *list, const char *trace)
{
    *list = (struct process_list){0};
    DIR *directory = opendir(trace);
    if (!directory)
        return error_from_errno("cannot read the trace %s", trace);
    ARRAY(char *) found = {0};
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *path = xasprintf("%s/%s", trace, entry->d_name);
        if (is_process_folder(path))
            ARRAY_PUSH(&found, path);
        else
            free(path);
    }
    closedir(directory);
    if (found.count)
        qsort(found.items, found.count, sizeof(*found.items), compare_paths);
    *list = (struct process_list){found.items, found.count};
    return NULL;
}

void process_list_deinit(struct process_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->folders[i]);
    free(list->folders);
}

int folder_stop_code(const char *folder)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return 0;
    const size_t length = strlen(STOP_NOTE_PREFIX);
    int code = 0;
    for (const struct dirent *entry; code <= 0 && (entry = readdir(directory));)
        if (strncmp(entry->d_name, STOP_NOTE_PREFIX, length) == 0)
            code = (int)strtol(entry->d_name + length, NULL, 10);
    closedir(directory);
    return MAX_OF(code, 0);
}

int folder_lock(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* It waits, because a reader that tests the lock holds it for a moment. */
    if (descriptor >= 0 && TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX)) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

bool trace_process_is_being_written(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return locked;
}

/* Host names will not do: containers on one host differ in them, and many hosts share one. */
char *folder_lock_domain(void)
{
    char id[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        if (!fgets(id, sizeof(id), file))
            id[0] = '\0';
        fclose(file);
    }
    return xstrndup(id, strcspn(id, "\n"));
}
