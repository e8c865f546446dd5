/*
 * A test double of the NVIDIA driver and of CUPTI. It runs no GPU code. The order of its callbacks,
 * its ids and its buffering follow what CUPTI 13.0 did with driver 580 on an H100; README.md
 * lists the variables that make it misbehave.
 *
 * This is what the double's libraries share.
 */
#pragma once

#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    DEVICE_MEMORY_BYTES = 1 << 30,
    MAX_BLOCK_THREADS = 1024,
    MAX_DEVICES = 8,
};

struct CUstream_st {
    CUcontext context;
    uint32_t id;
    /* When its last work ends. */
    uint64_t busy_until;
    /* The graph that it is captured into. */
    CUgraph capture;
    CUstream next;
};

struct CUctx_st {
    uint32_t id, device;
    CUstream streams, null_stream;
};

struct CUfunc_st {
    char name[128];
};

enum operation_kind {
    OPERATION_KERNEL,
    OPERATION_COPY,
    OPERATION_FILL,
    OPERATION_GRAPH,
    OPERATION_HOST_FUNCTION,
};

struct operation {
    enum operation_kind kind;
    uint64_t duration;

    /* It faults just before it would end. */
    bool faults;
    const char *name;
    uint32_t grid[3], block[3], shared_bytes;

    /* A kernel that has a `to` adds 1 to the integer there. */
    void *to;
    const void *from;
    size_t bytes;
    uint8_t value, copy_kind, from_memory, to_memory;

    uint32_t graph;
    bool starts_on_host;
    uint64_t node;
};

struct CUgraphNode_st {
    uint64_t id;
    struct operation operation;
    CUgraph child;
    CUgraphNode next;
};

/* A chain: each node follows the one before. */
struct CUgraph_st {
    uint32_t id, node_count;
    CUgraphNode first, last;
};

/* An API call in progress. */
struct api_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId callback;
    CUpti_CallbackData data;
    uint64_t user_data;
    bool is_reported;
};

/* How CUPTI watches the driver. */
struct observer {
    void (*call)(struct api_call *call);
    void (*resource)(CUpti_CallbackId callback, CUpti_ResourceData *data);
    void (*work)(const struct operation *operation, CUstream stream, uint64_t start);
    bool (*traces_whole_graphs)(void);
};

void double_observe(const struct observer *observer);

/* The device's time, which is the time of day. */
uint64_t double_now(void);
void double_step_clock(int64_t ns);

/* The observer knows of all work that begins before this time. */
uint64_t double_observed_until(void);

/* When the kernel named "faulty" stops the device, or UINT64_MAX. */
uint64_t double_fault_time(void);

/* Breaks every open capture, as a wait would. */
void double_upset_capture(void);

/* The code of the module that was loaded last. */
struct module_image {
    const char *data;
    size_t size;
};
struct module_image double_module_image(void);

long double_setting(const char *variable, long fallback);

/* The error that CUDA_DOUBLE_FAIL gives this function, or 0. */
int double_failure(const char *function);

/* Returns the injected error, or 0. */
int double_enter(struct api_call *call);
int double_exit(struct api_call *call, int result);

/* The body of an API function: `work` between its callbacks. */
#define TRACED_IN(call_domain, id, function, symbol, parameters, work)                             \
    struct api_call call = {                                                                       \
        .domain = (call_domain),                                                                   \
        .callback = (id),                                                                          \
        .data = {.functionName = (function),                                                       \
                 .functionParams = (parameters),                                                   \
                 .symbolName = (symbol)},                                                          \
    };                                                                                             \
    int failure = double_enter(&call);                                                             \
    return double_exit(&call, failure ? failure : (int)(work))

/* The last arguments are the function's parameters. */
#define TRACED_LAUNCH(function, symbol, work, ...)                                                 \
    TRACED_IN(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##function, #function, symbol,   \
              (&(function##_params){__VA_ARGS__}), work)

/* Where the symbol means nothing, CUPTI promises nothing of it. */
#define NO_SYMBOL ((const char *)1)
#define TRACED(function, work, ...) TRACED_LAUNCH(function, NO_SYMBOL, work, __VA_ARGS__)

/* Within the driver. */
CUcontext double_context(void);
CUstream double_stream(CUstream handle, bool per_thread);
void double_announce(CUpti_CallbackId callback, void *descriptor);
const struct observer *double_observer(void);
CUstream double_create_stream(CUcontext context);
CUresult double_wait_for_context(CUcontext context);
void *double_allocate(size_t size);
/* A copy in the direction that its addresses tell. */
CUresult double_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream);
/* Captures or runs it. */
CUresult double_submit(const struct operation *operation, CUstream handle);
void double_run(const struct operation *operation, CUstream stream);
/* Only its effect on memory. */
void double_apply(const struct operation *operation);
CUgraphNode double_add_node(CUgraph graph, const struct operation *operation);
struct operation double_kernel(CUfunction function, const uint32_t shape[7], void **arguments);
