/* Turns rows into a chunk's payload of columns, before compression, and back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/id_set.h"
#include "trace/schema.h"

enum {
    /* Rows are visited a few at a time, so that they stay in the cache from column to column. */
    TILE_ROWS = 64,
};

/* `count` rows, `stride` bytes apart. */
struct rows {
    void *first;
    size_t count, stride;
};

#define ROWS_OF(array) ((struct rows){(array)->items, (array)->count, ARRAY_ITEM_SIZE(array)})

static inline void *rows_at(struct rows rows, size_t index)
{
    return (char *)rows.first + index * rows.stride;
}

/* Working memory that is kept between tables. It starts zeroed. */
struct table_scratch {
    /* The table in hand: for each column, its numbers and, once asked for, its links. */
    size_t row_count;
    struct buffer values[FORMAT_MAX_COLUMNS], links[FORMAT_MAX_COLUMNS];
    struct buffer slots, residuals;
};

void table_scratch_deinit(struct table_scratch *scratch);
void table_scratch_begin(struct table_scratch *scratch, size_t row_count);

/* Room for a number for each row. Item -1 is 0, so that a link of 0 needs no special case. */
uint64_t *table_scratch_values(struct table_scratch *scratch, size_t position);
uint64_t *table_scratch_residuals(struct table_scratch *scratch);

/* For each row, 1 plus the last earlier row with the same number in that column, or 0. */
const uint32_t *table_scratch_links(struct table_scratch *scratch, size_t position);

struct encoded_table {
    struct buffer bytes;
    /* Rising offsets at which the bytes change their nature, for the compressor. */
    ARRAY(size_t) breaks;
};

/* Replaces `table` with as many of the rows as suit one chunk, at least one, and says how many. */
size_t table_encode(struct table_scratch *scratch, const struct schema *schema, struct rows rows,
                    struct encoded_table *table);

/* Zeroed, it asks for the rows as they are stored. */
struct decoding {
    /* A set for each kind of definition. Ids that are not in theirs become 0. */
    const id_set *defined;
    /* The members in this range of a row's bytes are not wanted, and may be left out. */
    size_t unwanted_offset, unwanted_size;
};

/*
 * Sets the schema's members of each row, and the bytes between them to those of the first row.
 * Texts point into the payload. False if it is malformed.
 */
bool table_decode(struct table_scratch *scratch, const struct schema *schema, struct cursor payload,
                  const struct decoding *decoding, struct rows rows);
