/* Appends chunks to one segment file after another. */
#pragma once

#include <sys/types.h>
#include <zstd.h>

#include "base/error.h"
#include "trace/table.h"

struct segment_writer {
    /* The first failure. Nothing is written after it. */
    struct error *error;
    /* Of the segment in hand. `size` counts what is pending too. */
    uint64_t size;
    /* What a reader keeps of it. Unless `omits_padding`, that stays within the format's limit. */
    uint64_t kept_bytes;
    bool omits_padding;
    ARRAY(struct index_row) index;
    char *path;
    int descriptor;
    mode_t file_mode;
    struct buffer pending;

    ZSTD_CCtx *compressor;
    struct table_scratch scratch;
    struct encoded_table table;
};

void segment_writer_init(struct segment_writer *writer, mode_t file_mode);
void segment_writer_deinit(struct segment_writer *writer);

/* The file appears at the first flush, whole up to there. */
void segment_writer_begin(struct segment_writer *writer, const char *folder, uint32_t number);

/* Adds as many chunks as the rows need. Events are sorted, with durations in place of ends. */
void segment_writer_add(struct segment_writer *writer, uint32_t kind, struct rows rows);

void segment_writer_flush(struct segment_writer *writer);

/* Flushes, and returns when other hosts of a network file system can read it. */
void segment_writer_sync(struct segment_writer *writer);

/* Adds the index and the end, and closes the file. */
void segment_writer_end(struct segment_writer *writer, uint64_t event_count);
