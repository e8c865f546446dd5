/* Finds the source text that a run holds. It starts zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/definitions.h"

struct source_text {
    /* The id of a file and a line, less 1, is an index in `lines`. */
    struct intern places;
    ARRAY(const char *) lines;
};

void source_text_init(struct source_text *text, const struct definitions *definitions);
void source_text_deinit(struct source_text *text);

/* `file` is one of the definitions' own strings. NULL for a line that was not stored. */
const char *source_text_find(const struct source_text *text, const char *file, uint32_t line);
