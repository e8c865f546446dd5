/* The part of table.h that is about streamed rows. */
#include <string.h>

#include "analysis/table.h"

struct limited_visit {
    row_visitor *visit;
    void *context;
    size_t left;
};

static bool visit_within_limit(const void *row, void *context)
{
    struct limited_visit *limited = context;
    return limited->visit(row, limited->context) && --limited->left;
}

void table_visit(const struct table *table, row_visitor *visit, void *context)
{
    struct limited_visit limited = {visit, context, table->stream.limit};
    if (table->stream.produce && limited.left)
        table->stream.produce(&table->stream, visit_within_limit, &limited);
    for (size_t i = 0; i < table->rows.count && visit(table->rows.items[i], context); i++)
        continue;
}

/* One block holds the row and its texts. */
static void *copy_row(const struct schema *schema, const void *row)
{
    const struct column *end = schema->columns + schema->column_count;
    size_t size = schema->row_size;
    for (const struct column *column = schema->columns; column < end; column++)
        if (column_holds_text(column) && cell_text(column, row))
            size += strlen(cell_text(column, row)) + 1;

    char *copy = memcpy(xmalloc(size), row, schema->row_size), *next = copy + schema->row_size;
    for (const struct column *column = schema->columns; column < end; column++) {
        if (column_holds_text(column) && cell_text(column, row)) {
            *(const char **)(copy + column->offset) = next;
            next = stpcpy(next, cell_text(column, row)) + 1;
        }
    }
    return copy;
}

struct gathering {
    struct table *table;
    const struct column *column;
    size_t limit, seen;
    /* The last row that made the limit at the last sort, or NULL. */
    const void *threshold;
};

static void keep_best(struct gathering *gathering)
{
    if (gathering->column)
        table_sort(gathering->table, gathering->column);
    table_truncate(gathering->table, gathering->limit);
}

static bool gather_row(const void *row, void *context)
{
    struct gathering *gathering = context;
    struct table *table = gathering->table;
    gathering->seen++;
    if (!gathering->column && table->rows.count == gathering->limit)
        return true;
    if (gathering->threshold && cell_compare(gathering->column, row, gathering->threshold) >= 0)
        return true;
    ARRAY_PUSH(&table->rows, copy_row(table->schema, row));
    if (table->rows.count / 2 == gathering->limit) {
        keep_best(gathering);
        gathering->threshold = table->rows.items[table->rows.count - 1];
    }
    return true;
}

void table_gather(struct table *table, const struct column *column, size_t limit)
{
    struct row_stream stream = table->stream;
    if (!stream.produce)
        return;
    table->stream = (struct row_stream){0};
    struct gathering gathering = {.table = table, .column = column, .limit = limit};
    stream.produce(&stream, gather_row, &gathering);
    keep_best(&gathering);
    table->omitted = gathering.seen - table->rows.count;
}
