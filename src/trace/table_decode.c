/*
 * Undoes table_encode.c. Every column is checked, but its numbers are worked out only when a row
 * wants them or another column is predicted from them, as one may be from an unknown column.
 */
#include "trace/table.h"

/* With neither `planes` nor `texts`, every row has `constant`. */
struct stored_column {
    uint64_t number;
    uint64_t constant;
    const uint8_t *planes;
    uint8_t width, delta, step, key;
    bool has_numbers;
    uint64_t origin;
    /* NULL until numbers_at() is asked. */
    const uint64_t *values;
    struct cursor texts;
};

struct decoder {
    struct table_scratch *scratch;
    const struct decoding *decoding;
    struct stored_column columns[FORMAT_MAX_COLUMNS];
    size_t count;
};

static inline void join_planes_of(const uint8_t *restrict planes, size_t width, size_t count,
                                  uint64_t *restrict residuals)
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

/* The numbers of the column at a place that counts from 1. It has numbers. */
static const uint64_t *numbers_at(struct decoder *decoder, size_t place)
{
    struct stored_column *column = &decoder->columns[place - 1];
    if (column->values)
        return column->values;
    size_t count = decoder->scratch->row_count;
    uint64_t *values = table_scratch_values(decoder->scratch, place - 1);
    column->values = values;
    if (!column->planes) {
        for (size_t row = 0; row < count; row++)
            values[row] = column->constant;
        return values;
    }

    join_planes(column->planes, column->width, count, values);
    if (column->key) {
        numbers_at(decoder, column->key);
        const uint32_t *links = table_scratch_links(decoder->scratch, column->key - 1);
        const uint64_t *linked = values - 1;
        for (size_t row = 0; row < count; row++)
            values[row] += linked[links[row]];
    }
    if (column->delta) {
        const uint64_t *steps = column->step ? numbers_at(decoder, column->step) : NULL;
        uint64_t origin = column->origin;
        for (size_t row = 0; row < count; row++) {
            uint64_t value = values[row] + origin;
            values[row] = value;
            origin = value + (steps ? steps[row] : 0);
        }
    }
    return values;
}

static bool read_numbers(const struct decoder *decoder, struct cursor body,
                         struct stored_column *column)
{
    column->delta = cursor_u8(&body);
    column->step = cursor_u8(&body);
    column->key = cursor_u8(&body);
    column->width = cursor_u8(&body);
    column->origin = cursor_uleb(&body);
    size_t size = column->width * decoder->scratch->row_count;
    if (body.failed || column->delta > 1 || (column->step && !column->delta) ||
        column->step > decoder->count || column->key > decoder->count ||
        column->width > sizeof(uint64_t) || cursor_left(&body) != size)
        return false;
    column->planes = cursor_take(&body, size);
    column->has_numbers = (!column->step || decoder->columns[column->step - 1].has_numbers) &&
                          (!column->key || decoder->columns[column->key - 1].has_numbers);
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
        return read_numbers(decoder, body, column);
    case ENCODING_BYTES:
        column->texts = body;
        for (size_t row = 0; row < decoder->scratch->row_count; row++)
            next_bytes(&body);
        return !body.failed;
    default:
        return true;
    }
}

static struct stored_column find_column(struct decoder *decoder, const struct column *column)
{
    const struct decoding *decoding = decoder->decoding;
    bool is_wanted = column->offset - decoding->unwanted_offset >= decoding->unwanted_size;
    for (size_t i = 0; is_wanted && i < decoder->count; i++) {
        struct stored_column found = decoder->columns[i];
        if (found.number != column->number || found.has_numbers != column_is_numeric(column))
            continue;
        found.values = found.has_numbers && found.planes ? numbers_at(decoder, i + 1) : NULL;
        return found;
    }
    return (struct stored_column){.constant = column_absent_value(column)};
}

/* NULL if the column's values are stored as they are. */
static const id_set *defined_ids(const struct decoder *decoder, const struct column *column)
{
    const id_set *defined = decoder->decoding->defined;
    return defined && column->type == COLUMN_ID ? &defined[column->target] : NULL;
}

static void fill_ids(struct column column, id_set defined, const uint64_t *values, struct rows rows)
{
    for (size_t row = 0; row < rows.count; row++) {
        uint32_t *id = (void *)((char *)rows_at(rows, row) + column.offset);
        *id = id_set_has(&defined, values[row]) ? (uint32_t)values[row] : 0;
    }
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

static void fill_rows(struct decoder *decoder, const struct schema *schema, struct rows rows)
{
    /* Constants go into the first row alone, and the others start as copies of it. */
    struct stored_column sources[FORMAT_MAX_COLUMNS];
    size_t extent = schema->size;
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        sources[i] = find_column(decoder, column);
        const id_set *defined = defined_ids(decoder, column);
        if (defined)
            fill_ids(*column, *defined, &sources[i].constant, (struct rows){rows.first, 1, 0});
        else if (column_is_numeric(column))
            column_store(column, rows.first, sources[i].constant);
        extent = MAX_OF(extent, (size_t)column->offset + column->size);
    }

    for (size_t done = 0; done < rows.count; done += TILE_ROWS) {
        struct rows tile = {rows_at(rows, done), MIN_OF(rows.count - done, TILE_ROWS), rows.stride};
        for (size_t row = done == 0; row < tile.count; row++)
            memcpy(rows_at(tile, row), rows.first, extent);
        for (size_t i = 0; i < schema->column_count; i++) {
            const struct column *column = &schema->columns[i];
            const id_set *defined = defined_ids(decoder, column);
            if (!column_is_numeric(column))
                fill_texts(column, &sources[i].texts, tile);
            else if (sources[i].values && defined)
                fill_ids(*column, *defined, sources[i].values + done, tile);
            else if (sources[i].values)
                fill_numbers(*column, sources[i].values + done, tile);
        }
    }
}

bool table_decode(struct table_scratch *scratch, const struct schema *schema, struct cursor payload,
                  const struct decoding *decoding, struct rows rows)
{
    if (rows.count == 0)
        return true;
    table_scratch_begin(scratch, rows.count);
    struct decoder decoder = {.scratch = scratch, .decoding = decoding};
    for (; cursor_left(&payload); decoder.count++) {
        if (decoder.count == FORMAT_MAX_COLUMNS || !decode_column(&decoder, &payload))
            return false;
    }
    fill_rows(&decoder, schema, rows);
    return true;
}
