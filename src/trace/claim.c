/*
 * A run claims a trace by creating a marker file that holds its id. The wrappers and collectors of
 * one run come at once, from many hosts, on file systems whose locks may not work, so the protocol
 * uses only exclusive creation and rename, and one rule: a run adds process folders only after the
 * marker names it. Whoever lists the folders first and then reads another run's marker therefore
 * knows that no folder in its list is one that its own run is still making.
 *
 * Readers do not need the marker: process folders that were copied together are a trace too.
 */
#include "trace/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"
#include "trace/directory.h"
#include "trace/directory_private.h"
#include "trace/folder.h"
#include "trace/reader.h"

enum {
    /* A marker is empty between its creation and its one write. */
    MARKER_READ_ATTEMPTS = 200,
    MARKER_READ_PAUSE_MS = 10,
};

/* False, with errno; EEXIST when the file is there. */
static bool create_marker(const char *path, const char *run_id, bool share)
{
    mode_t mask = umask(0);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, trace_file_mode(share));
    umask(mask);
    if (file < 0)
        return false;
    bool written = dprintf(file, "%s\n", run_id) > 0;
    if (close(file) == 0 && written)
        return true;
    int code = errno;
    unlink(path);
    errno = code;
    return false;
}

char *trace_directory_owner(const char *path)
{
    AUTO_FREE char *marker = trace_marker_path(path);
    for (int attempt = 0; attempt < MARKER_READ_ATTEMPTS; attempt++) {
        AUTO_BUFFER struct buffer line = {0};
        if (!system_read_file(marker, &line))
            return NULL;
        if (line.size && line.data[line.size - 1] == '\n')
            return xstrndup(buffer_text(&line), line.size - 1);
        sleep_for(MARKER_READ_PAUSE_MS * NS_PER_MS);
    }
    return xstrdup("unknown");
}

int trace_directory_lock(const char *path)
{
    AUTO_FREE char *marker = trace_marker_path(path);
    /* NFS locks only what is open for writing. */
    int file = open(marker, O_WRONLY | O_CLOEXEC);
    if (file >= 0 && TEMP_FAILURE_RETRY(flock(file, LOCK_EX)) != 0) {
        close(file);
        return -1;
    }
    return file;
}

/* NULL for what is not a process folder, or not yet. */
static char *run_of_folder(const char *folder)
{
    struct trace_reader *reader;
    struct error *error = trace_reader_open(folder, &reader);
    if (error) {
        error_destroy(error);
        return NULL;
    }
    char *run_id = xstrdup(trace_reader_process(reader)->identity.run_id);
    trace_reader_close(reader);
    return run_id;
}

/* The run of the process folders, and any other than `preferred` if there are several. */
static char *run_of_folders(const char *path, const struct listing *listing, const char *preferred)
{
    char *found = NULL;
    for (size_t i = 0; i < listing->count; i++) {
        AUTO_FREE char *folder = listing_path(listing, path, i);
        char *run_id = run_of_folder(folder);
        if (!run_id)
            continue;
        free(found);
        found = run_id;
        if (strcmp(found, preferred) != 0)
            break;
    }
    return found;
}

/* Other wrappers of the run may be removing it too. A link goes, and not what it points to. */
static struct error *remove_folder(const char *folder)
{
    if (unlink(folder) == 0)
        return NULL;
    AUTO_LISTING struct listing files = {0};
    listing_init(&files, folder);
    for (size_t i = 0; i < files.count; i++) {
        AUTO_FREE char *file = listing_path(&files, folder, i);
        unlink(file);
    }
    if (rmdir(folder) != 0 && errno != ENOENT)
        return error_from_errno("cannot remove %s", folder);
    return NULL;
}

static struct error *take_over(const char *path, const struct listing *listing,
                               const struct trace_claim *claim)
{
    for (size_t i = 0; i < listing->count; i++) {
        AUTO_FREE char *folder = listing_path(listing, path, i);
        AUTO_FREE char *run_id = run_of_folder(folder);
        if (run_id ? strcmp(run_id, claim->run_id) != 0
                   : folder_has_segments(folder) || folder_stop_code(folder))
            TRY(remove_folder(folder));
    }
    AUTO_FREE char *marker = trace_marker_path(path);
    AUTO_FREE char *draft = xasprintf("%s.%" PRIx64, marker, system_random());
    if (!create_marker(draft, claim->run_id, claim->share) || rename(draft, marker) != 0)
        return error_from_errno("cannot write to %s", path);
    return NULL;
}

static struct error *unwritable(const char *path)
{
    return error_create("cannot write the trace %s: %s; choose another place with -o", path,
                        strerror(errno));
}

/*
 * Lists the directory and decides whether the claim may go on. `owner` becomes the run whose data
 * is there, or stays NULL for an empty directory.
 */
static struct error *inspect(const char *path, const struct trace_claim *claim,
                             struct listing *listing, char **owner)
{
    bool is_directory = listing_init(listing, path);
    if (!is_directory && errno != ENOTDIR)
        return unwritable(path);
    *owner = trace_directory_owner(path);
    if (!*owner)
        *owner = run_of_folders(path, listing, claim->run_id);
    /* A wrapper that has removed those folders meanwhile has left a marker. */
    if (!*owner)
        *owner = trace_directory_owner(path);
    if (!*owner && (listing->count || !is_directory))
        return error_create("%s exists and is not a trace; choose another name with -o", path);
    if (*owner && strcmp(*owner, claim->run_id) != 0 && !claim->force)
        return error_create("%s holds another run (%s); choose another name with -o, or replace it "
                            "with --force",
                            path, *owner);
    return access(path, W_OK | X_OK) == 0 ? NULL : unwritable(path);
}

struct error *trace_directory_try_claim(const char *path, const struct trace_claim *claim)
{
    if (access(path, F_OK) != 0) {
        AUTO_FREE char *copy = xstrdup(path);
        return errno == ENOENT && access(dirname(copy), W_OK | X_OK) == 0 ? NULL : unwritable(path);
    }
    AUTO_LISTING struct listing listing = {0};
    AUTO_FREE char *owner = NULL;
    return inspect(path, claim, &listing, &owner);
}

static void open_to_group(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_mode & 0050) != 0050)
        chmod(path, status.st_mode | 0050);
}

struct error *trace_directory_claim(const char *path, const struct trace_claim *claim,
                                    enum claim_outcome *outcome)
{
    *outcome = CLAIM_FAILED;
    bool created = trace_make_directory(path, claim->share);
    if (!created && errno != EEXIST)
        return unwritable(path);

    AUTO_FREE char *marker = trace_marker_path(path);
    /* A second pass reads the marker of whoever was quicker. */
    for (int pass = 0;; pass++) {
        AUTO_LISTING struct listing listing = {0};
        AUTO_FREE char *owner = NULL;
        *outcome = CLAIM_REFUSED;
        TRY(inspect(path, claim, &listing, &owner));

        *outcome = CLAIM_FAILED;
        bool marked = owner && trace_has_marker(path);
        if (!marked && !create_marker(marker, owner ? owner : claim->run_id, claim->share)) {
            if (errno == EEXIST && pass == 0)
                continue;
            struct error *error = unwritable(path);
            if (created)
                rmdir(path);
            return error;
        }
        if (owner && strcmp(owner, claim->run_id) != 0)
            TRY(take_over(path, &listing, claim));
        if (claim->share)
            open_to_group(path);
        *outcome = owner ? CLAIM_JOINED : created ? CLAIM_CREATED : CLAIM_ADOPTED;
        return NULL;
    }
}

void trace_directory_release(const char *path, enum claim_outcome outcome)
{
    AUTO_LISTING struct listing listing = {0};
    if (outcome == CLAIM_JOINED || !listing_init(&listing, path) || listing.count != 1)
        return;
    AUTO_FREE char *marker = trace_marker_path(path);
    if (unlink(marker) == 0 && outcome == CLAIM_CREATED)
        rmdir(path);
}
