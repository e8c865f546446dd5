/* What the open step of a sweep has spent its time on. A bill starts zeroed. */
#pragma once

#include "analysis/sweep.h"

/* One kernel or copy from one call path, or idle time of one cause. Ids are the process's own. */
struct expense {
    /* Of idle time only `path` is set. */
    struct totals_key key;
    /* GAP_CAUSE_COUNT for work. */
    enum gap_cause cause;
    /* In the open step. */
    uint64_t ns, count;
    /* Some of it, in any step, was an estimate. */
    bool is_estimated;
};

struct bill {
    /* Of all steps so far, in the order in which they first came. */
    ARRAY(struct expense) expenses;
    /* From an expense's hash to its index, plus 1. */
    struct map indexes;
    /* The indexes of those that the open step has. */
    ARRAY(uint32_t) touched;
    uint64_t step_index;
    /* Some of the step's work passes the filters. */
    bool is_selected;
};

void bill_deinit(struct bill *bill);

/* The index of the expense, which is added if it is new. */
uint32_t bill_find_work(struct bill *bill, const struct trace_work *work);
uint32_t bill_find_gap(struct bill *bill, const struct gap *gap);

/* For a rider's work() and gap(). They leave out what is in no step, and work that is filtered. */
void bill_add_work(struct bill *bill, const struct sweep *sweep, const struct trace_work *work);
void bill_add_gap(struct bill *bill, const struct sweep *sweep, const struct gap *gap);

/* For a rider's step(): whether the step comes after warm-up and passes the filters. */
bool bill_counts(const struct bill *bill, const struct sweep *sweep, const struct step *step);
