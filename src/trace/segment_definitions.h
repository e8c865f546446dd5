/* Gives a segment each definition that its rows refer to, once, so that it reads alone. */
#pragma once

#include "trace/definitions.h"
#include "trace/id_set.h"
#include "trace/segment_writer.h"

struct segment_definitions {
    const struct definitions *all;
    struct segment_writer *segment;
    /* Those that the segment has or is about to get, and those that it is about to get. */
    id_set stored[TRACE_DEFINITION_KIND_COUNT];
    ARRAY(uint32_t) wanted[TRACE_DEFINITION_KIND_COUNT];
};

void segment_definitions_init(struct segment_definitions *defined, const struct definitions *all,
                              struct segment_writer *segment);
void segment_definitions_deinit(struct segment_definitions *defined);

/* A new segment begins, which has none. */
void segment_definitions_restart(struct segment_definitions *defined);

/* Notes those that the rows refer to. An id past the format's limit becomes the segment's error. */
void segment_definitions_want(struct segment_definitions *defined, const struct schema *schema,
                              struct rows rows);
void segment_definitions_want_all(struct segment_definitions *defined,
                                  enum trace_definition_kind kind);

/* Adds those that were noted to the segment, with all that they refer to in turn. */
void segment_definitions_write(struct segment_definitions *defined);
