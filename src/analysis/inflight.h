/* What one process was in the middle of when its trace stops. All ids are the process's own. */
#pragma once

#include "analysis/pass.h"

struct unfinished_work {
    /* `span.start` is when it was issued. */
    struct trace_work work;
    /* Of the call that issued it, or 0 if that call is no longer in the trace. */
    uint32_t function;
};

/* A thread that is inside a call, or that was sampled lately. */
struct thread_place {
    /* Of the call or the sample. */
    struct trace_span span;
    /* 0 for a sample. */
    uint32_t function;
    /* Of a sample: an enum thread_state. */
    uint32_t thread_state;
};

/* Starts zeroed. */
struct inflight {
    /* By queue, then oldest first. */
    ARRAY(struct unfinished_work) work;
    ARRAY(struct thread_place) threads;
    /* The first call that reported a fault on a device; its `id` is 0 if none did. */
    struct trace_call fault;
    /* A device faulted, perhaps outside a window. */
    bool has_faulted;
};

void inflight_deinit(struct inflight *inflight);

/* Applies no filter. Its memory follows what is open at one time. */
void inflight_find(const struct open_process *process, struct inflight *inflight);
