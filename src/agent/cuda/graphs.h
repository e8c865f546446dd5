/* Follows each graph node from the call that made it to the id that its replays carry. */
#pragma once

#include <stdbool.h>

#include "agent/cuda/library.h"
#include "agent/thread.h"

/* One of CUPTI's resource callbacks on graphs. */
void cuda_graphs_handle(struct agent_thread *thread, CUpti_CallbackId callback,
                        const CUpti_GraphData *data);

/* Around this thread's call to instantiate a graph. */
void cuda_graphs_begin_instantiation(void);
void cuda_graphs_end_instantiation(void);

/* `executable` now does what `graph` describes. */
void cuda_graphs_update(struct agent_thread *thread, CUgraphExec executable, CUgraph graph);

/* Whether a replay gives no records. It takes a lock only while there is such a graph. */
bool cuda_graphs_is_empty(CUgraphExec executable);
