#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t size)
{
    if (size > SIZE_MAX - buffer->size)
        out_of_memory();
    buffer->data = array_grow(buffer->data, &buffer->capacity, buffer->size + size, 1);
}

void buffer_append_item(struct buffer *buffer, const char *separator, const char *text)
{
    buffer_append_text(buffer, buffer->size ? separator : "");
    buffer_append_text(buffer, text);
}

void buffer_append_uleb(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_byte(buffer, (uint8_t)(value | 0x80));
    buffer_append_byte(buffer, (uint8_t)value);
}

void buffer_append_decimal(struct buffer *buffer, uint64_t value, unsigned least_digits)
{
    char digits[20], *end = digits + sizeof(digits), *first = end;
    do
        *--first = (char)('0' + value % 10);
    while ((value /= 10) || first > end - least_digits);
    buffer_append(buffer, first, (size_t)(end - first));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        out_of_memory();
    buffer_append(buffer, text, (size_t)length);
    free(text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return (char *)buffer->data;
}

char *buffer_release(struct buffer *buffer)
{
    char *text = buffer_text(buffer);
    *buffer = (struct buffer){0};
    return text;
}
