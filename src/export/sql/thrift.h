/*
 * Writes Thrift's compact protocol, in which Parquet has its metadata. Fields come by rising id.
 * A writer starts zeroed but for `out`, and inside the outermost structure.
 */
#pragma once

#include "base/buffer.h"

#define THRIFT_MAX_DEPTH 8

enum thrift_type {
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

/* As a field's id: the value is the next element of a list. */
#define THRIFT_ELEMENT 0

struct thrift {
    struct buffer *out;
    /* Of each open structure. */
    int last_ids[THRIFT_MAX_DEPTH];
    size_t depth;
};

/* Signed numbers, in Thrift and in Parquet's deltas. */
void append_zigzag(struct buffer *out, int64_t value);

void thrift_i32(struct thrift *thrift, int id, int32_t value);
void thrift_i64(struct thrift *thrift, int id, int64_t value);
void thrift_binary(struct thrift *thrift, int id, const void *data, size_t size);
void thrift_string(struct thrift *thrift, int id, const char *text);

/* Its elements follow, and nothing ends it. */
void thrift_list(struct thrift *thrift, int id, enum thrift_type type, size_t count);

void thrift_begin(struct thrift *thrift, int id);
/* Also ends the outermost structure. */
void thrift_end(struct thrift *thrift);
