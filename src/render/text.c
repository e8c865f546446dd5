#include "render/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/recorded.h"
#include "render/amounts.h"
#include "render/page.h"

static void append_counted(struct buffer *out, uint64_t count, const char *one, const char *many)
{
    buffer_printf(out, "%s %s", amount_count(count).text, count == 1 ? one : many);
}

static void append_reasons(const struct page *page, struct buffer *out)
{
    const struct warnings *warnings = &page->run->warnings;
    CLEANUP(intern_deinit) struct intern ids = {0};
    for (size_t i = 0; i < warnings->list.count; i++) {
        const struct warning *warning = &warnings->list.items[i];
        bool is_new = false;
        if (warning->incomplete)
            intern_add(&ids, warning->id, strlen(warning->id), &is_new);
        if (!is_new)
            continue;
        buffer_append_text(out, ids.count == 1 ? " (" : ", ");
        page_append_text(page, out, STYLE_PLAIN, warning->id);
    }
    buffer_append_text(out, ids.count ? ")" : "");
}

static void append_overhead(const struct run *run, struct buffer *out)
{
    struct run_overhead overhead = recorded_overhead(run);
    if (isnan(overhead.share))
        return;
    buffer_append_text(out, ", overhead ");
    if (overhead.bound)
        buffer_printf(out, "%s ", overhead.bound);
    double percent = 100 * overhead.share;
    buffer_printf(out, "~%.*f%%", percent < 1, percent);
}

char *text_headline(const struct page *page, const struct health *health)
{
    struct buffer line = {0};
    const char *verdict = !health->complete ? "incomplete" : health->empty ? "empty" : "complete";
    terminal_append(page->terminal, &line,
                    health->complete && !health->empty ? STYLE_GOOD : STYLE_BAD, verdict);
    buffer_append_text(&line, ": ");
    append_counted(&line, health->launches, "launch, ", "launches, ");
    append_counted(&line, health->kernels, "kernel, ", "kernels, ");
    append_counted(&line, health->dropped, "dropped, ", "dropped, ");
    append_counted(&line, page->run->processes.count, "process", "processes");
    append_reasons(page, &line);
    append_overhead(page->run, &line);
    return buffer_release(&line);
}

static void put_headline(const struct page *page, const struct health *health)
{
    AUTO_FREE char *line = text_headline(page, health);
    page_put_paragraph(page, STYLE_PLAIN, line);
}

static void put_coverage(const struct page *page)
{
    struct coverage coverage = recorded_coverage(page->run);
    if (!coverage.capture)
        return;
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_text(&line, "recorded only in ");
    append_counted(&line, coverage.windows, "window", "windows");
    AUTO_FREE char *cause = coverage_cause(&coverage);
    buffer_printf(&line, ", %s in all (",
                  amount_duration(page->terminal, coverage.recorded_ns).text);
    page_append_text(page, &line, STYLE_PLAIN, cause);
    buffer_append_text(&line, ")");
    page_put_paragraph(page, STYLE_PLAIN, buffer_text(&line));
}

static void put_found_trace(const struct page *page, const char *trace)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_text(&line, "the newest trace here: ");
    page_append_text(page, &line, STYLE_PLAIN, trace);
    page_put_paragraph(page, STYLE_DIM, buffer_text(&line));
}

static void put_filter(const struct page *page)
{
    const struct filter *filter = &page->run->filter;
    AUTO_BUFFER struct buffer text = {0};
    if (filter->rank != NONE32)
        buffer_printf(&text, ", rank %" PRIu32, filter->rank);
    if (filter->device != NONE32)
        buffer_printf(&text, ", device %" PRIu32, filter->device);
    if (filter->kernel)
        buffer_printf(&text, ", kernels that match '%s'", filter->kernel);
    if (filter->region)
        buffer_printf(&text, ", inside region '%s'", filter->region);
    if (filter->from)
        buffer_printf(&text, ", from %s", amount_duration(page->terminal, filter->from).text);
    if (filter->to != NONE64)
        buffer_printf(&text, ", before %s", amount_duration(page->terminal, filter->to).text);
    if (!text.size)
        return;

    AUTO_BUFFER struct buffer line = {0};
    buffer_append_text(&line, "below, only:");
    page_append_text(page, &line, STYLE_PLAIN, buffer_text(&text) + 1);
    page_put_paragraph(page, STYLE_PLAIN, buffer_text(&line));
}

static void (*const painters[FORM_COUNT])(struct page *page, const struct table *table) = {
    [FORM_TABLE] = page_put_table,          [FORM_TREE] = page_put_tree,
    [FORM_COUNTERS] = page_put_counters,    [FORM_LINES] = page_put_listing,
    [FORM_INSTRUCTIONS] = page_put_listing, [FORM_FINDINGS] = page_put_findings,
    [FORM_STEPS] = page_put_steps,
};

static void put_rows(struct page *page, const struct table *table)
{
    if (!table->rows.count || (table->schema->is_detail && page->options->is_brief))
        return;
    fputc('\n', page->stream);
    painters[table->schema->form](page, table);
}

static void put_parts(struct page *page, const struct table *table, bool leading)
{
    for (size_t i = 0; i < table->parts.count; i++)
        if (table->parts.items[i]->schema->leads == leading)
            put_rows(page, table->parts.items[i]);
}

static bool has_estimates(const struct table *table)
{
    const struct column *estimated = schema_column(table->schema, "estimated");
    for (size_t i = 0; estimated && i < table->rows.count; i++)
        if (cell_number(estimated, table->rows.items[i]))
            return true;
    for (size_t i = 0; i < table->parts.count; i++)
        if (table->parts.items[i]->schema->form == FORM_TABLE &&
            has_estimates(table->parts.items[i]))
            return true;
    return false;
}

static void put_estimates(const struct page *page)
{
    bool is_light = false;
    for (size_t i = 0; i < page->run->processes.count; i++) {
        const struct run_process *process = &page->run->processes.items[i];
        is_light |= process->is_light && process->all.samples;
    }
    page_put_paragraph(page, STYLE_DIM,
                       is_light ? "GPU times are estimated from PC samples, and tend to be low. A "
                                  "kernel's samples are split over its launches by their number."
                                : "Samples are estimated: a kernel's are split over its launches "
                                  "by GPU time.");
}

void render_text(FILE *stream, const struct report *report, const struct text_options *options)
{
    struct page page = {
        .stream = stream,
        .run = report->run,
        .options = options,
        .terminal = &options->terminal,
    };
    const struct table *table = report->table;
    put_headline(&page, &report->health);
    put_coverage(&page);
    if (report->found_trace)
        put_found_trace(&page, report->found_trace);
    put_filter(&page);
    put_parts(&page, table, true);
    if (!table->rows.count && !report->health.empty)
        fprintf(stream, "\nno %s\n", table->schema->nouns);
    put_rows(&page, table);
    put_parts(&page, table, false);
    if (table->note) {
        fputc('\n', stream);
        page_put_paragraph(&page, STYLE_DIM, table->note);
    }
    if (has_estimates(table) && table->schema->estimates)
        page_put_paragraph(&page, STYLE_DIM, table->schema->estimates);
    else if (has_estimates(table))
        put_estimates(&page);
    if (page.has_unmeasured)
        page_put_paragraph(&page, STYLE_DIM, "A time of " NOT_MEASURED " was not measured.");
}
