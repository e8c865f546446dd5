#include "cli/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/buffer.h"

void message_print(const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    AUTO_BUFFER struct buffer line = {0};
    for (size_t at = 0; at < text.size;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t length =
            utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &character);
        if (length > 0 && utf8proc_category(character) != UTF8PROC_CATEGORY_CC) {
            buffer_append(&line, text.data + at, (size_t)length);
            at += (size_t)length;
        } else {
            buffer_printf(&line, "\\x%02x", text.data[at++]);
        }
    }
    fprintf(stderr, "kernpath: %s\n", buffer_text(&line));
}
