/*
 * The counter values of some launches. Counts add up over launches. Rates, ratios and percentages
 * are weighted by each launch's duration. Nothing is scaled up to launches that were not measured.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct counter_sum {
    /* The run's texts, where equal texts have one address. `unit` may be NULL. */
    const char *name, *unit;
    bool adds_up;
    /* Of the values if they add up, and otherwise of each times its launch's duration. */
    double sum;
    /* The launches that have this counter, and their time. Runs that are joined can differ. */
    uint64_t launches, total_ns;
};

/* It starts zeroed. */
struct counter_sums {
    /* In the order in which they were measured. */
    ARRAY(struct counter_sum) list;
};

void counter_sums_deinit(struct counter_sums *sums);

/* Whether a metric of this name is a count, such as NAME.sum, and no rate or ratio. */
bool counter_adds_up(const char *name);

/* One launch's value. */
struct counter_sum counter_sum_of(const char *name, const char *unit, bool adds_up, double value,
                                  uint64_t duration_ns);

void counter_sums_merge(struct counter_sums *sums, const struct counter_sums *more);

/* The total, or the weighted mean. */
double counter_sum_value(const struct counter_sum *sum);

/* In all of the following `sums` may be NULL, and `choices` is a name or "a|b". */

/* NULL if it was not measured. */
const struct counter_sum *counter_sums_find(const struct counter_sums *sums, const char *choices);

/* NAN if it was not measured. */
double counter_sums_value(const struct counter_sums *sums, const char *choices);

/* A count for each second of the launches that have it, or NAN. Divide these across joined runs. */
double counter_sums_rate(const struct counter_sums *sums, const char *choices);

/* How many launches were measured, and how long they took by the counters. Both can be 0. */
uint64_t counter_sums_launches(const struct counter_sums *sums);
uint64_t counter_sums_time(const struct counter_sums *sums);

/* An object of each name and its value. The caller frees it. */
char *counter_sums_json(const struct counter_sums *sums);
