/*
 * The memory that one process holds, from its allocations and frees. Paths are the process's own.
 *
 * The run's filter chooses allocations, and frees count up to its end. So with --from, what is
 * live is what was allocated since then and not freed.
 */
#pragma once

#include "analysis/moment.h"
#include "analysis/step_marks.h"

/* What the space and the site that an allocation belongs to both sum. */
struct holding {
    uint64_t count, bytes;
    /* The most that it held at one time. */
    uint64_t peak_bytes;
    uint64_t live_bytes[MOMENT_COUNT];
    /* The mean over the steps after warm-up, and 0 if it shrank. NONE64 with no steps. */
    uint64_t growth_bytes;
};

/* One device's memory, or the host's. */
struct memory_space {
    /* The index of the run's device, or NONE32. */
    uint32_t device;
    struct holding held;
    uint64_t peak_time;
    /* It grew all through the steps after warm-up. */
    bool leaks;
};

struct memory_site {
    uint32_t path, device, kind;
    struct holding held;
};

/* Failed allocations that are alike. */
struct memory_failure {
    uint32_t path, device, kind;
    /*
     * The thread's next allocation there that succeeded was at least as large, or came from the
     * same lines of the program.
     */
    bool is_retried;
    uint64_t count;
    /* Of the last. */
    uint64_t time, call, bytes;
};

struct holdings {
    ARRAY(struct memory_space) spaces;
    ARRAY(struct memory_site) sites;
    ARRAY(struct memory_failure) failures;
    /* How many steps the growth was measured over. */
    uint64_t steps;
    /* Frees of what was allocated while nothing was recorded. */
    uint64_t unmatched_frees;
};

/* `marks` may be NULL. `failure_time` is MOMENT_FAILURE's, or NONE64 to leave that at 0. */
void holdings_init(struct holdings *holdings, struct open_process *process,
                   const struct step_marks *marks, uint64_t failure_time);
void holdings_deinit(struct holdings *holdings);
#define AUTO_HOLDINGS CLEANUP(holdings_deinit)

/* `device` is a memory_space's. */
typedef void level_visitor(uint64_t time, uint32_t device, uint64_t live_bytes, void *context);

/* Visits each change in what a space holds, in the order of time. */
void holdings_follow(struct open_process *process, level_visitor *visit, void *context);

/* When the run's last allocation failed that no retry made good, or NONE64. */
uint64_t holdings_last_failure(struct run *run);
