/* What a diff keeps of one run, so that only one is open at a time. */
#pragma once

#include "analysis/diff/series.h"
#include "analysis/run.h"

enum scale {
    PER_RUN,
    /* The mean of the steps after warm-up, and of the processes that have steps. */
    PER_STEP,
    SCALE_COUNT,
};

enum cost_kind {
    /* Or a graph that was recorded whole. */
    COST_KERNEL,
    COST_COPY,
    COST_IDLE,
};

/* It has no padding. Ids are of the definitions that all profiles share. */
struct cost_key {
    uint32_t kind;
    /* A string: the name of the work, or the cause. */
    uint32_t name;
    /* For work, a path of one frame, or 0. */
    uint32_t line;
};

struct cost {
    struct cost_key key;
    struct series ns[SCALE_COUNT];
    double count[SCALE_COUNT];
};

enum rating {
    RATING_UNITS,
    RATING_CLOCK,
    RATING_BANDWIDTH,
    RATING_COUNT,
};

struct profile {
    const char *trace;
    /* In the order in which they first came. */
    ARRAY(struct cost) costs;
    struct intern keys;
    /* A step's duration; the sum of all work; the longest process's wall time. */
    struct series step, gpu, wall;
    /* For each process that has steps: how many, and the work in one. */
    double steps, work_per_step;
    /* The steps hold most of the work in every process that has some. */
    bool has_main_loop;
    /* Processes with timed work; and the names of the devices that they used, with their number. */
    size_t processes;
    char *devices;
    /* Of those devices. One is empty if their API does not tell it. */
    char *ratings[RATING_COUNT];
    /* The driver's version, or NULL. */
    char *driver;
    /* Some process holds a stretch that the clock or `ctl` chose, and not the program. */
    bool is_excerpt;
    /* The options of `record` that change what is measured, where they are not the default. */
    char *mode;
    /* The ids of the warnings that make it incomplete, or NULL. */
    char *flaws;
};

/* `shared` gets the names and lines. `step_region` is --step, or NULL. */
void profile_init(struct profile *profile, struct run *run, const char *step_region,
                  struct definitions *shared);
void profile_deinit(struct profile *profile);
