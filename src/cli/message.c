#include "cli/message.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/escape.h"

void message_print(const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    AUTO_BUFFER struct buffer line = {0};
    escape_printable(&line, buffer_text(&text), false);
    fprintf(stderr, "kernpath: %s\n", buffer_text(&line));
}
