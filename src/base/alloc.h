/* Allocation for the kernpath program, which ends when memory runs out. Never for the agent. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

_Noreturn void out_of_memory(void);
/* It runs before that ends the program, on any thread, and must not allocate. */
void on_out_of_memory(void (*last_words)(void));

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

void free_indirect(void *address_of_pointer);
#define AUTO_FREE CLEANUP(free_indirect)

/* A growable array. It starts zeroed and ends with free(array.items). */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
void *array_extend(void *items, size_t *count, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

#define ARRAY_PUSH(array, ...)                                                                     \
    ((array)->items = array_grow((array)->items, &(array)->capacity, (array)->count + 1,           \
                                 ARRAY_ITEM_SIZE(array)),                                          \
     (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)

/* Makes the array at least `needed` items long. New items are zero. */
#define ARRAY_EXTEND(array, needed)                                                                \
    ((array)->items = array_extend((array)->items, &(array)->count, &(array)->capacity, (needed),  \
                                   ARRAY_ITEM_SIZE(array)))
