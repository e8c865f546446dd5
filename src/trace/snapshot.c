#include "trace/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/stop_note.h"
#include "base/system.h"
#include "trace/cubin_store.h"
#include "trace/directory.h"
#include "trace/folder.h"

static char *mark_path(const char *folder)
{
    return xasprintf("%s/snapshot", folder);
}

/* From the newest, because a flight recorder deletes the oldest meanwhile. */
static struct error *copy_segments(const char *folder, const char *copy, mode_t mode)
{
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count;
    TRY(folder_list_segments(folder, &numbers, &count));
    for (size_t i = count; i-- > 0;) {
        AUTO_FREE char *from = folder_segment_path(folder, numbers[i]);
        AUTO_FREE char *to = folder_segment_path(copy, numbers[i]);
        if (!system_copy_file(from, to, mode) && errno != ENOENT)
            return error_from_errno("cannot copy %s", from);
    }
    return NULL;
}

struct error *snapshot_copy_process(const char *folder, const char *trace, bool share,
                                    bool is_written_out)
{
    AUTO_FREE char *copy = xasprintf("%s/%s", trace, basename(folder));
    AUTO_FREE char *mark = mark_path(copy);
    mode_t mode = trace_file_mode(share);
    if (!trace_make_directory(copy, share) ||
        (is_written_out && !system_write_file(mark, mode, "", 0)))
        return error_from_errno("cannot write %s", copy);
    /* Before, for the oldest samples, whose cubins may soon go; and after, for the newest. */
    TRY(cubin_store_copy(folder, copy, mode));
    TRY(copy_segments(folder, copy, mode));
    return cubin_store_copy(folder, copy, mode);
}

static struct error *copy_stop_note(const char *from, const char *to, bool share)
{
    int code = folder_stop_code(from);
    if (!code)
        return NULL;
    if (trace_make_directory(to, share) || errno == EEXIST)
        stop_note_leave(to, code);
    return folder_stop_code(to) ? NULL : error_from_errno("cannot write to %s", to);
}

struct error *snapshot_copy_stop_notes(const char *trace, const char *copy, bool share)
{
    DIR *directory = opendir(trace);
    if (!directory)
        return error_from_errno("cannot read the trace %s", trace);
    struct error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(directory));) {
        AUTO_FREE char *from = xasprintf("%s/%s", trace, entry->d_name);
        AUTO_FREE char *to = xasprintf("%s/%s", copy, entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            error = copy_stop_note(from, to, share);
    }
    closedir(directory);
    return error;
}

bool snapshot_is_marked(const char *folder)
{
    AUTO_FREE char *mark = mark_path(folder);
    return access(mark, F_OK) == 0;
}
