/* Growable bytes. A buffer starts zeroed. Not for the agent. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_deinit)

/* The slow half of buffer_reserve(). */
void buffer_grow(struct buffer *buffer, size_t size);

/* Returns room for `size` more bytes. The caller adds what it used to buffer->size. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (UNLIKELY(!buffer->data || size > buffer->capacity - buffer->size))
        buffer_grow(buffer, size);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_reserve(buffer, size);
    if (size)
        memcpy(room, data, size);
    buffer->size += size;
}

static inline void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

/* For a list: `separator` comes first, unless the buffer is empty. */
void buffer_append_item(struct buffer *buffer, const char *separator, const char *text);

void buffer_append_uleb(struct buffer *buffer, uint64_t value);
/* With at least `least_digits` digits, up to 20. Many times as fast as buffer_printf(). */
void buffer_append_decimal(struct buffer *buffer, uint64_t value, unsigned least_digits);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The contents as a C string, valid until the next change. */
char *buffer_text(struct buffer *buffer);

/* Hands the contents to the caller as a C string, and leaves the buffer empty. */
char *buffer_release(struct buffer *buffer);
