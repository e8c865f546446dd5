/* Turns the operators, Python calls and regions that are open on each thread into paths. */
#pragma once

#include "base/alloc.h"
#include "import/torch/profile.h"
#include "trace/definitions.h"

struct torch_thread;

/* It starts zeroed but for the first two. */
struct torch_threads {
    const struct torch_profile *profile;
    struct definitions *definitions;
    struct map by_tid;
    /* By name and kind. */
    struct map frames;
    /* The last thread to enter backward(), and the last outside autograd to run an operator. */
    struct torch_thread *in_backward, *in_forward;
    uint64_t shared_backward_end;
    bool has_several_forward_threads, has_python;
};

void torch_threads_deinit(struct torch_threads *threads);

/* Events come in the sorter's order. This is for a region, a Python call or an operator. */
void torch_threads_open(struct torch_threads *threads, const struct torch_event *event);

/* With the thread, call path and regions of the event. A region's own is the innermost. */
struct trace_span torch_threads_span(struct torch_threads *threads,
                                     const struct torch_event *event);
