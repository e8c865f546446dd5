/* What the reader's files share, also with scan.c and follower.c. */
#pragma once

#include "trace/id_set.h"
#include "trace/notes.h"
#include "trace/reader.h"
#include "trace/sample_sums.h"
#include "trace/segment_reader.h"

struct trace_reader {
    struct trace_process process;
    struct notes notes;
    struct segment_reader files;
    ARRAY(struct segment) segments;
    /* The number of the segment that follows the process's gap, or 0. */
    uint32_t segment_after_gap;
    bool lock_is_visible;
    /* By the wall clock; 0 if there is no status. */
    uint64_t status_written_at;
    /* NULL until they are loaded. */
    struct definitions *definitions;
    struct totals *totals;
    struct totals_reducer reducer;
    struct sample_sums samples;
    id_set defined[TRACE_DEFINITION_KIND_COUNT];
};

/* Visits the rows of one kind of chunk in all segments, oldest first. */
struct row_walk {
    struct trace_reader *reader;
    uint32_t kind;
    size_t next_segment, next_chunk, next_row;
    struct rows rows;
};

/* NULL at the end. */
void *row_walk_next(struct row_walk *walk);

/* Shows in `process` the damage that reading has come upon. */
void trace_reader_publish_damage(struct trace_reader *reader);

/* Adds those of the listed chunks to `definitions`. */
void trace_reader_load_definitions(struct trace_reader *reader);

/* As segment_reader_rows(), with every id that is not defined set to 0. */
struct rows trace_reader_rows(struct trace_reader *reader, const struct segment *segment,
                              struct chunk *chunk, bool skips_shapes);

/*
 * For a reader whose definitions are loaded and whose `segments` now list only chunks that are new
 * to it: adds their definitions, status and notes. `is_locked` was asked before they were listed.
 */
void trace_reader_take_in(struct trace_reader *reader, bool is_locked);

/* A scan of these segments of the reader's process, which stay where they are while it lasts. */
struct trace_scan *trace_scan_create_over(struct trace_reader *reader,
                                          const struct segment *segments, size_t segment_count,
                                          const struct trace_query *query);
