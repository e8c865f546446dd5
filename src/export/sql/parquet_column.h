/* One column's values in a row group of Parquet, and their pages. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "export/sql/relations.h"

/* As parquet.thrift numbers them. */
enum parquet_encoding {
    PARQUET_PLAIN = 0,
    PARQUET_RLE = 3,
    PARQUET_DELTA_BINARY_PACKED = 5,
    PARQUET_RLE_DICTIONARY = 8,
};

/* It starts zeroed, but for `field`. */
struct parquet_column {
    const struct field *field;
    /* Those that are not null. A real is its bits, and a text its id in `words`, less 1. */
    ARRAY(uint64_t) values;
    /* The rows that are null, in rising order. */
    ARRAY(uint32_t) nulls;
    struct intern words;
    /* From a text_id to an id in `words`. */
    struct map shared_words;
};

/* A column's pages, not yet compressed. It starts zeroed, and can be encoded into again. */
struct parquet_pages {
    enum parquet_encoding encoding;
    /* The dictionary is used if it has entries. */
    struct buffer dictionary, data;
    size_t dictionary_count, null_count;
    /* Plain, and with no length before a text. Both are empty if there are no statistics. */
    struct buffer least, greatest;
    ARRAY(uint64_t) scratch;
};

void parquet_column_deinit(struct parquet_column *column);
void parquet_pages_deinit(struct parquet_pages *pages);

/* Returns by how many bytes its texts have grown. */
size_t parquet_column_add(struct parquet_column *column, const struct sql_texts *texts,
                          const void *row);

/* Leaves the column empty. */
void parquet_column_encode(struct parquet_column *column, struct parquet_pages *pages);
