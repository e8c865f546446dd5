/*
 * Undoes table_encode.c. Columns with unknown numbers are decoded too, because a later writer may
 * predict a known column from one.
 */
#include "trace/table.h"

/* With neither `values` nor `texts`, every row has `constant`. */
struct stored_column {
    uint64_t number;
    bool has_numbers;
    uint64_t constant;
    const uint64_t *values;
    struct cursor texts;
};

struct decoder {
    struct table_scratch *scratch;
    struct stored_column columns[FORMAT_MAX_COLUMNS];
    size_t count;
};

/* The numbers of the column at a place that counts from 1, or NULL if they could not be read. */
static const uint64_t *numbers_at(struct decoder *decoder, size_t place)
{
    struct stored_column *column = &decoder->columns[place - 1];
    if (column->has_numbers && !column->values) {
        uint64_t *values = table_scratch_values(decoder->scratch, place - 1);
        for (size_t row = 0; row < decoder->scratch->row_count; row++)
            values[row] = column->constant;
        column->values = values;
    }
    return column->values;
}

static inline void join_planes_of(const uint8_t *planes, size_t width, size_t count,
                                  uint64_t *residuals)
{
    for (size_t row = 0; row < count; row++) {
        uint64_t joined = 0;
#pragma GCC unroll 4
        for (size_t plane = 0; plane < width; plane++)
            joined |= (uint64_t)planes[plane * count + row] << (8 * plane);
        residuals[row] = unzigzag(joined);
    }
}

/* The usual widths each get a loop that is compiled for them. */
static void join_planes(const uint8_t *planes, size_t width, size_t count, uint64_t *residuals)
{
    if (width == 1)
        join_planes_of(planes, 1, count, residuals);
    else if (width == 2)
        join_planes_of(planes, 2, count, residuals);
    else if (width == 3)
        join_planes_of(planes, 3, count, residuals);
    else
        join_planes_of(planes, width, count, residuals);
}

static bool decode_numbers(struct decoder *decoder, struct cursor body,
                           struct stored_column *column)
{
    size_t count = decoder->scratch->row_count;
    uint8_t delta = cursor_u8(&body);
    uint8_t step = cursor_u8(&body);
    uint8_t key = cursor_u8(&body);
    size_t width = cursor_u8(&body);
    uint64_t origin = cursor_uleb(&body);
    if (body.failed || delta > 1 || (step && !delta) || step > decoder->count ||
        key > decoder->count || width > sizeof(uint64_t) || cursor_left(&body) != width * count)
        return false;
    const uint64_t *steps = step ? numbers_at(decoder, step) : NULL;
    if ((step && !steps) || (key && !numbers_at(decoder, key)))
        return true;

    uint64_t *values = table_scratch_values(decoder->scratch, decoder->count);
    join_planes(cursor_take(&body, width * count), width, count, values);
    if (key) {
        const uint32_t *links = table_scratch_links(decoder->scratch, key - 1);
        const uint64_t *linked = values - 1;
        for (size_t row = 0; row < count; row++)
            values[row] += linked[links[row]];
    }
    for (size_t row = 0; delta && row < count; row++) {
        values[row] += origin;
        origin = values[row] + (steps ? steps[row] : 0);
    }
    column->has_numbers = true;
    column->values = values;
    return true;
}

static inline struct bytes next_bytes(struct cursor *texts)
{
    uint64_t size = cursor_uleb(texts);
    const uint8_t *data = cursor_take(texts, size);
    if (size > FORMAT_MAX_BYTES || cursor_u8(texts) != 0)
        cursor_fail(texts);
    return texts->failed ? (struct bytes){"", 0} : (struct bytes){data, size};
}

static bool decode_column(struct decoder *decoder, struct cursor *payload)
{
    struct stored_column *column = &decoder->columns[decoder->count];
    *column = (struct stored_column){.number = cursor_uleb(payload)};
    uint64_t encoding = cursor_uleb(payload);
    struct cursor body = cursor_split(payload, cursor_uleb(payload));
    if (body.failed)
        return false;

    switch (encoding) {
    case ENCODING_CONSTANT:
        column->has_numbers = true;
        column->constant = cursor_uleb(&body);
        return !body.failed;
    case ENCODING_NUMBERS:
        return decode_numbers(decoder, body, column);
    case ENCODING_BYTES:
        column->texts = body;
        for (size_t row = 0; row < decoder->scratch->row_count; row++)
            next_bytes(&body);
        return !body.failed;
    default:
        return true;
    }
}

static struct stored_column find_column(const struct decoder *decoder, const struct column *column)
{
    for (const struct stored_column *stored = decoder->columns;
         stored < decoder->columns + decoder->count; stored++) {
        if (stored->number == column->number && stored->has_numbers == column_is_numeric(column))
            return *stored;
    }
    return (struct stored_column){.constant = column_absent_value(column)};
}

static void fill_texts(const struct column *column, struct cursor *texts, struct rows rows)
{
    for (size_t row = 0; row < rows.count; row++) {
        struct bytes value = next_bytes(texts);
        void *member = (char *)rows_at(rows, row) + column->offset;
        if (column->type == COLUMN_BYTES)
            *(struct bytes *)member = value;
        else
            *(const char **)member = value.data;
    }
}

static void fill_numbers(struct column column, const uint64_t *values, struct rows rows)
{
    /* The same loop twice, so that each is compiled for its own size. */
    if (column.size == sizeof(uint64_t)) {
        for (size_t row = 0; row < rows.count; row++)
            column_store(&column, rows_at(rows, row), values[row]);
        return;
    }
    for (size_t row = 0; row < rows.count; row++)
        column_store(&column, rows_at(rows, row), values[row]);
}

static void fill_rows(const struct decoder *decoder, const struct schema *schema, struct rows rows)
{
    /* Constants go into the first row alone, and the others start as copies of it. */
    struct stored_column sources[FORMAT_MAX_COLUMNS];
    size_t extent = schema->size;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        sources[i] = find_column(decoder, column);
        if (column_is_numeric(column))
            column_store(column, rows.first, sources[i].constant);
        extent = MAX_OF(extent, (size_t)column->offset + column->size);
    }

    for (size_t done = 0; done < rows.count; done += TILE_ROWS) {
        struct rows tile = {rows_at(rows, done), MIN_OF(rows.count - done, TILE_ROWS), rows.stride};
        for (size_t row = done == 0; row < tile.count; row++)
            memcpy(rows_at(tile, row), rows.first, extent);
        for (size_t i = 0; i < schema->column_count; i++) {
            if (!column_is_numeric(&schema->columns[i]))
                fill_texts(&schema->columns[i], &sources[i].texts, tile);
            else if (sources[i].values)
                fill_numbers(schema->columns[i], sources[i].values + done, tile);
        }
    }
}

bool table_decode(struct table_scratch *scratch, const struct schema *schema, struct cursor payload,
                  struct rows rows)
{
    if (rows.count == 0)
        return true;
    table_scratch_begin(scratch, rows.count);
    struct decoder decoder = {.scratch = scratch};
    for (; cursor_left(&payload); decoder.count++) {
        if (decoder.count == FORMAT_MAX_COLUMNS || !decode_column(&decoder, &payload))
            return false;
    }
    fill_rows(&decoder, schema, rows);
    return true;
}
