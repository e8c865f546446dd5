/*
 * What a trace holds, as C structures: definitions, and events that name them by id.
 *
 * Ids belong to one process, count from 1 and hold across its segments; 0 names nothing. A number
 * that was not measured is NONE32 or NONE64, and a column that a file lacks reads that way too.
 * Times are nanoseconds since the Unix epoch: the host's monotonic clock plus one fixed offset.
 * Members without a comment that are named after a definition hold its id. No structure has
 * padding, so equal values have equal bytes.
 *
 * Whatever a file holds, the reader promises this much:
 *   - An id is 0 or is defined. Damage can make any id 0, also a path's frame.
 *   - Events come by rising start, and an EVENT_DONE has an `end` that is not before its start.
 *   - `span.state`, a totals row's `event_kind` and members of an enum type are in range.
 * Other members that hold a value of an enum, such as a work's `kind` or a frame's, are as the file
 * has them, perhaps from a later version: check the range before indexing with one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vocabulary.h"

struct bytes {
    const void *data;
    size_t size;
};

/* The values of the enums here are stored: add at the end. A kind refers to no later kind. */
enum trace_definition_kind {
    TRACE_STRING,
    TRACE_THREAD,
    TRACE_DEVICE,
    TRACE_QUEUE,
    TRACE_FUNCTION,
    TRACE_FRAME,
    TRACE_PATH,
    TRACE_GRAPH,
    TRACE_STALL,
    TRACE_INSTRUCTION,
    TRACE_SOURCE_LINE,
    TRACE_METRIC,
    TRACE_DEFINITION_KIND_COUNT,
};

struct trace_thread {
    uint32_t tid;
    /* A string. */
    uint32_t name;
};

struct trace_device {
    struct device_limits limits;
    /* The 16 bytes in memory order; zero when the API has none. */
    uint64_t uuid[2];
    /* A string. */
    uint32_t name;
    uint32_t source;
    /* The number that the program knows it by. */
    uint32_t ordinal;
    uint32_t unused;
};

struct trace_queue {
    uint32_t device;
    /* The numbers that the vendor's tools show for the stream and its context. */
    uint32_t number, context;
};

struct trace_function {
    /* A string. */
    uint32_t name;
    uint32_t source, function_class;
};

enum frame_kind {
    FRAME_NATIVE,
    FRAME_PYTHON,
    /* A framework's operator or autograd node, such as "aten::addmm" or "AddmmBackward0". */
    FRAME_OPERATOR,
    FRAME_REGION,
    /* Stands between the path that replayed a graph and the path that captured a node. */
    FRAME_GRAPH,
    FRAME_KERNEL,
};

enum frame_flag {
    /* Not seen on the launching thread's own stack, as the caller of autograd's thread. */
    FRAME_INFERRED = 1 << 0,
    /* The compiler inlined it into its parent. */
    FRAME_INLINED = 1 << 1,
    /* No code: it says what is missing, as "[caller unknown]" or "[truncated]". */
    FRAME_PLACEHOLDER = 1 << 2,
};

struct trace_frame {
    /* In the module's file, where neither a function nor a line is known; else NONE64. */
    uint64_t offset;
    /* Strings. `function` is demangled. `module` is a file's path, or a region's domain. */
    uint32_t function, file, module;
    uint32_t line;
    uint32_t kind, flags;
};

/* A node in a tree. Call paths and nested regions are both paths. `parent` is a lower id, or 0. */
struct trace_path {
    uint32_t parent, frame;
};

/* An executable graph. */
struct trace_graph {
    /* Counts from 1, in the order of first replay. */
    uint32_t number;
    /* Of that first replay. */
    uint32_t path;
};

/* Why a warp did not issue its next instruction or, for "selected", that it did. */
struct trace_stall {
    /* The device's number for it. */
    uint32_t index;
    /* A string: the device's name, such as "smsp__pcsamp_warps_issue_stalled_long_scoreboard". */
    uint32_t name;
};

/* An instruction that was sampled. */
struct trace_instruction {
    /* The CRC by which CUPTI knows the cubin. */
    uint64_t cubin;
    /* In bytes, from the start of its function. */
    uint64_t offset;
    /* A string: the function's symbol, not demangled. `function_index` is the symbol's number. */
    uint32_t function, function_index;
    /* A path of FRAME_KERNEL frames, outermost first; 0 with no line information. */
    uint32_t source;
    uint32_t unused;
};

/* The text of a line near one that was sampled. Nothing refers to it: every segment has all. */
struct trace_source_line {
    /* Strings. `file` is as frames have it, and an empty line's `text` is 0. */
    uint32_t file, text;
    uint32_t line;
};

/* What a hardware counter measures. */
struct trace_metric {
    /* Strings: the device's whole name, such as "dram__bytes_read.sum", and its unit or 0. */
    uint32_t name, unit;
};

/* How much is known of where samples came from. */
enum sample_attribution {
    /* Only the instruction: `path` and `region` are 0. */
    SAMPLES_OF_PROCESS,
    /* They were taken while `region` was open, or none if it is 0. `path` is 0. */
    SAMPLES_OF_REGION,
    /* They are of launches from `path` in `region`. */
    SAMPLES_OF_LAUNCH,
};

struct trace_samples_key {
    uint32_t instruction;
    /* 0 stands for all the reasons that --stalls left out. */
    uint32_t stall;
    uint32_t device, path, region;
    uint32_t attribution;
};

/* PC samples. They have no times, and rows with equal keys add up. */
struct trace_samples {
    struct trace_samples_key key;
    uint64_t count;
    /* Those of `count` in whose cycle the scheduler issued nothing, or NONE64. */
    uint64_t not_issued;
};

enum trace_event_kind {
    TRACE_CALL,
    TRACE_WORK,
    TRACE_REGION,
    TRACE_MARK,
    TRACE_ALLOCATION,
    TRACE_FREE,
    TRACE_DEPENDENCY,
    TRACE_CLOCK_PAIR,
    /* Only a span: a time in which calls were recorded, in a process with PROPERTY_CAPTURE. */
    TRACE_WINDOW,
    TRACE_HOST_SAMPLE,
    TRACE_COUNTER,
    TRACE_GPU_METRIC,
    TRACE_COLLECTIVE,
    TRACE_EVENT_KIND_COUNT,
};

enum event_state {
    /* It ended, or it is an instant. */
    EVENT_DONE,
    /* It had not ended when the recording did, and `end` is NONE64. */
    EVENT_UNFINISHED,
    /* Work that ran but has no usable times: `start` is its call's and `end` is NONE64. */
    EVENT_UNTIMED,
    /* A notice that it has been open for a while. A final row follows if the collector lives. */
    EVENT_OPEN,
    /* A repeat, at the start of a segment, of something still open from an earlier one. */
    EVENT_CARRIED,
};

/* The first member of every event. An instant's `end` equals its `start`. */
struct trace_span {
    uint64_t start, end;
    uint32_t state;
    /* For work, the thread that issued it. */
    uint32_t thread;
    /* The call path, and the path of the regions that were open; both are paths. */
    uint32_t path, region;
};

static inline bool trace_span_has_end(const struct trace_span *span)
{
    return span->end != NONE64 && span->end >= span->start;
}

struct trace_call {
    struct trace_span span;
    /* Counts from 1 in the order in which the process's calls began. */
    uint64_t id;
    uint32_t function;
    /* The result's name, a string. */
    uint32_t result;
    uint32_t outcome;
    /* How many recorded calls enclose it. */
    uint32_t depth;
    /*
     * The rest is for analysis/arguments.h, and empty without --api=args. Both ids are strings: the
     * function's types (base/signature.h), and the symbol of the kernel that an argument names.
     */
    uint32_t signature, kernel;
    /* A writer copies them. From a scan, they last as long as the event. */
    struct bytes inputs, outputs;
};

/* The word that reports use for the state of a call's row. */
static inline const char *call_state_name(const struct trace_call *call)
{
    if (call->span.state == EVENT_DONE)
        return "returned";
    return call->span.state == EVENT_UNFINISHED ? "unfinished" : "running";
}

static inline size_t trace_call_argument_size(const struct trace_call *call)
{
    return call->inputs.size + call->outputs.size;
}

/*
 * Work that was issued and has not been seen to finish is EVENT_OPEN, EVENT_CARRIED or
 * EVENT_UNFINISHED, with its call's start. Only EVENT_DONE and EVENT_UNTIMED are executions. Under
 * --light each launch is EVENT_UNTIMED work: a named kernel, or a WORK_GRAPH for a replay.
 */
struct trace_work {
    struct trace_span span;
    /* The id of the call that issued it, or 0. */
    uint64_t call;
    uint64_t bytes;
    struct launch_shape shape;
    uint32_t kind;
    /* A kernel's symbol as a string, not demangled. */
    uint32_t name;
    uint32_t queue, graph;
    uint32_t direction, from_memory, to_memory;
    /*
     * With no end, 0 stands for all of the call's work, until any other row of that call exists.
     * Another number stands for one copy or node of it, whose last row has that number too.
     */
    uint32_t piece;
};

/* TRACE_REGION and TRACE_MARK: `span.region` ends in the region's or the mark's own frame. */
struct trace_region {
    struct trace_span span;
};

/* TRACE_ALLOCATION and TRACE_FREE. A failed allocation has address 0. */
struct trace_memory {
    struct trace_span span;
    uint64_t call, address, bytes;
    uint32_t device, memory_kind;
};

struct trace_dependency {
    struct trace_span span;
    uint64_t call;
    /* Counts the process's events from 1, or 0. */
    uint32_t event;
    uint32_t kind, queue, device;
};

/*
 * The instant at which a thread asked for a collective. Its group runs in the first NCCL kernel
 * that the thread launches from `first_call` on, unless the thread begins another group before
 * that.
 */
struct trace_collective {
    struct trace_span span;
    uint64_t first_call;
    struct collective what;
};

/* What the wall clock read at `span.start`. The two drift apart when the wall clock is set. */
struct trace_clock_pair {
    struct trace_span span;
    uint64_t wall_time;
};

/*
 * Where a thread was while it made no GPU call, in a process with PROPERTY_HOST_SAMPLING. Only
 * threads that have made such calls are sampled, and never inside one.
 *
 * A row joins successive samples that agree. It ends at the last of them, and starts at the sample
 * before the first, or else where the thread's last call ended or the window opened. So a thread's
 * rows tile the time between two of its calls, but for a last piece that is shorter than the time
 * between samples: an estimate, good to about one period or 1/32 of the pause, whichever is more.
 * A pause of under 1.25 periods may have no row. A thread that stays in one place for half a
 * second gets an EVENT_OPEN row, and is still there unless a later row or call says otherwise.
 *
 * `span.path` has the Python frames, and native ones too if the thread was blocked. It is 0 for a
 * running thread with no Python frames.
 */
struct trace_host_sample {
    struct trace_span span;
    /* How many samples it joins. */
    uint32_t count;
    uint32_t thread_state;
};

/* NULL where the system did not say. */
static inline const char *thread_state_name(uint32_t state)
{
    return state == THREAD_RUNNING ? "running" : state == THREAD_BLOCKED ? "blocked" : NULL;
}

/*
 * One metric's value. A TRACE_COUNTER is of one launch, and repeats the span, call, name and queue
 * of that launch's work. A TRACE_GPU_METRIC is of all that `device` did during the span.
 *
 * Under --counters no device gives times. A measured launch is work that starts with its call and
 * lasts as long as the counters say. All other launches are EVENT_UNTIMED work with no values.
 */
struct trace_counter {
    struct trace_span span;
    uint64_t call;
    /* The bits of a double, for trace_counter_value(). */
    uint64_t value;
    uint32_t metric, device;
    uint32_t name, queue;
};

/* NaN if it was not measured. */
static inline double trace_counter_value(const struct trace_counter *counter)
{
    double value;
    memcpy(&value, &counter->value, sizeof(value));
    return value;
}

static inline void trace_counter_set_value(struct trace_counter *counter, double value)
{
    memcpy(&counter->value, &value, sizeof(value));
}

struct trace_event {
    enum trace_event_kind kind;
    union {
        struct trace_span span;
        struct trace_call call;
        struct trace_work work;
        struct trace_region region;
        struct trace_memory memory;
        struct trace_dependency dependency;
        struct trace_clock_pair clock_pair;
        struct trace_counter counter;
        struct trace_host_sample host_sample;
        struct trace_collective collective;
    };
};

/* Who was traced. Texts are never NULL. */
struct trace_identity {
    const char *run_id, *host, *command;
    uint32_t pid, rank;
    uint64_t start_time;
};

enum process_state {
    PROCESS_RUNNING,
    /* It reached its exit handlers. */
    PROCESS_ENDED,
    /* It replaced itself with another program. */
    PROCESS_REPLACED,
    /* It was killed or left by _exit; the collector stored all that it had sent. */
    PROCESS_CUT,
    /* Only a reader says this: the trace stops with no last word from its collector. */
    PROCESS_ABANDONED,
    /* Nor is this stored: it was running when this copy was made, and is whole up to there. */
    PROCESS_SNAPSHOT,
};

/* The heartbeat. The last one is how the process stands. */
struct trace_status {
    /* Calls that ended before this are stored. */
    uint64_t time;
    /* Work that ended before this is stored; NONE64 when no source says. */
    uint64_t work_known_until;
    enum process_state state;
    /* Every call that began before this has a row, if only an EVENT_OPEN one. */
    uint64_t calls_known_until;
};

struct trace_loss {
    uint64_t time, count;
    enum loss_cause cause;
};

struct trace_notice {
    const char *id, *message;
    enum severity severity;
};

struct trace_property {
    const char *key, *value;
};
