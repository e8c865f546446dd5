/* Turns rows into a chunk's payload of columns, before compression, and back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/schema.h"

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
    struct buffer slots, differences;
};

void table_scratch_deinit(struct table_scratch *scratch);
void table_scratch_begin(struct table_scratch *scratch, size_t row_count);

/* Room for the numbers of the column at `position`. */
uint64_t *table_scratch_values(struct table_scratch *scratch, size_t position);

/* For each row, 1 plus the last earlier row with the same number in that column, or 0. */
const uint32_t *table_scratch_links(struct table_scratch *scratch, size_t position);

/* Room for a number before the first row, which is 0, and then one for each row. */
uint64_t *table_scratch_differences(struct table_scratch *scratch);

struct encoded_table {
    struct buffer bytes;
    /* Rising offsets at which the bytes change their nature, for the compressor. */
    ARRAY(size_t) breaks;
};

/* Replaces `table` with as many of the rows as suit one chunk, at least one, and says how many. */
size_t table_encode(struct table_scratch *scratch, const struct schema *schema, struct rows rows,
                    struct encoded_table *table);

/* Sets the schema's members of each row; texts point into the payload. False if it is malformed. */
bool table_decode(struct table_scratch *scratch, const struct schema *schema, struct cursor payload,
                  struct rows rows);
