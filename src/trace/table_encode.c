/*
 * A column of numbers is coded in three steps, of which the first two are optional:
 *
 *   1. Subtract the row before (and, for a start, that row's duration), leaving a difference.
 *   2. Subtract the difference of the last row with the same key, such as the same call path.
 *   3. Split what is left into byte planes, so that the noise in the low bytes does not keep the
 *      compressor from seeing how regular the high bytes are.
 *
 * The encoder tries each mix of steps on a sample of the rows. What still repeats from one
 * iteration of the program to the next is left to the compressor.
 */
#include "trace/table.h"

enum {
    /* Of texts in one chunk. With one more row and the numbers, it is within the format's limit. */
    TEXT_BUDGET = 4 << 20,
    ROW_BUDGET = 16384,
    SAMPLE_SIZE = 128,
};

/* Another column of the chunk. */
struct earlier_column {
    /* Its place among the stored columns, counting from 1; 0 for none. */
    size_t place;
    const uint64_t *values;
    const uint32_t *links;
};

struct predictor {
    bool delta;
    struct earlier_column step, key;
};

struct encoder {
    struct table_scratch *scratch;
    struct encoded_table *table;
    struct rows rows;
    /* By position in the schema; NULL for a column that does not vary. */
    uint64_t *varying[FORMAT_MAX_COLUMNS];
    size_t stored;
    /* The first is no key. */
    struct earlier_column keys[FORMAT_MAX_COLUMNS + 1];
    size_t key_count;
    /* The schema's column before this one, if it varies. */
    struct earlier_column previous;
};

static inline uint64_t difference_at(const struct predictor *predictor, const uint64_t *values,
                                     size_t row)
{
    if (!predictor->delta)
        return values[row];
    if (row == 0)
        return 0;
    uint64_t step = predictor->step.values ? predictor->step.values[row - 1] : 0;
    return values[row] - values[row - 1] - step;
}

static uint64_t residual_at(const struct predictor *predictor, const uint64_t *values, size_t row)
{
    uint32_t link = predictor->key.links ? predictor->key.links[row] : 0;
    uint64_t expected = link ? difference_at(predictor, values, link - 1) : 0;
    return zigzag(difference_at(predictor, values, row) - expected);
}

/* residual_at() for all rows, and the union of their bits. residuals[-1] is 0. */
static uint64_t compute_residuals(struct predictor predictor, const uint64_t *values, size_t count,
                                  uint64_t *residuals)
{
    for (size_t row = 0; row < count; row++)
        residuals[row] = difference_at(&predictor, values, row);
    /* Backwards, so that the rows that are linked to still hold their differences. */
    const uint64_t *differences = residuals - 1;
    const uint32_t *links = predictor.key.links;
    uint64_t all_bits = 0;
    for (size_t row = count; row-- > 0;) {
        residuals[row] = zigzag(residuals[row] - (links ? differences[links[row]] : 0));
        all_bits |= residuals[row];
    }
    return all_bits;
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static uint64_t sampled_bits(const struct predictor *predictor, const uint64_t *values,
                             size_t count)
{
    /* Odd, so as not to fall in step with rows that alternate. */
    size_t stride = (count / SAMPLE_SIZE) | 1;
    uint64_t bits = 0;
    for (size_t row = 0; row < count; row += stride)
        bits += bit_length(residual_at(predictor, values, row));
    return bits;
}

static struct predictor choose_predictor(const struct encoder *encoder, const struct column *column,
                                         const uint64_t *values)
{
    const struct predictor bases[] = {
        {.delta = false},
        {.delta = true},
        {.delta = true, .step = encoder->previous},
    };
    size_t base_count = ARRAY_LENGTH(bases) - !(column->hints & HINT_FOLLOWS);

    struct predictor best = bases[0];
    uint64_t least = UINT64_MAX;
    for (size_t key = 0; key < encoder->key_count; key++) {
        for (size_t base = 0; base < base_count; base++) {
            struct predictor candidate = bases[base];
            candidate.key = encoder->keys[key];
            uint64_t bits = sampled_bits(&candidate, values, encoder->rows.count);
            if (bits < least) {
                least = bits;
                best = candidate;
            }
        }
    }
    return best;
}

static void begin_column(struct encoder *encoder, const struct column *column,
                         enum encoding encoding, size_t size)
{
    struct buffer *out = &encoder->table->bytes;
    buffer_append_uleb(out, column->number);
    buffer_append_uleb(out, encoding);
    buffer_append_uleb(out, size);
    encoder->stored++;
}

static size_t uleb_size(uint64_t value)
{
    return value ? (bit_length(value) + 6) / 7 : 1;
}

static void encode_constant(struct encoder *encoder, const struct column *column, uint64_t value)
{
    if (value == column_absent_value(column))
        return;
    begin_column(encoder, column, ENCODING_CONSTANT, uleb_size(value));
    buffer_append_uleb(&encoder->table->bytes, value);
}

static void encode_varying(struct encoder *encoder, const struct column *column,
                           const uint64_t *values)
{
    size_t count = encoder->rows.count;
    struct predictor predictor = choose_predictor(encoder, column, values);
    uint64_t *residuals = table_scratch_residuals(encoder->scratch);
    size_t width = (bit_length(compute_residuals(predictor, values, count, residuals)) + 7) / 8;

    const uint8_t steps[] = {predictor.delta, (uint8_t)predictor.step.place,
                             (uint8_t)predictor.key.place, (uint8_t)width};
    uint64_t origin = predictor.delta ? values[0] : 0;
    struct buffer *out = &encoder->table->bytes;
    begin_column(encoder, column, ENCODING_NUMBERS,
                 sizeof(steps) + uleb_size(origin) + width * count);
    buffer_append(out, steps, sizeof(steps));
    buffer_append_uleb(out, origin);
    for (size_t plane = 0; plane < width; plane++) {
        uint8_t *bytes = buffer_reserve(out, count);
        for (size_t row = 0; row < count; row++)
            bytes[row] = (uint8_t)(residuals[row] >> (8 * plane));
        out->size += count;
        ARRAY_PUSH(&encoder->table->breaks, out->size);
    }
}

/* Whether the rows from `row` to `end` are as the table's first. */
static bool is_constant(const struct column *column, struct rows rows, size_t row, size_t end)
{
    uint64_t first = column_load(column, rows.first);
    while (row < end && column_load(column, rows_at(rows, row)) == first)
        row++;
    return row == end;
}

/* Copies the columns that vary to the scratch, each at its position in the schema. */
static void gather(struct encoder *encoder, const struct schema *schema)
{
    struct rows rows = encoder->rows;
    for (size_t done = 0; done < rows.count; done += TILE_ROWS) {
        size_t end = MIN_OF(done + TILE_ROWS, rows.count);
        for (size_t i = 0; i < schema->column_count; i++) {
            struct column column = schema->columns[i];
            if (!column_is_numeric(&column))
                continue;
            size_t row = done;
            if (!encoder->varying[i]) {
                if (is_constant(&column, rows, done, end))
                    continue;
                encoder->varying[i] = table_scratch_values(encoder->scratch, i);
                row = 0;
            }
            for (uint64_t *values = encoder->varying[i]; row < end; row++)
                values[row] = column_load(&column, rows_at(rows, row));
        }
    }
}

static void encode_numbers(struct encoder *encoder, const struct column *column, size_t position)
{
    const uint64_t *values = encoder->varying[position];
    if (!values) {
        encode_constant(encoder, column, column_load(column, encoder->rows.first));
        encoder->previous = (struct earlier_column){0};
        return;
    }

    encode_varying(encoder, column, values);
    encoder->previous = (struct earlier_column){.place = encoder->stored, .values = values};
    if (column->hints & HINT_KEY) {
        encoder->keys[encoder->key_count++] = (struct earlier_column){
            .place = encoder->stored, .links = table_scratch_links(encoder->scratch, position)};
    }
}

static struct bytes load_bytes(const struct column *column, const void *row)
{
    const void *member = (const char *)row + column->offset;
    if (column->type == COLUMN_BYTES)
        return *(const struct bytes *)member;
    const char *text = *(const char *const *)member;
    return (struct bytes){text, text ? strlen(text) : 0};
}

static bool is_empty(const struct column *column, struct rows rows)
{
    for (size_t row = 0; row < rows.count; row++) {
        if (load_bytes(column, rows_at(rows, row)).size)
            return false;
    }
    return true;
}

static void encode_bytes(struct encoder *encoder, const struct column *column)
{
    static const char cut_mark[] = "[cut]";
    if (is_empty(column, encoder->rows))
        return;
    AUTO_BUFFER struct buffer body = {0};
    for (size_t row = 0; row < encoder->rows.count; row++) {
        struct bytes value = load_bytes(column, rows_at(encoder->rows, row));
        size_t size = MIN_OF(value.size, FORMAT_MAX_BYTES);
        buffer_append_uleb(&body, size);
        buffer_append(&body, value.data, size);
        if (size < value.size) {
            body.size -= strlen(cut_mark);
            buffer_append_text(&body, cut_mark);
        }
        buffer_append_byte(&body, 0);
    }
    begin_column(encoder, column, ENCODING_BYTES, body.size);
    buffer_append(&encoder->table->bytes, body.data, body.size);
    ARRAY_PUSH(&encoder->table->breaks, encoder->table->bytes.size);
}

static size_t rows_that_fit(const struct schema *schema, struct rows rows)
{
    size_t count = MIN_OF(rows.count, ROW_BUDGET);
    for (const struct column *column = schema->columns;
         column < schema->columns + schema->column_count; column++) {
        if (column_is_numeric(column))
            continue;
        size_t row = 0;
        for (size_t size = 0; row < count && size < TEXT_BUDGET / schema->column_count; row++)
            size += load_bytes(column, rows_at(rows, row)).size;
        count = row;
    }
    return count;
}

size_t table_encode(struct table_scratch *scratch, const struct schema *schema, struct rows rows,
                    struct encoded_table *table)
{
    rows.count = rows_that_fit(schema, rows);
    table->bytes.size = 0;
    table->breaks.count = 0;
    table_scratch_begin(scratch, rows.count);

    struct encoder encoder = {.scratch = scratch, .table = table, .rows = rows, .key_count = 1};
    gather(&encoder, schema);
    for (size_t i = 0; i < schema->column_count; i++) {
        if (column_is_numeric(&schema->columns[i]))
            encode_numbers(&encoder, &schema->columns[i], i);
        else
            encode_bytes(&encoder, &schema->columns[i]);
    }
    return rows.count;
}
