/*
 * The table's first rows choose what is shown, and the code's own order says where: a block for
 * each kernel, and in it the lines of each file with a few around them, then the instructions.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/listing.h"
#include "analysis/source_text.h"
#include "render/amounts.h"
#include "render/page.h"
#include "render/short_names.h"

enum {
    LINES_AROUND = 1,
    TAB_WIDTH = 4,
    /* What code gets before a second stall reason does, and before the first. */
    AMPLE_WIDTH = 56,
    LEAST_WIDTH = 20,
    LOCATION_WIDTH = 24,
};

/* A row, or a line near one that has no samples. */
struct item {
    struct listing_row row;
    /* Its kernel's place among those shown. */
    size_t block;
};

struct listing {
    struct page *page;
    const struct table *table;
    struct source_text text;
    struct short_names names;
    ARRAY(struct item) items;
    size_t row_count, samples_width, stalls_width, place_width, location_width;
    bool has_second_reasons;
};

static bool is_line(const struct listing_row *row)
{
    return !row->cubin;
}

/* Kernels of one name in two cubins are one source, but their offsets mean different things. */
static const char *block_cubin(const struct listing *listing, const struct listing_row *row)
{
    return listing->table->schema->form == FORM_LINES ? NULL : row->cubin;
}

struct line_key {
    const char *kernel, *file;
    uint64_t line;
};

static void add_lines_around(struct listing *listing, struct item hot, struct intern *lines)
{
    for (int step = -LINES_AROUND; step <= LINES_AROUND; step++) {
        struct line_key key = {hot.row.kernel, hot.row.file, hot.row.line + (uint32_t)step};
        struct listing_row near = {
            .kernel = key.kernel,
            .file = key.file,
            .line = (uint32_t)key.line,
            .source = source_text_find(&listing->text, key.file, (uint32_t)key.line),
        };
        bool is_new = false;
        if (near.source || !step)
            intern_add(lines, &key, sizeof(key), &is_new);
        if (is_new)
            ARRAY_PUSH(&listing->items, (struct item){near, hot.block});
    }
}

/* Lines come first, in the order of `lines`. A line near a chosen one shows its samples too. */
static void choose_items(struct listing *listing)
{
    const struct table *table = listing->table;
    size_t count = MIN_OF(table->rows.count, page_row_limit(listing->page, table->schema));
    CLEANUP(intern_deinit) struct intern blocks = {0};
    CLEANUP(intern_deinit) struct intern lines = {0};
    AUTO_FREE struct item *chosen = xcalloc(count, sizeof(*chosen));
    for (size_t i = 0; i < count; i++) {
        const struct listing_row *row = table->rows.items[i];
        const char *key[] = {row->kernel, block_cubin(listing, row)};
        chosen[i] = (struct item){*row, intern_add(&blocks, key, sizeof(key), NULL)};
        if (is_line(row))
            add_lines_around(listing, chosen[i], &lines);
    }
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct listing_row *row = table->rows.items[i];
        struct line_key key = {row->kernel, row->file, row->line};
        uint32_t id = intern_find(&lines, &key, sizeof(key));
        if (id)
            listing->items.items[id - 1].row = *row;
        else if (i < count)
            ARRAY_PUSH(&listing->items, chosen[i]);
        listing->row_count += id || i < count;
    }
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->block != b->block)
        return COMPARE(a->block, b->block);
    if (is_line(&a->row) != is_line(&b->row))
        return is_line(&a->row) ? -1 : 1;
    if (!is_line(&a->row))
        return a->row.crc != b->row.crc ? COMPARE(a->row.crc, b->row.crc)
                                        : COMPARE(a->row.offset, b->row.offset);
    return a->row.file != b->row.file ? strcmp(a->row.file, b->row.file)
                                      : COMPARE(a->row.line, b->row.line);
}

static void append_stalls(const struct listing *listing, struct buffer *out,
                          const struct listing_row *row)
{
    if (!row->stalls)
        return;
    AUTO_FREE char *text = stall_counts_text(row->stalls);
    if (!listing->has_second_reasons)
        text[strcspn(text, ",")] = '\0';
    page_append_text(listing->page, out, STYLE_PLAIN, text);
}

static char *place_of(const struct listing_row *row)
{
    if (is_line(row))
        return xasprintf("%" PRIu32, row->line);
    return row->offset == NONE64 ? xstrdup(NOT_MEASURED) : xasprintf("0x%04" PRIx64, row->offset);
}

/* Returns the width that is left for code. */
static size_t lay_out(struct listing *listing)
{
    listing->samples_width = strlen("samples");
    listing->stalls_width = strlen("stalls");
    listing->place_width = strlen("line");
    for (size_t i = 0; i < listing->items.count; i++) {
        const struct listing_row *row = &listing->items.items[i].row;
        AUTO_BUFFER struct buffer stalls = {0};
        AUTO_FREE char *place = place_of(row);
        append_stalls(listing, &stalls, row);
        listing->samples_width = MAX_OF(listing->samples_width,
                                        strlen(amount_count(row->samples).text) + row->estimated);
        listing->stalls_width = MAX_OF(listing->stalls_width, text_width(buffer_text(&stalls)));
        listing->place_width = MAX_OF(listing->place_width, strlen(place));
    }
    size_t used = share_width(0) + listing->samples_width + listing->stalls_width +
                  listing->place_width + (size_t)4 * COLUMN_GAP;
    if (listing->page->options->full)
        return SIZE_MAX;
    return MAX_OF(listing->page->terminal->width, used + LEAST_WIDTH) - used;
}

static void pad_to(struct buffer *line, size_t width)
{
    append_spaces(line, width - MIN_OF(width, text_width(buffer_text(line))));
}

/* All columns before the code. */
static void append_columns(const struct listing *listing, struct buffer *line, const char *share,
                           const char *samples, const char *stalls, const char *place)
{
    buffer_printf(line, "%*s%*s%*s%s", (int)share_width(0), share,
                  (int)listing->samples_width + COLUMN_GAP, samples, COLUMN_GAP, "", stalls);
    pad_to(line, share_width(0) + listing->samples_width + listing->stalls_width +
                     (size_t)2 * COLUMN_GAP);
    buffer_printf(line, "%*s%*s", (int)listing->place_width + COLUMN_GAP, place, COLUMN_GAP, "");
}

static void put_heading(const struct listing *listing, const struct listing_row *first)
{
    const struct page *page = listing->page;
    double share = 0;
    for (size_t i = 0; i < listing->table->rows.count; i++) {
        const struct listing_row *row = listing->table->rows.items[i];
        if (row->kernel == first->kernel &&
            block_cubin(listing, row) == block_cubin(listing, first))
            share += row->share;
    }
    AUTO_BUFFER struct buffer line = {0};
    terminal_set_style(page->terminal, &line, STYLE_BOLD);
    /* A sum of shares can fall a hair short of all. */
    buffer_printf(&line, "%*s%*s%s", (int)share_width(0), amount_share((float)share).text,
                  COLUMN_GAP, "",
                  first->kernel ? short_names_get(&listing->names, first->kernel) : "[unnamed]");
    terminal_set_style(page->terminal, &line, STYLE_PLAIN);
    fputc('\n', page->stream);
    page_put_line(page, &line);
}

/* Says where the next lines are from, if that has changed, or that some lines are left out. */
static void put_seam(const struct listing *listing, const struct listing_row *previous,
                     const struct listing_row *row, size_t width)
{
    const struct page *page = listing->page;
    bool is_new_file = !previous || previous->file != row->file;
    if (listing->table->schema->form != FORM_LINES ||
        (!is_new_file && (!is_line(row) || previous->line + 1 == row->line)))
        return;
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer file = {0};
    if (is_new_file)
        page_append_text(page, &file, STYLE_PLAIN, row->file ? row->file : "[no line information]");
    terminal_cut_start(page->terminal, &file, width);
    append_columns(listing, &line, "", "", "", is_new_file ? "" : ":");
    terminal_append(page->terminal, &line, row->file ? STYLE_LOCATION : STYLE_DIM,
                    buffer_text(&file));
    page_put_line(page, &line);
}

static size_t indent_of(const char *source)
{
    size_t indent = 0;
    for (; *source == ' ' || *source == '\t'; source++)
        indent += *source == '\t' ? TAB_WIDTH : 1;
    return indent;
}

/* What all lines of a block have. */
static size_t common_indent(const struct listing *listing, const struct item *first)
{
    size_t least = SIZE_MAX;
    const struct item *end = listing->items.items + listing->items.count;
    for (const struct item *item = first; item < end && item->block == first->block; item++) {
        const char *source = item->row.source;
        if (source && source[strspn(source, " \t")])
            least = MIN_OF(least, indent_of(source));
    }
    return least;
}

static void append_source(const struct page *page, struct buffer *out, const char *source,
                          size_t indent)
{
    AUTO_FREE char *text = xstrdup(source + strspn(source, " \t"));
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    append_spaces(out, text[0] ? indent_of(source) - indent : 0);
    page_append_text(page, out, STYLE_PLAIN, text);
}

static void append_location(const struct page *page, struct buffer *out, const char *file,
                            uint32_t line)
{
    AUTO_BUFFER struct buffer location = {0};
    page_append_text(page, &location, STYLE_PLAIN, base_name(file));
    buffer_printf(&location, ":%" PRIu32, line);
    terminal_cut_start(page->terminal, &location, page->options->full ? SIZE_MAX : LOCATION_WIDTH);
    terminal_append(page->terminal, out, STYLE_LOCATION, buffer_text(&location));
}

/* The innermost line, if it is not the row's own. */
static void append_inlined(const struct page *page, struct buffer *out,
                           const struct listing_row *row)
{
    if (!row->stack)
        return;
    struct stack_frame frame = path_frame(page->run->definitions, row->stack);
    if (frame.file && (frame.file != row->file || frame.line != row->line)) {
        buffer_append_text(out, page_arrow(page, false));
        append_location(page, out, frame.file, frame.line);
    }
}

static void append_code(const struct listing *listing, struct buffer *out,
                        const struct listing_row *row, size_t indent)
{
    const struct page *page = listing->page;
    if (is_line(row) && row->source)
        append_source(page, out, row->source, indent);
    if (!is_line(row) && row->file)
        append_location(page, out, row->file, row->line);
    if (page->options->full)
        append_inlined(page, out, row);
    if (row->sass) {
        pad_to(out, listing->location_width ? listing->location_width + COLUMN_GAP : 0);
        page_append_text(page, out, STYLE_PLAIN, row->sass);
    }
}

static void put_row(const struct listing *listing, const struct listing_row *row, size_t indent,
                    size_t width)
{
    const struct page *page = listing->page;
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer stalls = {0};
    AUTO_BUFFER struct buffer code = {0};
    AUTO_FREE char *place = place_of(row);
    AUTO_FREE char *samples =
        xasprintf("%s%s", row->estimated ? "~" : "", amount_count(row->samples).text);
    append_stalls(listing, &stalls, row);
    append_columns(listing, &line, row->samples ? amount_share(row->share).text : "",
                   row->samples ? samples : "", buffer_text(&stalls), place);
    append_code(listing, &code, row, indent);
    terminal_cut(page->terminal, &code, width);
    terminal_append(page->terminal, &line, row->samples ? STYLE_PLAIN : STYLE_DIM,
                    buffer_text(&code));
    page_put_line(page, &line);
}

static void put_titles(const struct listing *listing)
{
    bool has_lines = listing->table->schema->form == FORM_LINES;
    AUTO_BUFFER struct buffer titles = {0};
    AUTO_BUFFER struct buffer line = {0};
    append_columns(listing, &titles, "share", "samples", "stalls", has_lines ? "line" : "offset");
    buffer_append_text(&titles, has_lines ? "source" : "instruction");
    terminal_append(listing->page->terminal, &line, STYLE_BOLD, buffer_text(&titles));
    page_put_line(listing->page, &line);
}

static void put_notes(const struct listing *listing)
{
    const struct page *page = listing->page;
    fputc('\n', page->stream);
    page_put_rest(page, listing->table->schema, listing->table->rows.count - listing->row_count);
    page_put_paragraph(page, STYLE_DIM,
                       "A stall shows at the instruction that waits; its cause is often an earlier "
                       "one. `kernpath list stalls` explains the reasons.");
}

static void fit_names(struct listing *listing)
{
    const struct page *page = listing->page;
    for (size_t i = 0; i < listing->items.count; i++)
        if (listing->items.items[i].row.kernel)
            short_names_add(&listing->names, page->terminal, listing->items.items[i].row.kernel);
    size_t used = share_width(0) + COLUMN_GAP;
    size_t width = MAX_OF(page->terminal->width, used + LEAST_WIDTH) - used;
    short_names_fit(&listing->names, page->terminal, page->options->full ? SIZE_MAX : width);
}

static size_t widest_location(const struct listing *listing)
{
    size_t widest = 0;
    for (size_t i = 0; i < listing->items.count; i++) {
        struct listing_row row = listing->items.items[i].row;
        AUTO_BUFFER struct buffer location = {0};
        row.sass = row.source = NULL;
        append_code(listing, &location, &row, 0);
        widest = MAX_OF(widest, text_width(buffer_text(&location)));
    }
    return widest;
}

void page_put_listing(struct page *page, const struct table *table)
{
    struct listing listing = {.page = page, .table = table, .has_second_reasons = true};
    source_text_init(&listing.text, page->run->definitions);
    choose_items(&listing);
    if (listing.items.count)
        qsort(listing.items.items, listing.items.count, sizeof(struct item), compare_items);
    fit_names(&listing);
    listing.location_width = widest_location(&listing);
    listing.has_second_reasons = lay_out(&listing) >= AMPLE_WIDTH;
    size_t width = lay_out(&listing), indent = 0;

    put_titles(&listing);
    for (size_t i = 0; i < listing.items.count; i++) {
        const struct item *item = &listing.items.items[i];
        bool is_first = i == 0 || item[-1].block != item->block;
        if (is_first) {
            put_heading(&listing, &item->row);
            indent = common_indent(&listing, item);
        }
        put_seam(&listing, is_first ? NULL : &item[-1].row, &item->row, width);
        put_row(&listing, &item->row, indent, width);
    }
    put_notes(&listing);

    source_text_deinit(&listing.text);
    short_names_deinit(&listing.names);
    free(listing.items.items);
}
