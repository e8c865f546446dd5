/* Appends the fields of Protocol Buffers' wire format. They are inline: a trace has billions. */
#pragma once

#include "base/buffer.h"

enum protobuf_wire_type {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_SIZED = 2,
};

#define PROTOBUF_LONGEST_VARINT ((size_t)10)

/* Returns the end. Through a pointer of its own, a byte's store cannot alias the buffer's size. */
static inline uint8_t *protobuf_encode(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* A field's tag, then its value or its size. */
static inline void protobuf_head(struct buffer *out, uint32_t field, enum protobuf_wire_type type,
                                 uint64_t value)
{
    uint8_t *at = buffer_reserve(out, 2 * PROTOBUF_LONGEST_VARINT);
    at = protobuf_encode(protobuf_encode(at, field << 3 | type), value);
    out->size = (size_t)(at - out->data);
}

/* Also for a bool, an enum, and a signed number that is not negative. */
static inline void protobuf_number(struct buffer *out, uint32_t field, uint64_t value)
{
    protobuf_head(out, field, PROTOBUF_VARINT, value);
}

static inline void protobuf_real(struct buffer *out, uint32_t field, double value)
{
    buffer_append_uleb(out, field << 3 | PROTOBUF_FIXED64);
    buffer_append(out, &value, sizeof(value));
}

static inline void protobuf_bytes(struct buffer *out, uint32_t field, const void *data, size_t size)
{
    protobuf_head(out, field, PROTOBUF_SIZED, size);
    buffer_append(out, data, size);
}

/* `text` is UTF-8. */
static inline void protobuf_text(struct buffer *out, uint32_t field, const char *text)
{
    protobuf_bytes(out, field, text, strlen(text));
}

/* Begins a message or a packed list. The result is for protobuf_close(). */
static inline size_t protobuf_open(struct buffer *out, uint32_t field)
{
    protobuf_head(out, field, PROTOBUF_SIZED, 0);
    return out->size;
}

/* The slow half of protobuf_close(), for a size that needs more than one byte. */
void protobuf_close_long(struct buffer *out, size_t start);

static inline void protobuf_close(struct buffer *out, size_t start)
{
    if (LIKELY(out->size - start < 0x80))
        out->data[start - 1] = (uint8_t)(out->size - start);
    else
        protobuf_close_long(out, start);
}
