/*
 * What the arguments of a driver call say. A runtime call makes a driver call for the same work,
 * so these serve both APIs.
 */
#pragma once

#include <stdbool.h>

#include "agent/cuda/library.h"
#include "agent/emit.h"

/* A layout of parameters, and what they mean. */
enum cuda_detail {
    DETAIL_NONE,

    DETAIL_LAUNCH,
    DETAIL_LAUNCH_WITH_CONFIG,
    DETAIL_GRAPH_LAUNCH,
    /* Copies and fills whose length is the third, the fourth or the fifth parameter. */
    DETAIL_LENGTH_THIRD,
    DETAIL_LENGTH_FOURTH,
    DETAIL_LENGTH_FIFTH,
    DETAIL_2D_FILL,
    DETAIL_2D_COPY,
    DETAIL_3D_COPY,
    DETAIL_3D_PEER_COPY,

    DETAIL_ALLOCATE_DEVICE,
    DETAIL_ALLOCATE_PITCHED,
    DETAIL_ALLOCATE_PINNED,
    DETAIL_ALLOCATE_MANAGED,
    DETAIL_ALLOCATE_POOL,
    DETAIL_ALLOCATE_MAPPED,
    DETAIL_REGISTER,
    DETAIL_FREE,
    DETAIL_MAP,
    DETAIL_UNMAP,
    DETAIL_RETAIN_HANDLE,
    DETAIL_RELEASE_HANDLE,

    DETAIL_RECORD_EVENT,
    DETAIL_STREAM_WAITS,
    DETAIL_WAIT_FOR_EVENT,
    DETAIL_WAIT_FOR_STREAM,
    DETAIL_WAIT_FOR_CURRENT_CONTEXT,
    DETAIL_WAIT_FOR_CONTEXT,

    DETAIL_INSTANTIATE,
    DETAIL_GRAPH_UPDATE,
    DETAIL_END_CONTEXT,
};

struct cuda_driver_call {
    const CUpti_CallbackData *data;
    enum cuda_detail detail;
    /* In this function the null stream is the thread's own. */
    bool per_thread;
};

/* Fills in a launch's kernel and queue. */
void cuda_details_describe(struct agent_thread *thread, const struct cuda_driver_call *driver_call,
                           struct call *call);

/* Emits what is known on entry. A wait is among it, so that one that never ends is seen too. */
void cuda_details_enter(struct agent_thread *thread, const struct cuda_driver_call *call);

/* Emits what is known on exit, and returns the outcome: failed, no work or OK. */
enum outcome cuda_details_exit(struct agent_thread *thread, const struct cuda_driver_call *call);
