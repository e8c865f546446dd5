/* The reasons that a PC sample can have: their names, what they mean, and sums by reason. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* The warp was not stalled: it issued. */
#define STALL_SELECTED "selected"
/* Stands for the reasons that --stalls left out. */
#define STALL_OTHER "other"

struct stall_reason {
    const char *name, *meaning, *cure;
};

/* Those of all GPUs since Volta, by name. Ends with one that has no name. */
extern const struct stall_reason stall_reasons[];

/* A new table of them. */
struct table *stall_reasons_tabulate(void);

/* The end of a device's name for a reason, such as "long_scoreboard"; STALL_OTHER for NULL. */
const char *stall_short_name(const char *device_name);

struct stall_count {
    /* A short name, which outlives the counts. */
    const char *name;
    uint64_t samples;
};

/* The largest first, then by name. It starts zeroed. */
struct stall_counts {
    ARRAY(struct stall_count) list;
};

void stall_counts_deinit(struct stall_counts *counts);
void stall_counts_add(struct stall_counts *counts, const char *name, uint64_t samples);
void stall_counts_merge(struct stall_counts *counts, const struct stall_counts *more);

/* An object from reason to samples. The caller frees it. */
char *stall_counts_json(const struct stall_counts *counts);

/* The main stalls, as "barrier 71%, wait 20%" of all samples. The caller frees it. */
char *stall_counts_text(const struct stall_counts *counts);
