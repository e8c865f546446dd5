#include "analysis/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/vocabulary.h"

struct table *table_create(const struct schema *schema)
{
    struct table *table = xcalloc(1, sizeof(*table));
    table->schema = schema;
    return table;
}

void table_destroy(struct table *table)
{
    table_truncate(table, 0);
    for (size_t i = 0; i < table->parts.count; i++)
        table_destroy(table->parts.items[i]);
    free(table->rows.items);
    free(table->parts.items);
    free(table);
}

void table_add(struct table *table, const void *row)
{
    size_t size = table->schema->row_size;
    ARRAY_PUSH(&table->rows, memcpy(xmalloc(size), row, size));
}

struct table *table_add_part(struct table *table, const struct schema *schema)
{
    struct table *part = table_create(schema);
    ARRAY_PUSH(&table->parts, part);
    return part;
}

void table_truncate(struct table *table, size_t row_count)
{
    table->stream.limit = MIN_OF(table->stream.limit, row_count);
    while (table->rows.count > row_count)
        free(table->rows.items[--table->rows.count]);
}

static const void *cell(const struct column *column, const void *row)
{
    return (const char *)row + column->offset;
}

uint64_t cell_number(const struct column *column, const void *row)
{
    if (column->type == COLUMN_BOOL)
        return *(const bool *)cell(column, row);
    if (column->size == sizeof(uint64_t))
        return *(const uint64_t *)cell(column, row);
    uint32_t value = *(const uint32_t *)cell(column, row);
    return value == NONE32 ? NONE64 : value;
}

double cell_share(const struct column *column, const void *row)
{
    return *(const double *)cell(column, row);
}

const char *cell_text(const struct column *column, const void *row)
{
    return *(const char *const *)cell(column, row);
}

const uint32_t *cell_dimensions(const struct column *column, const void *row)
{
    return cell(column, row);
}

const struct stall_counts *cell_stalls(const struct column *column, const void *row)
{
    return *(const struct stall_counts *const *)cell(column, row);
}

const struct counter_sums *cell_counters(const struct column *column, const void *row)
{
    return *(const struct counter_sums *const *)cell(column, row);
}

bool column_holds_text(const struct column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_KERNEL ||
           column->type == COLUMN_JSON;
}

bool cell_is_null(const struct column *column, const void *row)
{
    if (column_holds_text(column))
        return !cell_text(column, row);
    if (column->type == COLUMN_STALLS)
        return !cell_stalls(column, row);
    if (column->type == COLUMN_COUNTERS)
        return !cell_counters(column, row);
    if (column->type == COLUMN_SHARE || column->type == COLUMN_REAL)
        return !isfinite(cell_share(column, row));
    return cell_number(column, row) == NONE64;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

int cell_compare(const struct column *column, const void *row, const void *other)
{
    bool is_null = cell_is_null(column, row), other_is_null = cell_is_null(column, other);
    if (is_null || other_is_null)
        return is_null - other_is_null;
    if (column_holds_text(column))
        return strcmp(cell_text(column, row), cell_text(column, other));
    if (column->type == COLUMN_SHARE || column->type == COLUMN_REAL)
        return COMPARE(cell_share(column, other), cell_share(column, row));
    int rising = COMPARE(cell_number(column, row), cell_number(column, other));
    bool rises = column->type == COLUMN_LABEL || column->type == COLUMN_INSTANT ||
                 column->type == COLUMN_BOOL;
    return rises ? rising : -rising;
}

struct placed_row {
    void *row;
    size_t place;
};

static int compare_placed(const void *left, const void *right, void *column)
{
    const struct placed_row *a = left, *b = right;
    int order = cell_compare(column, a->row, b->row);
    return order ? order : COMPARE(a->place, b->place);
}

void table_sort(struct table *table, const struct column *column)
{
    size_t count = table->rows.count;
    AUTO_FREE struct placed_row *rows = xcalloc(count, sizeof(*rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = (struct placed_row){table->rows.items[i], i};
    qsort_r(rows, count, sizeof(*rows), compare_placed, (void *)column);
    for (size_t i = 0; i < count; i++)
        table->rows.items[i] = rows[i].row;
    table->order = column;
}

void table_sort_default(struct table *table)
{
    if (table->schema->sort)
        table_sort(table, schema_column(table->schema, table->schema->sort));
}

void table_set_shares(struct table *table, const char *key)
{
    const struct column *amount = schema_column(table->schema, key);
    size_t offset = schema_column(table->schema, "share")->offset;
    double sum = 0;
    for (size_t i = 0; i < table->rows.count; i++)
        if (!cell_is_null(amount, table->rows.items[i]))
            sum += (double)cell_number(amount, table->rows.items[i]);
    for (size_t i = 0; i < table->rows.count; i++) {
        char *row = table->rows.items[i];
        bool known = sum > 0 && !cell_is_null(amount, row);
        *(double *)(row + offset) = known ? (double)cell_number(amount, row) / sum : NAN;
    }
}

const struct column *schema_column(const struct schema *schema, const char *key)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].key, key) == 0)
            return &schema->columns[i];
    return NULL;
}

static bool is_sortable(const struct column *column)
{
    return column->type != COLUMN_STACK && column->type != COLUMN_REGIONS &&
           column->type != COLUMN_DIMENSIONS && column->type != COLUMN_STALLS &&
           column->type != COLUMN_COUNTERS;
}

struct error *schema_sort_column(const struct schema *schema, const char *key,
                                 const struct column **column)
{
    AUTO_FREE char *timed_key = xasprintf("%s_ns", key);
    AUTO_BUFFER struct buffer keys = {0};
    for (size_t i = 0; i < schema->column_count; i++) {
        *column = &schema->columns[i];
        if (!is_sortable(*column))
            continue;
        if (strcmp((*column)->key, key) == 0 || strcmp((*column)->key, timed_key) == 0)
            return NULL;
        buffer_printf(&keys, "%s%s", keys.size ? ", " : "", (*column)->key);
    }
    return error_create("cannot sort %s by '%s'; use one of %s", schema->nouns, key,
                        buffer_text(&keys));
}
