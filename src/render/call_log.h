/* Turns the calls that a follower yields into the text of `kernpath trace`. */
#pragma once

#include <regex.h>

#include "render/terminal.h"
#include "trace/follower.h"

enum call_format {
    CALL_FORMAT_TEXT,
    CALL_FORMAT_JSON,
    CALL_FORMAT_PI,
    /* sycl-trace's layouts. */
    CALL_FORMAT_COMPACT,
    CALL_FORMAT_VERBOSE,
    CALL_FORMAT_CLASSIC,
};

/* The APIs as sycl-trace tells them apart: any source, with SYCL's adapters told apart. */
enum api_layer {
    LAYER_CUDA = SOURCE_CUDA,
    LAYER_OPENCL = SOURCE_OPENCL,
    LAYER_LEVEL_ZERO = SOURCE_LEVEL_ZERO,
    LAYER_SYCL = SOURCE_SYCL,
    /* Unified Runtime, and the Plugin Interface before it. */
    LAYER_UR = SOURCE_SYCL_ADAPTER,
    LAYER_PI = SOURCE_COUNT,
    LAYER_COUNT,
};

struct call_log_options {
    enum call_format format;
    struct terminal terminal;
    /* Times count from this, on the trace's clock. */
    uint64_t base_time;
    /* Calls are shown if their layer has its bit here, and their name matches or `only` is NULL. */
    uint32_t layers;
    const regex_t *only;
    /* Failures alone, with their call paths. */
    bool errors;
};

struct call_log;

struct call_log *call_log_create(const struct call_log_options *options);
void call_log_destroy(struct call_log *log);

/* Appends whole lines. Calls come as a follower yields them. The process's `context` is the log's.
 */
void call_log_add(struct call_log *log, struct followed_process *process,
                  const struct trace_call *row, struct buffer *out);

/* Every call that begins before `time` has been added: appends what ended by then. */
void call_log_advance(struct call_log *log, uint64_t time, struct buffer *out);

/* Frees the process's `context`. Returns how many of its calls are known to have never been added.
 */
uint64_t call_log_end_process(struct followed_process *process);
