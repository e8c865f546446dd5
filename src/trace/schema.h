/*
 * The columns of each kind of chunk, and the members of a row's structure that they fill. The
 * encoder, the decoder and the handling of ids all run from these tables. To store something new,
 * add the member and a line in schema.c with a column number that the table has never used.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace/format.h"
#include "trace/model.h"
#include "trace/totals.h"

enum column_type {
    /* 32 or 64 bits. Absent, it reads as NONE32 or NONE64. */
    COLUMN_NUMBER,
    /* A number for which 0 means none or the usual case. Absent, it reads as 0. */
    COLUMN_CODE,
    /* The id of a definition. Absent, it reads as 0. */
    COLUMN_ID,
    /* A C string and a struct bytes. Absent, they read as empty. */
    COLUMN_TEXT,
    COLUMN_BYTES,
};

/* What the encoder may try. A chunk says what was done, so hints can change freely. */
enum column_hint {
    /* Rows that agree in this column tend to agree in later ones. */
    HINT_KEY = 1 << 0,
    /* A row's value tends to be the last row's plus the last row's value in the column before. */
    HINT_FOLLOWS = 1 << 1,
};

struct column {
    uint16_t number, offset, size;
    enum column_type type;
    /* For COLUMN_ID. */
    enum trace_definition_kind target;
    unsigned hints;
};

struct schema {
    const struct column *columns;
    size_t column_count;
    /* A row's size; for definitions and events, that of the kind's structure in model.h. */
    size_t size;
};

/* NULL for a kind that is unknown or holds no table. */
const struct schema *schema_of(uint32_t chunk_kind);

/* The size of a decoded row, for a kind that has a schema. */
size_t schema_stride(uint32_t chunk_kind);

/* What such a chunk counts toward the limit on the rows that a reader keeps. */
uint64_t schema_kept_bytes(const struct chunk_header *header);

/* A schema's COLUMN_ID columns. Their members are all uint32_t. */
struct id_columns {
    struct column items[FORMAT_MAX_COLUMNS];
    size_t count;
};
void schema_list_ids(const struct schema *schema, struct id_columns *ids);

/* Rows that model.h does not have. */

struct definition_row {
    union {
        struct bytes string;
        struct trace_thread thread;
        struct trace_device device;
        struct trace_queue queue;
        struct trace_function function;
        struct trace_frame frame;
        struct trace_path path;
        struct trace_graph graph;
        struct trace_stall stall;
        struct trace_instruction instruction;
        struct trace_source_line source_line;
        struct trace_metric metric;
    };
    uint32_t id;
};

struct identity_row {
    struct trace_identity identity;
    /* Where the writer's lock can be seen; empty if it has none. */
    const char *lock_domain;
    /* How many segments a flight recorder has deleted so far; NONE32 for any other writer. */
    uint32_t trimmed_segments;
};

struct status_row {
    struct trace_status status;
    /* By the wall clock. */
    uint64_t written_at;
    uint64_t overhead_ns;
};

struct stored_totals_row {
    struct totals_row totals;
    struct bytes durations;
};

struct index_row {
    uint64_t offset, from, to;
    /* With the header. */
    uint32_t size;
    uint32_t kind;
};

static inline bool column_is_numeric(const struct column *column)
{
    return column->type != COLUMN_TEXT && column->type != COLUMN_BYTES;
}

static inline uint64_t column_absent_value(const struct column *column)
{
    return column->type == COLUMN_NUMBER ? NONE64 : 0;
}

/* A file has only 64-bit numbers, so that a member can be widened later. */
static inline uint64_t column_load(const struct column *column, const void *row)
{
    const void *member = (const char *)row + column->offset;
    if (column->size == sizeof(uint64_t))
        return *(const uint64_t *)member;
    uint32_t value = *(const uint32_t *)member;
    return value == NONE32 ? NONE64 : value;
}

static inline void column_store(const struct column *column, void *row, uint64_t value)
{
    void *member = (char *)row + column->offset;
    if (column->size == sizeof(uint64_t))
        *(uint64_t *)member = value;
    else
        *(uint32_t *)member = value < NONE32 ? (uint32_t)value : NONE32;
}
