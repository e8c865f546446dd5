#include "cli/report_warnings.h"

#include <errno.h>
#include <stdio_ext.h>

#include "cli/message.h"

/* Each of a thousand ranks can have a notice of its own. */
#define MAX_PRINTED 20

void report_warnings_print(const struct warnings *warnings)
{
    size_t count = warnings->list.count;
    for (size_t i = 0; i < MIN_OF(count, MAX_PRINTED); i++) {
        const struct warning *warning = &warnings->list.items[i];
        message_print("warning: %s [%s]", warning->message, warning->id);
    }
    if (count > MAX_PRINTED)
        message_print("warning: %zu more; 'kernpath report --format json' lists them all",
                      count - MAX_PRINTED);
}

struct error *report_finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return NULL;
    struct error *error = errno == EPIPE ? NULL : error_from_errno("cannot write the report");
    __fpurge(stdout);
    clearerr(stdout);
    return error;
}
