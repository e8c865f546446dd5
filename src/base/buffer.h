/* Growable bytes. A buffer starts zeroed. Not for the agent. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct buffer {
    uint8_t *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_deinit)

/* Returns room for `size` more bytes. The caller adds what it used to buffer->size. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_byte(struct buffer *buffer, uint8_t byte);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_uleb(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The contents as a C string, valid until the next change. */
char *buffer_text(struct buffer *buffer);

/* Hands the contents to the caller as a C string, and leaves the buffer empty. */
char *buffer_release(struct buffer *buffer);
