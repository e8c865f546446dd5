/* The ranks of a run side by side: which of their kernels met, and who waited for whom. */
#pragma once

#include "analysis/ranks/turns.h"

/* One rank's side of a meeting. */
struct seat {
    struct member *member;
    struct turn *turn;
    /* Equal series and numbers meet. A number that the trace lacks is the place in the series. */
    uint64_t number;
    uint32_t series;
    /* How many meet, or NONE32. */
    uint32_t ranks;
    /* Of what the sides must agree on. */
    uint64_t signature;
    bool is_numbered;
    /* No side can end before all have begun. */
    bool is_barrier;
};

struct meeting {
    struct seat *seats;
    size_t count;
};

/* The processes of a host share one. A process whose host is unknown has its own. */
struct clock {
    const struct run_process *first_process;
    /* The clock that it is compared with, perhaps itself; how far it is ahead, and within what. */
    size_t base;
    int64_t offset_ns;
    uint64_t error_ns, matches;
};

/* Starts zeroed. */
struct job {
    struct members members;
    ARRAY(struct seat) seats;
    /* Those of a series are together. */
    ARRAY(struct meeting) meetings;
    ARRAY(struct clock) clocks;
    /* Why kernels are unmatched, or only partly. */
    struct warnings doubts;
};

void job_deinit(struct job *job);
#define AUTO_JOB CLEANUP(job_deinit)

/* After turns_rider has filled `members`: matches the turns, and fills in their waits. */
void job_settle(struct job *job, const struct run *run);

/* matching.c: fills `seats` and `meetings`. The members have their clocks. */
void job_match(struct job *job, const struct run *run);

/* clocks.c */
void job_list_clocks(struct job *job);
void job_align_clocks(struct job *job);
