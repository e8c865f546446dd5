/* Spans that are too many to hold, in a temporary file that has no name. */
#pragma once

#include <stdio.h>

#include "analysis/tiles/tile.h"
#include "base/buffer.h"
#include "base/error.h"

/* One file serves any number of spools, of which one is written at a time. */
struct error *span_spool_open_file(FILE **file);

struct spool_block {
    uint64_t offset;
    uint32_t stored_size, size;
    /* From its least start to its greatest end. */
    struct interval time;
};

/* Of a site it keeps what gaps and steps have. It starts zeroed, but for the file's descriptor. */
struct span_spool {
    int file;
    ARRAY(struct spool_block) blocks;
    /* The block that is being written, and the end of its last span. */
    struct buffer pending;
    struct interval pending_time;
    uint64_t last_end;
    /* The errno of the first write that failed, or 0. */
    int failure;
};

void span_spool_deinit(struct span_spool *spool);

void span_spool_add(struct span_spool *spool, struct track_key key, const struct span *span);

/* After the last span. From then on, any number of threads may read. */
struct error *span_spool_finish(struct span_spool *spool);

/* Visits the spans that overlap `time`, in the order of adding. */
struct error *span_spool_visit(const struct span_spool *spool, struct interval time,
                               span_visitor *visit, void *context);
