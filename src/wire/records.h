/*
 * The records that the agent puts into rings and the collector reads.
 *
 * Definitions give an id a meaning. They all go through one ring, which the collector reads first,
 * so an id is usable on any thread once its definition is in that ring. Ids count from 1 and 0
 * names nothing. Events go through their thread's ring, and the collector merges the rings by
 * `time`, so that it sees causes before effects.
 *
 * Times are on the host clock (base/clock.h). An agent and a collector of different builds refuse
 * each other, so these layouts are free to change.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/vocabulary.h"

enum wire_kind {
    /* Fills the end of a ring. Only `kind` and `size` are there. */
    WIRE_PADDING,

    WIRE_STRING,
    WIRE_FUNCTION,
    WIRE_DEVICE,
    WIRE_QUEUE,
    WIRE_MODULE,
    WIRE_STACK,
    WIRE_PROPERTY,
    WIRE_NOTICE,

    WIRE_THREAD_BEGIN,
    WIRE_THREAD_END,
    WIRE_CALL_BEGIN,
    WIRE_CALL_END,
    WIRE_WORK,
    WIRE_WORK_PENDING,
    WIRE_WORK_KNOWN,
    WIRE_WORK_LISTED,
    WIRE_GRAPH_NODE,
    WIRE_GRAPH_NODE_END,
    WIRE_ALLOCATION,
    WIRE_FREE,
    WIRE_DEPENDENCY,
    WIRE_REGION_BEGIN,
    WIRE_REGION_END,
    WIRE_MARK,
    /* Only a header. A process is in a window from its start, unless it sends the first. */
    WIRE_STARTS_PAUSED,
    WIRE_WINDOW_BEGIN,
    WIRE_WINDOW_END,
    WIRE_HOST_SAMPLE,
    WIRE_CUBIN_PIECE,
    WIRE_STRETCH,
    WIRE_SAMPLES,
    WIRE_COUNTERS,
    WIRE_GPU_METRICS,
    WIRE_COLLECTIVE,

    WIRE_KIND_COUNT,
};

enum {
    WIRE_ALIGNMENT = 8,
    /* Longer texts are cut, and end in "...". */
    WIRE_MAX_STRING = 64 * 1024,
    WIRE_MAX_REGION_NAME = 4096,
    WIRE_MAX_CALL_DEPTH = 32,
    /* It fits the smallest ring. */
    WIRE_MAX_CUBIN_PIECE = 15 * 1024,
};

/* Copies `kept` of a text's `length` bytes, and marks a cut. */
static inline void wire_copy_text(char *to, size_t kept, const char *text, size_t length)
{
    if (kept)
        memcpy(to, text, kept);
    if (kept < length)
        memset(to + kept - 3, '.', 3);
}

struct wire_header {
    uint16_t kind;
    /* Of a call's begin and end: how many recorded calls enclose it. */
    uint16_t depth;
    /* With the header; a multiple of WIRE_ALIGNMENT. */
    uint32_t size;
    /* When the record was made. */
    uint64_t time;
};

struct wire_string {
    struct wire_header header;
    uint32_t id, length;
    char text[];
};

struct wire_function {
    struct wire_header header;
    uint32_t id, name, source, function_class;
};

struct wire_device {
    struct wire_header header;
    uint32_t id, name, source;
    /* The number that the program knows it by. */
    uint32_t ordinal;
    /* All zero when the API has none. */
    uint8_t uuid[16];
    struct device_limits limits;
};

struct wire_queue {
    struct wire_header header;
    uint32_t id, device;
    /* The numbers that the vendor's tools show for the stream and its context. */
    uint32_t number, context;
};

/* A loaded ELF object. It replaces every earlier module that it overlaps. */
struct wire_module {
    struct wire_header header;
    uint64_t start, end;
    /* An address in the file plus `bias` is the address in memory. */
    uint64_t bias;
    uint32_t path, build_id_size;
    uint8_t build_id[32];
};

/* A fact about the run, such as the CUPTI library in use. Both members are strings. */
struct wire_property {
    struct wire_header header;
    uint32_t key, value;
};

struct wire_notice {
    struct wire_header header;
    uint32_t id, message, severity;
};

/* The first record of a thread. A ring serves one thread after another. */
struct wire_thread_begin {
    struct wire_header header;
    uint32_t tid;
    char name[16];
};

/* In place of a function: neither the call nor its work is to be stored. */
#define WIRE_OUTSIDE_WINDOW UINT32_MAX

struct wire_call_begin {
    struct wire_header header;
    uint32_t function, stack;
    /* The kernel that it names and the queue that it acts on, where the source knows them. */
    uint32_t name, queue;
    /* What its work will carry, from wire_correlation(); 0 for a call that issues none. */
    uint64_t correlation;
    /* A string, or 0. base/signature.h explains it and the inputs. */
    uint32_t signature;
    uint32_t input_size;
    uint8_t inputs[];
};

struct wire_call_end {
    struct wire_header header;
    /* The result's name, a string. */
    uint32_t result;
    uint32_t outcome;
    /* For a call that began with none and then failed. */
    uint32_t stack;
    uint32_t output_size;
    uint8_t outputs[];
};

/* Keeps the sources' ids apart. `id` must not repeat while work with it can still arrive. */
static inline uint64_t wire_correlation(enum source source, uint64_t id)
{
    return (uint64_t)(source + 1) << 56 | (id & (UINT64_MAX >> 8));
}

static inline uint32_t wire_correlation_source(uint64_t correlation)
{
    return (uint32_t)(correlation >> 56) - 1;
}

/*
 * The `graph` of work in a command list. Programs refill and swap their lists all the time, so one
 * has no identity: all that a call path runs count as one graph.
 */
#define WIRE_COMMAND_LIST UINT64_C(1)

/*
 * Work that a device finished. Any thread may report it, in any order. As WIRE_WORK_PENDING it has
 * not finished and has no times, and WIRE_WORK follows if it ever does.
 */
struct wire_work {
    struct wire_header header;
    uint64_t correlation;
    /* Both are 0 when the device gave no times. */
    uint64_t start, end;
    /* Of a copy or fill, else NONE64. */
    uint64_t bytes;
    /* The source's ids of the replayed graph and of its node, or 0. */
    uint64_t graph, graph_node;
    uint32_t queue;
    /* A kernel's symbol, not demangled. */
    uint32_t name;
    struct launch_shape shape;
    uint8_t kind, direction, from_memory, to_memory;
    /* It stands for a launch whose times nobody asked the device for. */
    uint8_t is_only_counted;
    /* Such a launch has ended, and a WIRE_COUNTERS will follow. */
    uint8_t awaits_counters;
};

/*
 * All work of the source that ended before `until` has been reported. As WIRE_WORK_LISTED: so has
 * all the work of calls that returned before then.
 */
struct wire_work_known {
    struct wire_header header;
    /* NONE64: for good. */
    uint64_t until;
    /* Unless 0: work with this correlation or a later one may have ended unseen. */
    uint64_t hidden;
    uint32_t source;
};

/*
 * The thread's open call put a node into a graph, or `node` is a copy of `original` and inherits
 * its call path. WIRE_GRAPH_NODE_END says that `node` is gone; late work may still name it.
 * Both ids are from wire_correlation().
 */
struct wire_graph_node {
    struct wire_header header;
    uint64_t node, original;
    /* For a call that began with none, outside a window. */
    uint32_t stack;
};

/* WIRE_ALLOCATION or WIRE_FREE, by the thread's open call. A failed allocation has address 0. */
struct wire_memory {
    struct wire_header header;
    uint64_t address;
    /* The collector knows a free's size, device and kind from its allocation. */
    uint64_t bytes;
    uint32_t device, memory_kind;
    /* For a call that began with none, outside a window. */
    uint32_t stack;
};

/* What the thread's open call signals or waits for. */
struct wire_dependency {
    struct wire_header header;
    /* The handle, or 0. */
    uint64_t event;
    uint32_t kind, queue, device;
};

/* The thread has asked for a collective. Its kernel is launched later, or never. */
struct wire_collective {
    struct wire_header header;
    struct collective collective;
};

/* Marks an id that only its own thread can end. Beginning it again ends the earlier region. */
#define WIRE_REGION_ON_THREAD (UINT64_C(1) << 63)

/* WIRE_REGION_BEGIN, or WIRE_MARK, which has no id. A region belongs to the thread that began it.
 */
struct wire_region_begin {
    struct wire_header header;
    uint64_t id;
    /* A string, or 0 for the default domain. */
    uint32_t domain;
    uint32_t length;
    char name[];
};

struct wire_region_end {
    struct wire_header header;
    uint64_t id;
};

/* The longest time between samples of a thread that makes no call. */
#define WIRE_HOST_SAMPLE_LIMIT_NS UINT64_C(100000000)

/* Where another thread was at `time`. `since` is its previous sample, or its last call's end. */
struct wire_host_sample {
    struct wire_header header;
    uint64_t since, time;
    uint32_t tid, stack, thread_state;
};

/* Device code that the program has loaded. A cubin's pieces come in order, and only once. */
struct wire_cubin_piece {
    struct wire_header header;
    /* The CRC that samples name it by. */
    uint64_t cubin;
    uint64_t cubin_size, position;
    uint32_t length, unused;
    uint8_t bytes[];
};

/* Until the next of these, the device's samples are of the launches that begin after this one. */
struct wire_stretch {
    struct wire_header header;
    uint32_t device;
    uint32_t is_one_launch;
};

struct wire_stall_count {
    /* The device's number for the reason, and a string; 0 for the reasons that were left out. */
    uint32_t index, name;
    /* As in struct trace_samples. */
    uint64_t count, not_issued;
};

/* New PC samples of one instruction. */
struct wire_samples {
    struct wire_header header;
    uint64_t cubin, offset;
    /* The function's symbol, a string. */
    uint32_t function, function_index;
    uint32_t device, stall_count;
    struct wire_stall_count stalls[];
};

struct wire_metric_value {
    /* Strings. */
    uint32_t name, unit;
    /* NaN if the device could not give it. */
    double value;
};

/* The values of a launch, or none if they were lost. The first is its duration in nanoseconds. */
struct wire_counters {
    struct wire_header header;
    uint64_t correlation;
    uint32_t count, unused;
    struct wire_metric_value values[];
};

/* What a whole device did from `start` to `end`. */
struct wire_gpu_metrics {
    struct wire_header header;
    uint64_t start, end;
    uint32_t device, count;
    struct wire_metric_value values[];
};
