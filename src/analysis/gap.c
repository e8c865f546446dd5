#include "analysis/gap.h"

/* Work that was held up is worth a note beyond this part of the time. */
#define HELD_UP_DIVISOR 4

const char *gap_cause_name(enum gap_cause cause)
{
    static const char *const names[GAP_CAUSE_COUNT] = {
        [GAP_HOST] = "host",
        [GAP_WAIT] = "wait",
        [GAP_COPY] = "blocking-copy",
        [GAP_ALLOCATION] = "allocation",
        [GAP_COMPILE] = "compile",
        [GAP_FIRST_LAUNCH] = "first-launch",
        [GAP_LAUNCH] = "launch-latency",
        [GAP_QUEUED] = "queued",
        [GAP_STREAM_WAIT] = "stream-wait",
        [GAP_REQUESTS] = "requests",
        [GAP_OTHER_PROCESS] = "other-process",
        [GAP_OWN_COST] = "kernpath",
        [GAP_START_UP] = "start-up",
        [GAP_EXIT] = "exit",
        [GAP_UNKNOWN] = "unknown",
    };
    return names[cause];
}

const char *gap_held_up_note(uint64_t held_up_ns, uint64_t whole_ns)
{
    if (held_up_ns <= whole_ns / HELD_UP_DIVISOR)
        return NULL;
    return "Work that had been issued often waited milliseconds for an idle device. If another "
           "program shares the GPU, that distorts these figures: record again on a free one.";
}
