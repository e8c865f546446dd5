/* Each process's NCCL kernels, with what it asked of them and what it did in between. */
#pragma once

#include "analysis/sweep.h"
#include "analysis/usual_step.h"

/* What a device did between two NCCL kernels at which it met the others. Paths are the run's. */
struct approach {
    uint64_t work_ns, idle_ns;
    /* Of its longest work, and of its longest gap. */
    uint32_t work_path, gap_path;
    enum gap_cause gap_cause;
};

/* One NCCL kernel. All are kept at once, so its size counts. */
struct turn {
    uint64_t start, end;
    struct approach approach;
    /* The run's. */
    uint32_t name;
    /* Its collectives, in the member's `requests`. None is known for a graph's node. */
    uint32_t first_request, request_count;
    bool is_selected : 1, is_warm_up : 1;

    /* The rest is for job.c. `wait_ns` holds only if it is matched. */
    bool is_matched : 1, is_by_order : 1, is_partial : 1;
    /* The last rank came after the others had left, as it can to a broadcast. */
    bool was_missed : 1;
    uint64_t wait_ns;
    /* How long it came after the last of the others, and that one's turn; or 0. */
    uint64_t late_ns;
    const struct turn *runner_up;
};

/* A process that has a rank or ran NCCL kernels. */
struct member {
    const struct run_process *process;
    /* By start. */
    ARRAY(struct turn) turns;
    /* job_match() frees them, and leaves NULL. */
    struct collective *requests;
    /* `overlap_ns` is the time in which both an NCCL kernel and another kernel ran. */
    uint64_t busy_ns, overlap_ns;
    struct usual_step usual;
    bool has_several_devices;
    /* An index of the job's clocks. */
    size_t clock;
};

/* Starts zeroed. */
struct members {
    ARRAY(struct member) list;
};

void members_deinit(struct members *members);

/* `name` may be NULL. */
bool is_nccl_kernel(const char *name);

/* Its context is a struct members. The filter only sets `is_selected` and limits the sums. */
extern const struct rider turns_rider;
