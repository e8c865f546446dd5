/* What Kineto's names say about calls and copies, for CUDA, HIP and Intel's runtimes alike. */
#pragma once

#include <stdbool.h>

#include "trace/model.h"

enum call_role {
    CALL_PLAIN,
    CALL_REPLAYS_GRAPH,
    CALL_BEGINS_CAPTURE,
    CALL_ENDS_CAPTURE,
    CALL_BLOCKS,
    CALL_MAKES_STREAM_WAIT,
};

struct call_meaning {
    enum function_class function_class;
    enum call_role role;
};

struct call_meaning torch_call_meaning(const char *name);

/* Sets the direction and both kinds of memory, from "Memcpy HtoD (Pageable -> Device)". */
void torch_describe_copy(const char *name, struct trace_work *work);

/* From a kernel's "Collective name". */
enum collective_operation torch_collective_operation(const char *name);

/* In bytes, from a kernel's "dtype". 0 for an unknown one. */
uint32_t torch_element_size(const char *type);
