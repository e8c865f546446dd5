/* Text and Markdown say the same things, in the same cells, and differ in how they frame them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "render/amounts.h"
#include "render/diff.h"
#include "render/page.h"
#include "render/short_names.h"

enum {
    DEFAULT_ROWS = 8,
    /* Of all the numbers, and the least of the label after them. */
    NUMBERS_WIDTH = 56,
    LEAST_LABEL_WIDTH = 24,
    MARKDOWN_LABEL_WIDTH = 80,
    /* A change of less than this fraction of the whole is not worth a line. */
    SLIGHT_FRACTION = 1000,
    /* One above this fraction of the whole change is, even if it may be noise. */
    LARGE_FRACTION = 5,
};

struct sheet {
    struct page page;
    const struct diff *diff;
    bool is_markdown;
};

static struct amount amount_change(double change)
{
    struct amount amount = {NOT_MEASURED};
    if (isfinite(change))
        snprintf(amount.text, sizeof(amount.text),
                 fabs(change) < 10 ? "%+.1f%%"
                 : change < 1e4    ? "%+.0f%%"
                                   : "%+.2g%%",
                 change * 100);
    return amount;
}

static struct amount amount_mean(double count)
{
    struct amount amount = amount_count(whole_ns(count));
    if (count < 100 && fabs(count - round(count)) >= 0.05)
        snprintf(amount.text, sizeof(amount.text), "%.1f", count);
    return amount;
}

static char *headline(const struct sheet *sheet)
{
    static const char *const metrics[] = {"a step", "GPU time", "wall time"};
    const struct diff *diff = sheet->diff;
    struct buffer text = {0};
    if (diff->verdict == VERDICT_UNKNOWN)
        return xasprintf("not comparable: %s was not measured on both sides",
                         metrics[diff->metric]);
    buffer_printf(&text, "%s: %s went from %s to %s, %s",
                  diff->is_comparable ? verdict_name(diff->verdict) : "not comparable",
                  metrics[diff->metric],
                  amount_duration(sheet->page.terminal, diff->ns[SIDE_BASE]).text,
                  amount_duration(sheet->page.terminal, diff->ns[SIDE_NEW]).text,
                  amount_change(diff->change.value).text);
    if (!isnan(diff->change.low))
        buffer_printf(&text, " (95%%: %s to %s)", amount_change(diff->change.low).text,
                      amount_change(diff->change.high).text);
    return buffer_release(&text);
}

/* `same` would mislead if the interval reached beyond this. */
#define NOTABLE_SLOWDOWN 0.05

static char *basis(const struct diff *diff)
{
    struct buffer text = {0};
    if (diff->verdict == VERDICT_SAME && diff->change.high > NOTABLE_SLOWDOWN)
        buffer_printf(&text, "The noise could hide a change of %s. ",
                      amount_change(diff->change.high).text);
    if (diff->metric == METRIC_STEP)
        buffer_printf(&text, "Means of %s and %s steps a run, after warm-up. ",
                      amount_mean(diff->steps[SIDE_BASE]).text,
                      amount_mean(diff->steps[SIDE_NEW]).text);
    if (!diff_has_single_runs(diff))
        buffer_printf(&text, "The interval is from the spread of %zu base and %zu new runs.",
                      diff->runs[SIDE_BASE], diff->runs[SIDE_NEW]);
    else if (isnan(diff->change.low))
        buffer_append_text(&text, "One run on each side gives no interval for this: record "
                                  "several, and give them to `--base` and `--new`.");
    else
        buffer_append_text(&text, "The interval holds only the noise within each run. To see that "
                                  "between runs, give several to `--base` and `--new`.");
    return buffer_release(&text);
}

static void put_sentence(const struct sheet *sheet, enum style style, const char *text)
{
    if (!sheet->is_markdown)
        page_put_paragraph(&sheet->page, style, text);
    else
        fprintf(sheet->page.stream, style == STYLE_DIM ? "%s\n\n" : "**%s**\n\n", text);
}

static void put_head(const struct sheet *sheet)
{
    const struct diff *diff = sheet->diff;
    bool is_bad = !diff->is_comparable || diff->verdict == VERDICT_SLOWER;
    AUTO_FREE char *first = headline(sheet);
    put_sentence(sheet, is_bad ? STYLE_BAD : STYLE_GOOD, first);
    if (diff->gate != GATE_NONE) {
        AUTO_FREE char *gate =
            xasprintf("gate %s: the limit is +%g%%", gate_name(diff->gate), diff->limit * 100);
        put_sentence(sheet, diff->gate == GATE_PASSED ? STYLE_GOOD : STYLE_BAD, gate);
    }
    if (diff->verdict != VERDICT_UNKNOWN) {
        AUTO_FREE char *text = basis(diff);
        put_sentence(sheet, STYLE_DIM, text);
    }
}

/* In a code span nothing is markup, a link or a mention. Only these two could end it or its cell.
 */
static void put_code(FILE *stream, const char *printable)
{
    fputs("` ", stream);
    for (const char *at = printable; *at; at++)
        fprintf(stream, *at == '`' || *at == '|' ? "\\x%02x" : "%c", *at);
    fputs(" `", stream);
}

static void append_label(const struct sheet *sheet, struct buffer *out, const struct diff_row *row,
                         const struct short_names *names, size_t width)
{
    if (row->name) {
        buffer_append_text(out, short_names_get(names, row->name));
        return;
    }
    struct stack_frame frame = path_frame(sheet->page.run->definitions, row->stack);
    page_append_frame(&sheet->page, out, &frame, width);
}

static void put_cells(const struct sheet *sheet, const char *const cells[5], const char *label)
{
    bool is_markdown = sheet->is_markdown;
    static const size_t widths[] = {9, 8, 8, 8, 13};
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(widths); i++) {
        append_spaces(&line, is_markdown ? 0 : widths[i] - MIN_OF(widths[i], text_width(cells[i])));
        buffer_printf(&line, is_markdown ? "| %s " : "%s  ", cells[i]);
    }
    fprintf(sheet->page.stream, is_markdown ? "%s| %s" : "%s%s\n", buffer_text(&line), label);
}

static void put_row(const struct sheet *sheet, const struct diff_row *row,
                    const struct short_names *names, size_t width)
{
    const struct terminal *terminal = sheet->page.terminal;
    bool is_paired = row->base_count > 0 && row->new_count > 0;
    AUTO_FREE char *change =
        xasprintf("%s%s", amount_change(row->change).text, row->has_changed ? "" : "?");
    struct amount base = amount_duration(terminal, row->base_ns);
    struct amount new = amount_duration(terminal, row->new_ns);
    struct amount from = amount_mean(row->base_count), to = amount_mean(row->new_count);
    AUTO_FREE char *difference = xasprintf("%c%s", row->new_ns < row->base_ns ? '-' : '+',
                                           amount_duration(terminal, row->difference_ns).text);
    AUTO_FREE char *count = strcmp(from.text, to.text) == 0
                                ? xstrdup(to.text)
                                : xasprintf("%s to %s", from.text, to.text);
    const char *const cells[] = {difference, is_paired ? change : row->verdict, base.text, new.text,
                                 count};

    AUTO_BUFFER struct buffer label = {0};
    append_label(sheet, &label, row, names, width);
    if (row->base_name) {
        buffer_append_text(&label, sheet->is_markdown ? ", " : "\n");
        append_spaces(&label, sheet->is_markdown ? 0 : NUMBERS_WIDTH);
        buffer_append_text(&label, "was ");
        buffer_append_text(&label, short_names_get(names, row->base_name));
    }
    put_cells(sheet, cells, sheet->is_markdown ? "" : buffer_text(&label));
    if (sheet->is_markdown) {
        put_code(sheet->page.stream, buffer_text(&label));
        fputs(" |\n", sheet->page.stream);
    }
}

static bool is_shown(const struct sheet *sheet, const struct diff_row *row)
{
    const struct diff *diff = sheet->diff;
    uint64_t base = diff->ns[SIDE_BASE], new = diff->ns[SIDE_NEW];
    bool explains = diff->verdict != VERDICT_SAME &&
                    row->difference_ns > (MAX_OF(base, new) - MIN_OF(base, new)) / LARGE_FRACTION;
    return sheet->page.options->full || explains ||
           (row->has_changed && row->difference_ns >= base / SLIGHT_FRACTION);
}

static void put_titles(const struct sheet *sheet, const struct schema *schema)
{
    const char *const titles[] = {sheet->diff->scale == PER_STEP ? "a step" : "a run", "change",
                                  "base", "new", "count"};
    fputs(sheet->is_markdown ? "" : "\n", sheet->page.stream);
    put_cells(sheet, titles, schema->noun);
    if (sheet->is_markdown)
        fputs(" |\n| ---: | ---: | ---: | ---: | ---: | :--- |\n", sheet->page.stream);
}

static void put_table(const struct sheet *sheet, const struct table *table)
{
    const struct page *page = &sheet->page;
    size_t limit = page->options->top ? page->options->top : DEFAULT_ROWS, wanted = 0;
    size_t room = page->terminal->width - MIN_OF(page->terminal->width, NUMBERS_WIDTH);
    size_t width = page->options->full ? SIZE_MAX : MAX_OF(room, LEAST_LABEL_WIDTH);
    ARRAY(const struct diff_row *) rows = {0};
    AUTO_SHORT_NAMES struct short_names names = {0};
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct diff_row *row = table->rows.items[i];
        if (!is_shown(sheet, row) || ++wanted > limit)
            continue;
        ARRAY_PUSH(&rows, row);
        if (row->name)
            short_names_add(&names, page->terminal, row->name);
        if (row->base_name)
            short_names_add(&names, page->terminal, row->base_name);
    }
    if (!rows.count)
        return;
    short_names_fit(&names, page->terminal, width - strlen("was "));
    put_titles(sheet, table->schema);
    for (size_t i = 0; i < rows.count; i++)
        put_row(sheet, rows.items[i], &names, width);
    fputs(sheet->is_markdown ? "\n" : "", page->stream);
    page_put_rest(page, table->schema, wanted - rows.count);
    fputs(sheet->is_markdown && wanted > rows.count ? "\n" : "", page->stream);
    free(rows.items);
}

static void put_tables(const struct sheet *sheet)
{
    const struct table *table = sheet->diff->table;
    put_table(sheet, table);
    for (size_t i = 0; i < table->parts.count; i++)
        put_table(sheet, table->parts.items[i]);
}

void render_diff_text(FILE *stream, const struct diff *diff, const struct text_options *options)
{
    struct sheet sheet = {
        {.stream = stream, .run = diff->shared, .options = options, .terminal = &options->terminal},
        diff,
        false};
    put_head(&sheet);
    put_tables(&sheet);
}

/* A pull request has no stderr, so the warnings go in too. They quote names from the traces. */
static void put_warnings(const struct sheet *sheet)
{
    const struct warnings *warnings = &sheet->diff->shared->warnings;
    for (size_t i = 0; i < warnings->list.count; i++) {
        AUTO_BUFFER struct buffer text = {0};
        page_append_text(&sheet->page, &text, STYLE_PLAIN, warnings->list.items[i].message);
        fputs("- ", sheet->page.stream);
        for (const char *at = buffer_text(&text); *at; at++)
            fprintf(sheet->page.stream, strchr("\\`*_[]<>|&#~!@$", *at) ? "&#%d;" : "%c", *at);
        fputs(i + 1 < warnings->list.count ? "\n" : "\n\n", sheet->page.stream);
    }
}

void render_diff_markdown(FILE *stream, const struct diff *diff, const struct text_options *options)
{
    struct terminal plain = {.width = NUMBERS_WIDTH + MARKDOWN_LABEL_WIDTH, .unicode = true};
    struct sheet sheet = {
        {.stream = stream, .run = diff->shared, .options = options, .terminal = &plain},
        diff,
        true};
    put_head(&sheet);
    put_warnings(&sheet);
    put_tables(&sheet);
}
