/*
 * The one way to parse binary input; the agent uses it too. A read past the end gives zero and
 * sets `failed`, which stays set, so a parser checks once after a group of reads. Numbers are
 * little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *position, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){.position = data, .end = data ? (const uint8_t *)data + size : NULL};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->position);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->position = cursor->end;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *bytes = cursor->position;
    if (size)
        cursor->position += size;
    return bytes;
}

/* Steps over `size` bytes and returns a cursor over them. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    struct cursor part = cursor_over(cursor_take(cursor, size), size);
    part.failed = cursor->failed;
    return part;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t width)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(cursor, width);
    if (bytes)
        memcpy(&value, bytes, width < sizeof(value) ? width : sizeof(value));
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, sizeof(uint64_t));
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->position < cursor->end;) {
        uint8_t byte = *cursor->position++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift < 64)
            value |= UINT64_MAX << shift;
        return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}

/* A NUL-terminated string, or "" when it has no end. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = cursor->position ? strnlen((const char *)cursor->position, left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);
    return text ? (const char *)text : "";
}
