/* How hpcrun, PAPI and nvprof name counters. */
#pragma once

#include <stdbool.h>

#include "base/metrics/chip.h"

struct metric_spelling {
    /* Without the other tool's prefixes and qualifiers. */
    char name[METRIC_NAME];
    /* It ended in hpcrun's "@N". */
    bool has_threshold;
};

/* Only the first METRIC_NAME bytes count. */
struct metric_spelling metric_spelling_of(const char *word);

struct legacy_metric {
    /* nvprof's name, and choices for today's. */
    const char *name, *choices;
};

/* Ends with a NULL name. */
extern const struct legacy_metric legacy_metrics[];

/* NULL for any other name. */
const struct legacy_metric *legacy_metric_find(const char *name);
