/*
 * The tables of the SQLite and Parquet exports, which docs/sql.md documents. They are called
 * relations here, since a `struct table` is a report's.
 *
 * A row is a plain structure, and a member's C type is its column's type:
 *
 *     int64_t        an integer, or SQL_NULL
 *     double         a real; NaN is null
 *     bool           never null
 *     text_id        a text that many rows share; 0 is null
 *     const char *   a text of this row alone, in UTF-8; NULL is null
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "export/sql/texts.h"

/* Rises when a column goes or changes its meaning. */
#define SQL_SCHEMA_VERSION 1

#define SQL_NULL INT64_MIN

enum field_type {
    FIELD_INTEGER,
    FIELD_REAL,
    FIELD_BOOLEAN,
    FIELD_SHARED_TEXT,
    FIELD_OWN_TEXT,
};

struct field {
    const char *name;
    size_t offset;
    enum field_type type;
};

struct relation {
    const char *name;
    const struct field *fields;
    size_t field_count;
};

enum relation_id {
    RELATION_KERNELS,
    RELATION_COPIES,
    RELATION_GRAPH_REPLAYS,
    RELATION_API_CALLS,
    RELATION_REGIONS,
    RELATION_MARKS,
    RELATION_MEMORY_EVENTS,
    RELATION_DEPENDENCIES,
    RELATION_COLLECTIVES,
    RELATION_HOST_SAMPLES,
    RELATION_COUNTERS,
    RELATION_GPU_METRICS,
    RELATION_PC_SAMPLES,
    RELATION_STACKS,
    RELATION_FRAMES,
    RELATION_THREADS,
    RELATION_WINDOWS,
    RELATION_LOSSES,
    RELATION_PROCESSES,
    RELATION_DEVICES,
    RELATION_WARNINGS,
    RELATION_ABOUT,
    RELATION_COUNT,
};

extern const struct relation relations[RELATION_COUNT];

#define FIELD_VALUE(type, field, row) (*(type const *)((const char *)(row) + (field)->offset))

/* Groups of columns that several relations have. */

struct sql_span {
    int64_t start_ns, end_ns, duration_ns;
};

struct sql_owner {
    int64_t process_id, pid, rank;
};

struct sql_origin {
    int64_t stack_id;
    text_id region;
    int64_t region_stack_id;
};

struct sql_event {
    struct sql_span span;
    struct sql_owner owner;
    int64_t tid;
    struct sql_origin origin;
};

struct sql_queue {
    int64_t device, context, stream;
};

struct sql_work {
    struct sql_event event;
    struct sql_queue queue;
    int64_t call_id, graph;
};

/* The rows. One of graph_replays is a struct sql_work, and marks are like regions. */

struct kernel_row {
    text_id name, short_name, symbol;
    struct sql_work work;
    int64_t grid_x, grid_y, grid_z, block_x, block_y, block_z;
    int64_t registers, static_shared_bytes, dynamic_shared_bytes, local_bytes;
};

struct copy_row {
    text_id direction, from_memory, to_memory;
    int64_t bytes;
    struct sql_work work;
};

struct api_call_row {
    text_id name, source, class, result;
    struct sql_event event;
    int64_t call_id, depth;
    text_id outcome;
    const char *arguments;
};

struct region_row {
    text_id name, domain;
    struct sql_event event;
};

struct memory_event_row {
    text_id operation, kind;
    int64_t bytes, address, device, call_id;
    struct sql_event event;
};

struct dependency_row {
    text_id kind;
    int64_t event_number, call_id;
    struct sql_queue queue;
    struct sql_event event;
};

struct collective_row {
    text_id operation;
    int64_t communicator, number, bytes, members, member, peer;
    struct sql_event event;
};

struct host_sample_row {
    text_id state;
    int64_t samples;
    struct sql_event event;
};

struct counter_row {
    text_id kernel, metric, unit;
    double value;
    int64_t call_id, device;
    struct sql_owner owner;
    struct sql_origin origin;
};

struct gpu_metric_row {
    text_id metric, unit;
    double value;
    int64_t device;
    struct sql_span span;
    struct sql_owner owner;
};

struct pc_sample_row {
    text_id kernel, file, stall;
    int64_t line, pc, source_stack_id, samples, not_issued, device;
    bool estimated;
    struct sql_owner owner;
    struct sql_origin origin;
};

struct stack_row {
    int64_t stack_id, line;
    text_id file, function;
    const char *path;
    struct sql_owner owner;
};

struct frame_row {
    int64_t stack_id, depth, line, module_offset;
    text_id function, file, module, kind;
    bool inferred;
    struct sql_owner owner;
};

struct thread_row {
    int64_t tid;
    text_id name;
    struct sql_owner owner;
};

struct window_row {
    struct sql_span span;
    struct sql_owner owner;
};

struct loss_row {
    text_id cause;
    int64_t count;
    bool dropped;
    struct sql_owner owner;
};

struct process_row {
    struct sql_owner owner;
    struct sql_span span;
    text_id process, host, command, run_id, state;
    bool complete, has_timeline;
    int64_t dropped, ranks;
};

struct device_row {
    int64_t device;
    text_id host, name, uuid, source;
    int64_t memory_bytes, memory_bytes_per_second, clock_hz, units, compute_major, compute_minor;
};

struct warning_row {
    text_id id, message;
    bool incomplete;
};

struct about_row {
    bool complete;
    int64_t base_time, task, tasks, schema_version;
    text_id kernpath_version;
    int64_t only_from_ns, only_to_ns, only_rank, only_device;
    text_id only_region, only_kernel;
};
