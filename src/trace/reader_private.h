/* What reader.c shares with scan.c. */
#pragma once

#include "trace/id_set.h"
#include "trace/notes.h"
#include "trace/reader.h"
#include "trace/segment_reader.h"

struct trace_reader {
    struct trace_process process;
    struct notes notes;
    struct segment_reader files;
    ARRAY(struct segment) segments;
    /* NULL until they are loaded. */
    struct definitions *definitions;
    struct totals *totals;
    id_set defined[TRACE_DEFINITION_KIND_COUNT];
};

/* As segment_reader_rows(), with every id that is not defined set to 0. */
struct rows trace_reader_rows(struct trace_reader *reader, const struct segment *segment,
                              struct chunk *chunk);
