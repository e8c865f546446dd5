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
    /* It holds nothing private, and with --share the group must be able to list it. */
    char folder[PATH_MAX];
    int length = snprintf(folder, sizeof(folder), "%s/unrecorded-%d-%" PRIx64 "%s", trace,
                          (int)getpid(), clock_now(), tags);
    if (length < (int)sizeof(folder) && mkdir(folder, 0750) == 0)
        stop_note_leave(folder, code);
}
