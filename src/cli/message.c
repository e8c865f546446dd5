#include "cli/message.h"

#include <stdarg.h>

#include "base/buffer.h"
#include "base/escape.h"
#include "base/progress.h"

void message_print(const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    AUTO_BUFFER struct buffer line = {0};
    buffer_append_text(&line, "kernpath: ");
    escape_printable(&line, buffer_text(&text), false);
    buffer_append_byte(&line, '\n');
    progress_print_beside(buffer_text(&line));
}
