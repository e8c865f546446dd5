#include "agent/unrecorded.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop_note.h"

void unrecorded_leave_note(int code)
{
    const char *trace = getenv("KERNPATH_OUTPUT");
    const char *tags = getenv("KERNPATH_TAGS");
    if (!trace || strchr(trace, '%'))
        return;
    if (!tags || strchr(tags, '/'))
        tags = "";
    char folder[PATH_MAX];
    int length = snprintf(folder, sizeof(folder), "%s/unrecorded-%d-%" PRIx64 "%s", trace,
                          (int)getpid(), clock_now(), tags);
    struct stat status;
    if (length >= (int)sizeof(folder) || stat(trace, &status) != 0 || mkdir(folder, 0700) != 0)
        return;
    /* Whatever the program's umask: a group that cannot list it cannot read the trace. */
    chmod(folder, 0700 | (status.st_mode & 0050));
    stop_note_leave(folder, code);
}
