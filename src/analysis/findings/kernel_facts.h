/* What samples and counters say of the kernels that take a good part of a run's GPU time. */
#pragma once

#include "analysis/counter_sums.h"
#include "analysis/listing.h"

struct kernel_facts {
    /* Strings and paths are the run's. `path` launched it for longest. */
    uint32_t name, path;
    /* The mean over the processes that had work. */
    uint64_t total_ns;
    /* Of all GPU time. */
    double share;
    /* NULL where none were taken. */
    const struct stall_counts *stalls;
    const struct counter_sums *counters;
    /* Its line with the most samples, among those with atomics if it has any; or NULL. */
    const struct listing_row *hottest;
    /* A sampled line of its source speaks of atomics. */
    bool has_atomics;
    bool has_shared_memory;
};

struct kernel_list {
    /* Without the kernels of vendors' libraries, which their users cannot change. */
    ARRAY(struct kernel_facts) list;
    /* The sampled lines, with the most samples first; or NULL. */
    struct table *lines;
};

void kernel_list_init(struct kernel_list *kernels, struct run *run);
void kernel_list_deinit(struct kernel_list *kernels);

/* NULL for a kernel that is not listed. */
struct kernel_facts *kernel_list_find(const struct kernel_list *kernels, uint32_t name);

/* Sentences on how to check the listed kernels' code, or NULL if that was done or cannot be. */
const char *kernel_list_note(const struct kernel_list *kernels, const struct run *run);

/* The part of a kernel's samples that have either reason; 0 with too few samples to tell. */
double kernel_stall_share(const struct kernel_facts *kernel, const char *reason, const char *other);
