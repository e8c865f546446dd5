#include "export/sql/thrift.h"

/* A header has a type in its lower half, and a small number in its upper. */
#define LARGEST_NIBBLE 15

void append_zigzag(struct buffer *out, int64_t value)
{
    buffer_append_uleb(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

/* Parquet's ids are close enough for the short form, which has the step from the last one. */
static void begin_field(struct thrift *thrift, int id, enum thrift_type type)
{
    if (id == THRIFT_ELEMENT)
        return;
    int *last = &thrift->last_ids[thrift->depth];
    buffer_append_byte(thrift->out, (uint8_t)((id - *last) << 4 | type));
    *last = id;
}

void thrift_i32(struct thrift *thrift, int id, int32_t value)
{
    begin_field(thrift, id, THRIFT_I32);
    append_zigzag(thrift->out, value);
}

void thrift_i64(struct thrift *thrift, int id, int64_t value)
{
    begin_field(thrift, id, THRIFT_I64);
    append_zigzag(thrift->out, value);
}

void thrift_binary(struct thrift *thrift, int id, const void *data, size_t size)
{
    begin_field(thrift, id, THRIFT_BINARY);
    buffer_append_uleb(thrift->out, size);
    buffer_append(thrift->out, data, size);
}

void thrift_string(struct thrift *thrift, int id, const char *text)
{
    thrift_binary(thrift, id, text, strlen(text));
}

void thrift_list(struct thrift *thrift, int id, enum thrift_type type, size_t count)
{
    begin_field(thrift, id, THRIFT_LIST);
    buffer_append_byte(thrift->out, (uint8_t)(MIN_OF(count, LARGEST_NIBBLE) << 4 | type));
    if (count >= LARGEST_NIBBLE)
        buffer_append_uleb(thrift->out, count);
}

void thrift_begin(struct thrift *thrift, int id)
{
    begin_field(thrift, id, THRIFT_STRUCT);
    thrift->last_ids[++thrift->depth] = 0;
}

void thrift_end(struct thrift *thrift)
{
    buffer_append_byte(thrift->out, 0);
    thrift->depth -= thrift->depth > 0;
}
