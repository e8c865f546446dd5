#include "analysis/stops.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/stop_note.h"
#include "trace/directory.h"

static const char *advice_for(int code)
{
    switch (code) {
    case ENOSPC:
    case EDQUOT:
        return "Make room, write elsewhere with -o, or bound the trace with --ring-size";
    case EFBIG:
        return "Raise `ulimit -f`";
    case EMFILE:
    case ENFILE:
        return "Raise `ulimit -n`";
    case ENOMEM:
    case EAGAIN:
        return "Raise the limits on memory and processes (`ulimit -a`)";
    default:
        return "`kernpath doctor` checks this machine";
    }
}

char *stop_explanation(int code)
{
    if (code == STOP_NO_COLLECTOR)
        return xstrdup("the collector did not start. Raise the limits on memory and open files "
                       "(`ulimit -a`), or run `kernpath doctor`");
    return xasprintf("%s. %s", strerror(code), advice_for(code));
}

void stops_warn_of_unrecorded(struct run *run, const char *trace)
{
    CLEANUP(map_deinit) struct map counts = {0};
    trace_directory_count_unrecorded(trace, run->filter.tag, &counts);
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&counts, &position));) {
        AUTO_FREE char *why = stop_explanation((int)entry->key);
        warnings_add(&run->warnings, "unrecorded", true, "%" PRIu64 " %s not recorded at all: %s.",
                     entry->value, entry->value == 1 ? "process was" : "processes were", why);
    }
}

uint64_t process_unknown_ns(const struct run_process *process)
{
    const struct trace_status *status = &process->status;
    if (status->work_known_until == NONE64 || status->time == NONE64)
        return NONE64;
    return excess_of(status->time, status->work_known_until);
}

static double seconds(uint64_t ns)
{
    return (double)ns / (double)NS_PER_S;
}

/* An exit gets all records out of CUPTI, and then may take its time. A final stop cannot. */
static bool breaks_promise(const struct run_process *process)
{
    uint64_t unknown = process_unknown_ns(process);
    bool is_held_back = process->work_delay && strcmp(process->work_delay, DELAY_HELD_BACK) == 0;
    return (process->status.state != PROCESS_ENDED || is_held_back) && unknown != NONE64 &&
           unknown > WORK_PROMISED_NS;
}

#define AGEING " In a long run, CUPTI before 13.4 Update 1 also falls up to 4 s behind."

static const char *cause_of_delay(const struct run_process *process)
{
    static const struct {
        const char *value, *text;
    } causes[] = {
        {DELAY_HELD_BACK, " CUPTI holds records back: those that a thread issues to other streams "
                          "after a kernel that still runs." AGEING},
        {DELAY_UNANSWERED,
         " The GPU's library has not answered since, as when the program is in cudaFree, or has "
         "loaded a kernel lazily, behind a kernel that still runs." AGEING},
        {DELAY_SUSPENDED, " The process was suspended then, by a signal or a debugger."},
    };
    for (size_t i = 0; process->work_delay && i < ARRAY_LENGTH(causes); i++) {
        if (strcmp(process->work_delay, causes[i].value) == 0)
            return causes[i].text;
    }
    return "";
}

void stops_warn_of_unknown_completions(struct run *run)
{
    const struct run_process *worst = NULL;
    size_t count = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (!breaks_promise(process))
            continue;
        count++;
        if (!worst || process_unknown_ns(process) > process_unknown_ns(worst))
            worst = process;
    }
    if (!worst)
        return;
    uint64_t since = worst->status.work_known_until;
    AUTO_FREE char *others = count > 1 ? xasprintf(" and %zu more", count - 1) : xstrdup("");
    warnings_add(&run->warnings, "completions-unknown", false,
                 "pid %" PRIu32 "%s: which GPU work finished is unknown from %.3f s on, %.3f s "
                 "before the trace stops. Work that is listed as `unknown` may have finished.%s",
                 worst->identity.pid, others, seconds(run_instant(run, since)),
                 seconds(process_unknown_ns(worst)), cause_of_delay(worst));
}
