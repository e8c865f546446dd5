/* What made a rank come last to its collectives, summed by cause and line. */
#pragma once

#include "analysis/fold.h"
#include "analysis/ranks/turns.h"

struct delay {
    /* A gap's cause, or GAP_CAUSE_COUNT when it ran more or longer work than the others. */
    enum gap_cause cause;
    /* The path of its longest instance. */
    uint32_t stack;
    uint64_t count, late_ns, longest_ns;
};

/* Starts zeroed. */
struct delays {
    ARRAY(struct delay) list;
};

/* Whether it reached all of its collectives last. */
static inline bool turn_is_last(const struct turn *turn)
{
    return turn->late_ns && !turn->wait_ns;
}

/* Of the selected turns. The caller frees the list. */
struct delays delays_of(const struct member *member, struct run *run, struct folder *folder,
                        bool skips_warm_up);

/* The word that reports use. */
const char *delay_cause_name(const struct delay *delay);
