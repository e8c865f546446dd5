/* A view's table with all that a format prints around it. */
#pragma once

#include <stdio.h>

#include "analysis/health.h"
#include "analysis/table.h"

struct report {
    const char *view;
    const struct run *run;
    struct health health;
    const struct table *table;
    /* The trace's path if the user did not name it, or NULL. */
    const char *found_trace;
};

/* None of these checks the stream: the caller does, once. */
void render_json(FILE *stream, const struct report *report);
void render_csv(FILE *stream, const struct report *report);

/* Ends an object that has some keys already, with the run's warnings and the table. */
void json_finish(FILE *stream, const struct run *run, const struct table *table);

/* A well-formed path (translate.h), as JSON has it in a COLUMN_STACK or a COLUMN_REGIONS. */
void json_append_path(struct buffer *out, const struct definitions *definitions, uint32_t path,
                      enum column_type type);
