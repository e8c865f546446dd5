/*
 * Ranks leave a collective together, so a rank is late for the next by what it did more than the
 * one before it: work, or idling. The larger of the two takes the blame, if it explains half.
 */
#include "analysis/ranks/lateness.h"

static struct delay explain(const struct turn *turn)
{
    const struct approach *own = &turn->approach, *other = &turn->runner_up->approach;
    uint64_t work_ns = excess_of(own->work_ns, other->work_ns);
    uint64_t idle_ns = excess_of(own->idle_ns, other->idle_ns);
    if (work_ns + idle_ns < turn->late_ns / 2)
        return (struct delay){.cause = turn->is_warm_up ? GAP_START_UP : GAP_UNKNOWN};
    if (work_ns > idle_ns)
        return (struct delay){.cause = GAP_CAUSE_COUNT, .stack = own->work_path};
    return (struct delay){.cause = own->gap_cause, .stack = own->gap_path};
}

struct delays delays_of(const struct member *member, struct run *run, struct folder *folder,
                        bool skips_warm_up)
{
    struct delays delays = {0};
    CLEANUP(intern_deinit) struct intern keys = {0};
    for (size_t i = 0; i < member->turns.count; i++) {
        const struct turn *turn = &member->turns.items[i];
        if (!turn->is_selected || !turn_is_last(turn) || (skips_warm_up && turn->is_warm_up))
            continue;
        struct delay found = explain(turn);
        uint32_t key[] = {found.cause, fold_line_path(folder, run->definitions, found.stack)};
        uint32_t id = intern_add(&keys, key, sizeof(key), NULL);
        ARRAY_EXTEND(&delays.list, id);
        struct delay *delay = &delays.list.items[id - 1];
        delay->cause = found.cause;
        delay->stack = turn->late_ns > delay->longest_ns ? found.stack : delay->stack;
        delay->count++;
        delay->late_ns += turn->late_ns;
        delay->longest_ns = MAX_OF(delay->longest_ns, turn->late_ns);
    }
    return delays;
}

const char *delay_cause_name(const struct delay *delay)
{
    return delay->cause == GAP_CAUSE_COUNT ? "work" : gap_cause_name(delay->cause);
}
