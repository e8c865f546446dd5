#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"

static char *compose(const char *cause, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

static char *compose(const char *cause, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    if (cause)
        buffer_printf(&text, ": %s", cause);
    return buffer_release(&text);
}

struct error *error_create(const char *format, ...)
{
    struct error *error = xcalloc(1, sizeof(*error));
    va_list arguments;
    va_start(arguments, format);
    error->message = compose(NULL, format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_from_errno(const char *format, ...)
{
    int code = errno;
    struct error *error = xcalloc(1, sizeof(*error));
    error->system_code = code;
    va_list arguments;
    va_start(arguments, format);
    error->message = compose(strerror(code), format, arguments);
    va_end(arguments);
    return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    AUTO_FREE char *cause = error->message;
    va_list arguments;
    va_start(arguments, format);
    error->message = compose(cause, format, arguments);
    va_end(arguments);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
