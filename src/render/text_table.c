/*
 * Columns of numbers, then one of text that takes the width that is left. When that is too little,
 * the optional columns go, then the bars, then other columns from the right.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/fold.h"
#include "render/amounts.h"
#include "render/page.h"
#include "render/short_names.h"

enum {
    BAR_WIDTH = 8,
    /* Of text in any column but the last. */
    INNER_TEXT_WIDTH = 20,
    /* What the last column gets before optional columns do, before bars do, and before all. */
    AMPLE_WIDTH = 48,
    FAIR_WIDTH = 28,
    LEAST_WIDTH = 16,
    INDENT = 2,
};

struct field {
    const struct column *column;
    size_t width;
};

struct shown_row {
    const void *row;
    /* How many of its enclosing regions are rows above it. */
    size_t depth;
};

struct layout {
    struct page *page;
    const struct table *table;
    ARRAY(struct shown_row) rows;
    ARRAY(struct field) fields;
    size_t bar_width;
    struct short_names names;
    bool names_are_fitted;
};

static bool is_left_aligned(const struct column *column)
{
    return column_holds_text(column) || column->type == COLUMN_STACK ||
           column->type == COLUMN_REGIONS || column->type == COLUMN_SHARE ||
           column->type == COLUMN_STALLS;
}

static void append_stack(const struct page *page, struct buffer *out, uint32_t path, size_t width)
{
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, page->run->definitions, path);
    AUTO_FOLDER struct folder folder = {0};
    fold_to_line(&folder, &stack);
    if (stack.frames.count)
        page_append_frame(page, out, &stack.frames.items[0], width);
    else
        terminal_append(page->terminal, out, STYLE_DIM, "[no call path]");
}

static void append_regions(const struct page *page, struct buffer *out, uint32_t path, size_t depth,
                           size_t width)
{
    AUTO_STACK struct stack stack = {0};
    AUTO_BUFFER struct buffer names = {0};
    stack_read(&stack, page->run->definitions, path);
    size_t first = depth ? stack.frames.count - 1 : 0;
    for (size_t i = first; i < stack.frames.count; i++) {
        const char *name = stack.frames.items[i].function;
        buffer_append_text(&names, i > first ? page_arrow(page, false) : "");
        page_append_text(page, &names, STYLE_PLAIN, name ? name : "[unnamed]");
    }
    size_t indent = MIN_OF(depth * INDENT, width / 2);
    terminal_cut_start(page->terminal, &names, width - indent);
    append_spaces(out, indent);
    buffer_append_text(out, buffer_text(&names));
}

static void append_number(const struct page *page, struct buffer *out, const struct column *column,
                          uint64_t number)
{
    if (column->type == COLUMN_BOOL)
        buffer_append_text(out, number ? "yes" : "no");
    else if (column->type == COLUMN_LABEL)
        buffer_printf(out, "%" PRIu64, number);
    else if (column->type == COLUMN_INSTANT)
        append_seconds(out, number);
    else if (column->type == COLUMN_DURATION)
        buffer_append_text(out, amount_duration(page->terminal, number).text);
    else if (column->type == COLUMN_BYTES)
        buffer_append_text(out, amount_bytes(number).text);
    else if (column->type == COLUMN_BYTES_PER_SECOND)
        buffer_append_text(out, amount_rate(number).text);
    else
        buffer_append_text(out, amount_count(number).text);
}

/* `out` is empty. Only text is cut to `width`. */
static void format_cell(const struct layout *layout, struct buffer *out,
                        const struct column *column, const struct shown_row *shown, size_t width)
{
    const struct page *page = layout->page;
    const void *row = shown->row;
    if (column->type == COLUMN_SHARE) {
        append_share(page->terminal, out, cell_share(column, row),
                     column->has_no_bar ? 0 : layout->bar_width);
    } else if (cell_is_null(column, row)) {
        buffer_append_text(out, NOT_MEASURED);
    } else if (column->type == COLUMN_KERNEL && layout->names_are_fitted) {
        buffer_append_text(out, short_names_get(&layout->names, cell_text(column, row)));
    } else if (column_holds_text(column)) {
        page_append_text(page, out, STYLE_PLAIN, cell_text(column, row));
        terminal_cut(page->terminal, out, width);
    } else if (column->type == COLUMN_REAL) {
        buffer_append_text(out, amount_real(cell_share(column, row)).text);
    } else if (column->type == COLUMN_STALLS) {
        AUTO_FREE char *stalls = stall_counts_text(cell_stalls(column, row));
        page_append_text(page, out, STYLE_PLAIN, stalls);
        /* Only the first reason is sure to fit. */
        char *second = strchr(buffer_text(out), ',');
        out->size = second && width != SIZE_MAX ? (size_t)(second - buffer_text(out)) : out->size;
    } else if (column->type == COLUMN_STACK) {
        append_stack(page, out, (uint32_t)cell_number(column, row), width);
    } else if (column->type == COLUMN_REGIONS) {
        append_regions(page, out, (uint32_t)cell_number(column, row), shown->depth, width);
    } else if (column->type == COLUMN_DIMENSIONS) {
        const uint32_t *size = cell_dimensions(column, row);
        buffer_printf(out, "%" PRIu32 "x%" PRIu32 "x%" PRIu32, size[0], size[1], size[2]);
    } else {
        append_number(page, out, column, cell_number(column, row));
    }
}

static bool is_wanted(const struct layout *layout, const struct column *column)
{
    const struct table *table = layout->table;
    if (!column->title)
        return false;
    if (column == table->order || column->use == SHOW_ALWAYS || column->use == SHOW_IF_ROOM)
        return true;
    if (column->use == SHOW_IF_FULL)
        return layout->page->options->full;
    for (size_t i = 0; i < table->rows.count; i++) {
        const void *row = table->rows.items[i];
        if (column->use == SHOW_IF_VARIED
                ? cell_compare(column, row, table->rows.items[0]) != 0
                : !cell_is_null(column, row) &&
                      (column->type == COLUMN_LABEL || column_holds_text(column) ||
                       cell_number(column, row)))
            return true;
    }
    return false;
}

static size_t natural_width(const struct layout *layout, const struct column *column, size_t limit)
{
    size_t width = strlen(column->title);
    for (size_t i = 0; i < layout->rows.count; i++) {
        AUTO_BUFFER struct buffer cell = {0};
        format_cell(layout, &cell, column, &layout->rows.items[i], limit);
        width = MAX_OF(width, text_width(buffer_text(&cell)));
    }
    return width;
}

static struct field *last_field(const struct layout *layout)
{
    return &layout->fields.items[layout->fields.count - 1];
}

static size_t room_for_last(const struct layout *layout)
{
    size_t used = 0;
    for (size_t i = 0; i + 1 < layout->fields.count; i++)
        used += layout->fields.items[i].width + COLUMN_GAP;
    return layout->page->terminal->width - MIN_OF(used, layout->page->terminal->width);
}

/* From the right. The column that the rows are sorted by stays. */
static void drop_fields(struct layout *layout, size_t room, bool only_optional)
{
    for (size_t i = layout->fields.count - 1; i-- > 0 && room_for_last(layout) < room;) {
        struct field *field = &layout->fields.items[i];
        if (field->column == layout->table->order ||
            (only_optional && field->column->use != SHOW_IF_ROOM))
            continue;
        memmove(field, field + 1, (--layout->fields.count - i) * sizeof(*field));
    }
}

static void drop_bars(struct layout *layout)
{
    layout->bar_width = 0;
    for (size_t i = 0; i < layout->fields.count; i++) {
        struct field *field = &layout->fields.items[i];
        if (field->column->type == COLUMN_SHARE)
            field->width = natural_width(layout, field->column, SIZE_MAX);
    }
}

static void fit_fields(struct layout *layout, size_t wanted)
{
    /* Names of kernels use room better than other text does. */
    bool has_kernels = last_field(layout)->column->type == COLUMN_KERNEL;
    drop_fields(layout, MIN_OF(wanted, has_kernels ? AMPLE_WIDTH : LEAST_WIDTH), true);
    if (room_for_last(layout) < MIN_OF(wanted, has_kernels ? FAIR_WIDTH : LEAST_WIDTH))
        drop_bars(layout);
    drop_fields(layout, LEAST_WIDTH, false);
}

static void lay_out(struct layout *layout)
{
    const struct table *table = layout->table;
    const struct page *page = layout->page;
    size_t text_limit = page->options->full ? SIZE_MAX : INNER_TEXT_WIDTH;
    for (size_t i = 0; i < table->schema->column_count; i++) {
        const struct column *column = &table->schema->columns[i];
        size_t limit = column->is_whole ? SIZE_MAX : text_limit;
        if (is_wanted(layout, column))
            ARRAY_PUSH(&layout->fields,
                       (struct field){column, natural_width(layout, column, limit)});
    }
    if (!layout->fields.count)
        return;

    const struct column *last = last_field(layout)->column;
    for (size_t i = 0; last->type == COLUMN_KERNEL && i < table->rows.count; i++)
        if (!cell_is_null(last, table->rows.items[i]))
            short_names_add(&layout->names, page->terminal, cell_text(last, table->rows.items[i]));
    if (!page->options->full)
        fit_fields(layout, last->type == COLUMN_KERNEL ? short_names_wanted_width(&layout->names)
                                                       : natural_width(layout, last, SIZE_MAX));
    size_t width = page->options->full ? SIZE_MAX : MAX_OF(room_for_last(layout), LEAST_WIDTH);
    last_field(layout)->width = width;
    short_names_fit(&layout->names, page->terminal, width);
    layout->names_are_fitted = last->type == COLUMN_KERNEL;
}

static void append_field(const struct layout *layout, struct buffer *line,
                         const struct field *field, const char *text)
{
    if (field == last_field(layout)) {
        buffer_append_text(line, text);
        return;
    }
    size_t padding = field->width - MIN_OF(field->width, text_width(text));
    append_spaces(line, is_left_aligned(field->column) ? 0 : padding);
    buffer_append_text(line, text);
    append_spaces(line, (is_left_aligned(field->column) ? padding : 0) + COLUMN_GAP);
}

static void put_titles(const struct layout *layout)
{
    AUTO_BUFFER struct buffer titles = {0};
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < layout->fields.count; i++) {
        const struct field *field = &layout->fields.items[i];
        int least = field->column->type == COLUMN_SHARE ? (int)share_width(0) : 0;
        AUTO_FREE char *title = xasprintf("%*s", least, field->column->title);
        append_field(layout, &titles, field, title);
    }
    if (!layout->page->options->full)
        terminal_cut(layout->page->terminal, &titles, layout->page->terminal->width);
    terminal_append(layout->page->terminal, &line, STYLE_BOLD, buffer_text(&titles));
    page_put_line(layout->page, &line);
}

static void put_row(const struct layout *layout, const struct shown_row *shown)
{
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < layout->fields.count; i++) {
        const struct field *field = &layout->fields.items[i];
        AUTO_BUFFER struct buffer cell = {0};
        format_cell(layout, &cell, field->column, shown, field->width);
        append_field(layout, &line, field, buffer_text(&cell));
        layout->page->has_unmeasured |=
            field->column->type == COLUMN_DURATION && cell_is_null(field->column, shown->row);
    }
    page_put_line(layout->page, &line);
    const struct schema *schema = layout->table->schema;
    for (const struct column *column = schema->columns;
         column < schema->columns + schema->column_count; column++)
        if (column->use == SHOW_BELOW)
            page_put_path(layout->page, (uint32_t)cell_number(column, shown->row));
}

/* Rows by their place in the table, counting from 1, so that 0 is the top level. */
struct nesting {
    size_t first_child, next_sibling;
};

static void add_nested(struct layout *layout, const struct nesting *nesting, size_t parent,
                       size_t depth)
{
    for (size_t i = nesting[parent].first_child; i; i = nesting[i].next_sibling) {
        ARRAY_PUSH(&layout->rows, (struct shown_row){layout->table->rows.items[i - 1], depth});
        add_nested(layout, nesting, i, depth + 1);
    }
}

/* The table's first rows. A region comes under the one that encloses it, if that is shown. */
static void choose_rows(struct layout *layout)
{
    const struct table *table = layout->table;
    const struct column *last = &table->schema->columns[table->schema->column_count - 1];
    size_t count = MIN_OF(table->rows.count, page_row_limit(layout->page, table->schema));
    CLEANUP(map_deinit) struct map places = {0};
    for (size_t i = 0; last->type == COLUMN_REGIONS && i < count; i++)
        map_put(&places, cell_number(last, table->rows.items[i]), i + 1);

    AUTO_FREE struct nesting *nesting = xcalloc(count + 1, sizeof(*nesting));
    for (size_t i = count; i > 0; i--) {
        uint32_t path = places.count ? (uint32_t)cell_number(last, table->rows.items[i - 1]) : 0;
        size_t parent =
            path ? map_get(&places, path_parent(layout->page->run->definitions, path)) : 0;
        nesting[i].next_sibling = nesting[parent].first_child;
        nesting[parent].first_child = i;
    }
    add_nested(layout, nesting, 0, 0);
}

void page_put_table(struct page *page, const struct table *table)
{
    struct layout layout = {.page = page, .table = table, .bar_width = BAR_WIDTH};
    choose_rows(&layout);
    lay_out(&layout);
    put_titles(&layout);
    for (size_t i = 0; i < layout.rows.count; i++)
        put_row(&layout, &layout.rows.items[i]);
    page_put_rest(page, table->schema, table->omitted + table->rows.count - layout.rows.count);
    short_names_deinit(&layout.names);
    free(layout.rows.items);
    free(layout.fields.items);
}
