/* A view's table with all that a format prints around it. */
#pragma once

#include <stdio.h>

#include "analysis/health.h"
#include "analysis/stack.h"
#include "analysis/table.h"
#include "base/buffer.h"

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

/* A comma and one more key of an object: `warnings`; `schemas`, of a table and its parts. */
void json_append_warnings(struct buffer *out, const struct warnings *warnings);
void json_append_schemas(struct buffer *out, const struct table *table);

const char *json_truth(bool value);

/* Null for NULL, and for NONE64. */
void json_append_text(struct buffer *out, const char *text);
void json_append_number(struct buffer *out, uint64_t number);

/* The keys of a frame, without the braces. */
void json_append_frame(struct buffer *out, const struct stack_frame *frame);

/* A well-formed path (translate.h), as JSON has it in a COLUMN_STACK or a COLUMN_REGIONS. */
void json_append_path(struct buffer *out, const struct definitions *definitions, uint32_t path,
                      enum column_type type);
