/* Each finding as a heading, its line, and a few sentences. A brief page has no evidence. */
#include <math.h>

#include "analysis/findings/finding.h"
#include "analysis/fold.h"
#include "render/amounts.h"
#include "render/page.h"
#include "render/short_names.h"

#define INDENT "   "

static size_t inner_width(const struct page *page)
{
    return page->terminal->width - strlen(INDENT);
}

static void put_sentences(const struct page *page, const char *lead, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    buffer_append_text(&printable, lead);
    page_append_text(page, &printable, STYLE_PLAIN, text);
    page_put_indented(page, STYLE_PLAIN, strlen(INDENT), buffer_text(&printable));
}

static void put_heading(const struct page *page, const struct finding *finding, size_t number)
{
    AUTO_FREE char *heading = xasprintf("%zu. %s [%s]", number, finding->title, finding->id);
    page_put_paragraph(page, STYLE_BOLD, heading);
}

static void put_line(const struct page *page, uint32_t path)
{
    AUTO_STACK struct stack stack = {0};
    AUTO_FOLDER struct folder folder = {0};
    stack_read(&stack, page->run->definitions, path);
    if (page->options->full)
        fold_stack(&folder, &stack);
    else
        fold_to_line(&folder, &stack);
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < stack.frames.count; i++) {
        buffer_append_text(&line, i ? page_arrow(page, false) : INDENT);
        page_append_frame(page, &line, &stack.frames.items[i], inner_width(page));
    }
    if (line.size)
        page_put_line(page, &line);
}

static void put_kernel(const struct page *page, const char *kernel)
{
    AUTO_SHORT_NAMES struct short_names names = {0};
    short_names_add(&names, page->terminal, kernel);
    short_names_fit(&names, page->terminal, page->options->full ? SIZE_MAX : inner_width(page));
    fprintf(page->stream, INDENT "%s\n", short_names_get(&names, kernel));
}

static void put_gain(const struct page *page, const struct finding *finding)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "Gain: %s %s", finding->upper_bound ? "at most" : "about",
                  amount_duration(page->terminal, finding->gain_ns).text);
    if (isfinite(finding->share))
        buffer_printf(&text, ", %s of the time", amount_share(finding->share).text);
    if (finding->step_gain_ns != NONE64)
        buffer_printf(&text, ", %s a step",
                      amount_duration(page->terminal, finding->step_gain_ns).text);
    page_put_indented(page, STYLE_GOOD, strlen(INDENT), buffer_text(&text));
}

static void put_finding(const struct page *page, const struct finding *finding, size_t number)
{
    put_heading(page, finding, number);
    put_line(page, finding->stack);
    if (finding->kernel)
        put_kernel(page, finding->kernel);
    if (finding->gain_ns != NONE64)
        put_gain(page, finding);
    if (!page->options->is_brief || finding->gain_ns == NONE64 || finding->confirm)
        put_sentences(page, "", finding->evidence);
    put_sentences(page, "Fix: ", finding->advice);
    /* A command must stay on one line to be copied. */
    if (finding->confirm)
        fprintf(page->stream, INDENT "Confirm: %s\n", finding->confirm);
}

void page_put_findings(struct page *page, const struct table *table)
{
    size_t count = MIN_OF(table->rows.count, page_row_limit(page, table->schema));
    for (size_t i = 0; i < count; i++) {
        fputs(i && !page->options->is_brief ? "\n" : "", page->stream);
        put_finding(page, table->rows.items[i], i + 1);
    }
    page_put_rest(page, table->schema, table->rows.count - count);
}
