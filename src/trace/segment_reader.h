/* Finds the chunks of a process's segments, and reads them one at a time. */
#pragma once

#include <zstd.h>

#include "base/error.h"
#include "trace/table.h"

struct chunk {
    struct index_row entry;
    /* Counted in `damaged_bytes`, once. */
    bool damaged;
    /* Counted in `kept_bytes`, once. */
    bool is_kept;
};

struct segment {
    uint32_t number;
    ARRAY(struct chunk) chunks;
    /* Its end and index were read, so `chunks` lists all its totals and `event_count` is known. */
    bool indexed;
    uint64_t event_count;
    bool has_end;
    /* The start of a chunk at the end of the file: being written, or else cut off. */
    uint64_t partial_bytes;
    /* Where the whole chunks end. */
    uint64_t listed_bytes;
};

struct segment_reader {
    char *folder;
    uint64_t damaged_bytes;
    /* A flight recorder can delete a segment after it was listed, which is no damage. */
    bool is_ring;
    uint64_t trimmed_bytes;
    /* Of all that was listed, and of the rows that were read and are no events. */
    uint64_t file_bytes, kept_bytes;
    /* One file is open at a time: a process can have more segments than we have descriptors. */
    uint32_t open_number;
    int descriptor;

    ZSTD_DCtx *decompressor;
    struct buffer stored, raw, rows;
    struct table_scratch scratch;
};

void segment_reader_init(struct segment_reader *reader, const char *folder);
void segment_reader_deinit(struct segment_reader *reader);

/*
 * Fills a segment that has only its number, and `listed_bytes` if an earlier listing's chunks are
 * to be left out. The caller frees `chunks.items`.
 */
struct error *segment_reader_list(struct segment_reader *reader, struct segment *segment);

/* Whether the checksums hold. If not, the chunk is counted as damaged. */
bool segment_reader_check(struct segment_reader *reader, const struct segment *segment,
                          struct chunk *chunk);

/*
 * The rows of a chunk of a known kind, as its schema's structure, or as struct definition_row or
 * struct trace_event. Events are as model.h promises, but for their ids and unknown states. Rows
 * and their texts last until the next call. A damaged chunk is counted, and has no rows.
 */
struct rows segment_reader_rows(struct segment_reader *reader, const struct segment *segment,
                                struct chunk *chunk, const struct decoding *decoding);

/* Hands the memory of the last rows to the caller, who frees it. */
struct buffer segment_reader_release_rows(struct segment_reader *reader);

/* Takes such memory back, for the next rows. Fresh pages would cost as much as decoding into them.
 */
void segment_reader_recycle(struct segment_reader *reader, void *rows, size_t size);

/* For a chunk whose rows turn out to be malformed. */
void segment_reader_reject(struct segment_reader *reader, struct chunk *chunk);
