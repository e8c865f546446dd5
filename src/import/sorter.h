/* Sorts any number of equal-sized items in bounded memory, through a nameless file. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct sorter;

typedef int item_comparison(const void *left, const void *right);

/* `run_items` are held at a time, and `folder` takes the rest. Equal items come in any order. */
struct sorter *sorter_create(size_t item_size, size_t run_items, item_comparison *compare,
                             const char *folder);
void sorter_destroy(struct sorter *sorter);

struct error *sorter_add(struct sorter *sorter, const void *item);

/* Once, after the last item was added. */
struct error *sorter_visit(struct sorter *sorter, void (*visit)(const void *item, void *context),
                           void *context);
