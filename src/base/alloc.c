#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_OUT_OF_MEMORY = 125,
    FIRST_CAPACITY = 8,
};

static void (*say_last_words)(void);

void on_out_of_memory(void (*last_words)(void))
{
    say_last_words = last_words;
}

_Noreturn void out_of_memory(void)
{
    if (say_last_words)
        say_last_words();
    fputs("kernpath: out of memory\n", stderr);
    _exit(EXIT_OUT_OF_MEMORY);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xmalloc(size_t size)
{
    return checked(malloc(MAX_OF(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX_OF(count, 1), MAX_OF(size, 1)));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return checked(reallocarray(items, MAX_OF(count, 1), MAX_OF(size, 1)));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void free_indirect(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX_OF(needed, MAX_OF(*capacity * 2, FIRST_CAPACITY));
    return xreallocarray(items, *capacity, item_size);
}

void *array_extend(void *items, size_t *count, size_t *capacity, size_t needed, size_t item_size)
{
    char *grown = array_grow(items, capacity, needed, item_size);
    if (needed > *count) {
        memset(grown + *count * item_size, 0, (needed - *count) * item_size);
        *count = needed;
    }
    return grown;
}
