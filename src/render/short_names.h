/* Shortens a set of kernel names to one width, so that no two look the same. It starts zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "render/terminal.h"

#define SHORT_NAME_LEAST_WIDTH 12

struct short_name;

struct short_names {
    struct intern wholes;
    ARRAY(struct short_name) list;
};

void short_names_deinit(struct short_names *names);
#define AUTO_SHORT_NAMES CLEANUP(short_names_deinit)

void short_names_add(struct short_names *names, const struct terminal *terminal, const char *whole);

/* The width beyond which more room does not help. */
size_t short_names_wanted_width(const struct short_names *names);

/* Once, after all are added. A width of SIZE_MAX keeps the names whole. */
void short_names_fit(struct short_names *names, const struct terminal *terminal, size_t width);

/* Printable. `whole` was added. */
const char *short_names_get(const struct short_names *names, const char *whole);
