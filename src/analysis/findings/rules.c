#include "analysis/findings/rules.h"

#include <stdlib.h>
#include <string.h>

/* A kernel keeps the first finding that names it, so a cause comes before its symptoms. */
static const struct {
    const char *id, *title;
    void (*find)(struct inquiry *inquiry);
} rules[] = {
    {"host-bound", "The device waits for the host", find_host_bound},
    {"sync-in-loop", "A wait in the loop keeps the host from working ahead", find_sync_in_loop},
    {"tiny-kernels", "Kernels end before the next one arrives", find_tiny_kernels},
    {"small-copies", "Data moves in many small copies", find_small_copies},
    {"pageable-copy", "Copies go through pageable memory", find_pageable_copy},
    {"alloc-in-loop", "The loop allocates or frees memory", find_alloc_in_loop},
    {"compile-in-loop", "The loop builds or loads device code", find_compile_in_loop},
    {"no-overlap", "Copies and kernels take turns", find_no_overlap},
    {"launch-latency", "Work takes long to reach an idle device", find_launch_latency},
    {"small-grid", "A grid is too small to fill the device", find_small_grid},
    {"atomic-contention", "Atomics queue up at a few addresses", find_atomic_contention},
    {"bank-conflicts", "Threads collide in the banks of shared memory", find_bank_conflicts},
    {"local-spill", "A kernel keeps its variables in local memory", find_local_spill},
    {"divergence", "Most threads of a warp sit out its instructions", find_divergence},
    {"uncoalesced", "Neighbouring threads touch scattered addresses", find_uncoalesced},
    {"low-occupancy", "Too few warps fit on a multiprocessor", find_low_occupancy},
    {"straggler", "The other ranks wait for one", find_straggler},
    {"leak", "Memory grows from step to step", find_leak},
};

static int tier_of(const struct finding *finding)
{
    return finding->gain_ns == NONE64 ? 2 : finding->upper_bound;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(void *const *)left, *b = *(void *const *)right;
    if (tier_of(a) != tier_of(b))
        return tier_of(a) - tier_of(b);
    if (a->gain_ns != b->gain_ns)
        return a->gain_ns > b->gain_ns ? -1 : 1;
    int by_id = strcmp(a->id, b->id);
    return by_id ? by_id : (a->stack > b->stack) - (a->stack < b->stack);
}

void rules_apply(struct inquiry *inquiry, struct table *table)
{
    inquiry->table = table;
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        inquiry->id = rules[i].id;
        inquiry->title = rules[i].title;
        rules[i].find(inquiry);
    }
    if (table->rows.count)
        qsort(table->rows.items, table->rows.count, sizeof(void *), compare_findings);
}
