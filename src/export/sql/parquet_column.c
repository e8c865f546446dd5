/*
 * Texts always get a dictionary, and numbers where few differ. Other integers, such as times, are
 * stored as deltas. Parquet is little-endian, like every machine that kernpath runs on.
 */
#include "export/sql/parquet_column.h"

#include <math.h>
#include <stdlib.h>

#include "export/sql/parquet_encodings.h"

enum {
    MOST_DICTIONARY_NUMBERS = 4096,
    /* A column has no bounds if one would be longer, since the footer repeats them. */
    LONGEST_BOUND = 256,
};

void parquet_column_deinit(struct parquet_column *column)
{
    free(column->values.items);
    free(column->nulls.items);
    intern_deinit(&column->words);
    map_deinit(&column->shared_words);
}

void parquet_pages_deinit(struct parquet_pages *pages)
{
    buffer_deinit(&pages->dictionary);
    buffer_deinit(&pages->data);
    buffer_deinit(&pages->least);
    buffer_deinit(&pages->greatest);
    free(pages->scratch.items);
}

static void add_value(struct parquet_column *column, uint64_t value, bool is_null)
{
    if (is_null)
        ARRAY_PUSH(&column->nulls, (uint32_t)(column->values.count + column->nulls.count));
    else if (column->values.count < column->values.capacity)
        column->values.items[column->values.count++] = value;
    else
        ARRAY_PUSH(&column->values, value);
}

static uint32_t add_word(struct parquet_column *column, const char *text, size_t *growth)
{
    bool is_new;
    uint32_t word = intern_add(&column->words, text, strlen(text), &is_new);
    *growth = is_new ? strlen(text) : 0;
    return word;
}

static size_t add_text(struct parquet_column *column, const struct sql_texts *texts,
                       const void *row)
{
    const struct field *field = column->field;
    size_t growth = 0;
    uint64_t word;
    if (field->type == FIELD_OWN_TEXT) {
        const char *text = FIELD_VALUE(const char *, field, row);
        word = text ? add_word(column, text, &growth) : 0;
    } else {
        text_id text = FIELD_VALUE(text_id, field, row);
        word = text ? map_get(&column->shared_words, text) : 0;
        if (text && !word) {
            word = add_word(column, sql_texts_get(texts, text), &growth);
            map_put(&column->shared_words, text, word);
        }
    }
    add_value(column, word - 1, !word);
    return growth;
}

size_t parquet_column_add(struct parquet_column *column, const struct sql_texts *texts,
                          const void *row)
{
    const struct field *field = column->field;
    if (field->type == FIELD_INTEGER) {
        int64_t value = FIELD_VALUE(int64_t, field, row);
        add_value(column, (uint64_t)value, value == SQL_NULL);
    } else if (field->type == FIELD_REAL) {
        double value = FIELD_VALUE(double, field, row);
        uint64_t bits;
        memcpy(&bits, &value, sizeof(bits));
        add_value(column, bits, isnan(value));
    } else if (field->type == FIELD_BOOLEAN) {
        add_value(column, FIELD_VALUE(bool, field, row), false);
    } else {
        return add_text(column, texts, row);
    }
    return 0;
}

/* A level is 1 for a value and 0 for a null. Their size in bytes comes first. */
static void encode_levels(const struct parquet_column *column, struct parquet_pages *pages)
{
    size_t count = column->values.count + column->nulls.count;
    ARRAY_EXTEND(&pages->scratch, count);
    for (size_t i = 0; i < count; i++)
        pages->scratch.items[i] = 1;
    for (size_t i = 0; i < column->nulls.count; i++)
        pages->scratch.items[column->nulls.items[i]] = 0;

    uint32_t size = 0;
    buffer_append(&pages->data, &size, sizeof(size));
    parquet_encode_runs(&pages->data, pages->scratch.items, count, 1);
    size = (uint32_t)(pages->data.size - sizeof(size));
    memcpy(pages->data.data, &size, sizeof(size));
}

static void encode_indexes(struct parquet_pages *pages, const uint64_t *indexes, size_t count,
                           size_t dictionary_count)
{
    unsigned width = parquet_bit_width((dictionary_count - 1) | 1);
    pages->encoding = PARQUET_RLE_DICTIONARY;
    pages->dictionary_count = dictionary_count;
    buffer_append_byte(&pages->data, (uint8_t)width);
    parquet_encode_runs(&pages->data, indexes, count, width);
}

static void encode_texts(const struct parquet_column *column, struct parquet_pages *pages)
{
    const char *least = intern_get(&column->words, 1, NULL), *greatest = least;
    for (uint32_t word = 1; word <= column->words.count; word++) {
        size_t size;
        const char *text = intern_get(&column->words, word, &size);
        buffer_append(&pages->dictionary, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        buffer_append(&pages->dictionary, text, size);
        least = strcmp(text, least) < 0 ? text : least;
        greatest = strcmp(text, greatest) > 0 ? text : greatest;
    }
    if (strlen(least) <= LONGEST_BOUND && strlen(greatest) <= LONGEST_BOUND) {
        buffer_append_text(&pages->least, least);
        buffer_append_text(&pages->greatest, greatest);
    }
    encode_indexes(pages, column->values.items, column->values.count, column->words.count);
}

/* False if too many of them differ. */
static bool encode_few_numbers(const struct parquet_column *column, struct parquet_pages *pages)
{
    const uint64_t *values = column->values.items;
    size_t count = column->values.count;
    CLEANUP(map_deinit) struct map places = {0};
    uint64_t place = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || values[i] != values[i - 1])
            place = map_get(&places, values[i]);
        if (!place) {
            if (places.count >= MIN_OF(count / 2, MOST_DICTIONARY_NUMBERS))
                return false;
            map_put(&places, values[i], place = places.count + 1);
            buffer_append(&pages->dictionary, &values[i], sizeof(*values));
        }
        pages->scratch.items[i] = place - 1;
    }
    encode_indexes(pages, pages->scratch.items, count, places.count);
    return true;
}

static void encode_plainly(const struct parquet_column *column, struct parquet_pages *pages)
{
    buffer_append(&pages->data, column->values.items, column->values.count * sizeof(uint64_t));
}

static void encode_integers(const struct parquet_column *column, struct parquet_pages *pages)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < column->values.count; i++) {
        least = MIN_OF(least, (int64_t)column->values.items[i]);
        greatest = MAX_OF(greatest, (int64_t)column->values.items[i]);
    }
    buffer_append(&pages->least, &least, sizeof(least));
    buffer_append(&pages->greatest, &greatest, sizeof(greatest));
    if (encode_few_numbers(column, pages))
        return;
    if ((uint64_t)greatest - (uint64_t)least >= PARQUET_DELTA_RANGE) {
        encode_plainly(column, pages);
        return;
    }
    pages->encoding = PARQUET_DELTA_BINARY_PACKED;
    parquet_encode_deltas(&pages->data, column->values.items, column->values.count);
}

static void encode_reals(const struct parquet_column *column, struct parquet_pages *pages)
{
    double least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < column->values.count; i++) {
        double value;
        memcpy(&value, &column->values.items[i], sizeof(value));
        least = fmin(least, value);
        greatest = fmax(greatest, value);
    }
    /* A bound of zero must take in both signs. */
    buffer_append(&pages->least, &(double){least == 0 ? -0.0 : least}, sizeof(double));
    buffer_append(&pages->greatest, &(double){greatest == 0 ? 0.0 : greatest}, sizeof(double));
    if (!encode_few_numbers(column, pages))
        encode_plainly(column, pages);
}

static void encode_values(const struct parquet_column *column, struct parquet_pages *pages)
{
    size_t count = column->values.count;
    if (column->field->type == FIELD_INTEGER)
        encode_integers(column, pages);
    else if (column->field->type == FIELD_REAL)
        encode_reals(column, pages);
    else if (column->field->type == FIELD_BOOLEAN)
        parquet_pack_bits(&pages->data, column->values.items, count, ROUND_UP(count, 8), 1);
    else
        encode_texts(column, pages);
}

void parquet_column_encode(struct parquet_column *column, struct parquet_pages *pages)
{
    pages->encoding = PARQUET_PLAIN;
    pages->dictionary.size = pages->data.size = pages->least.size = pages->greatest.size = 0;
    pages->dictionary_count = 0;
    pages->null_count = column->nulls.count;
    encode_levels(column, pages);
    if (column->values.count)
        encode_values(column, pages);

    column->values.count = column->nulls.count = 0;
    intern_deinit(&column->words);
    map_deinit(&column->shared_words);
}
