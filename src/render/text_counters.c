/* Counters have long names and come by the dozen, so each kernel gets a list of its own. */
#include <math.h>
#include <string.h>

#include "analysis/counter_sums.h"
#include "render/amounts.h"
#include "render/page.h"
#include "render/short_names.h"

enum {
    VALUE_WIDTH = 19,
    AVERAGE_WIDTH = 13,
};

static bool has_unit(const struct counter_sum *sum, const char *unit)
{
    return sum->unit && strcmp(sum->unit, unit) == 0;
}

static struct amount amount_in_unit(const struct page *page, const struct counter_sum *sum,
                                    double value)
{
    if (!(value >= 0 && value < (double)INT64_MAX))
        return amount_real(value);
    uint64_t whole = (uint64_t)llround(value);
    if (has_unit(sum, "percent"))
        return amount_share(value / 100);
    if (has_unit(sum, "nanosecond"))
        return amount_duration(page->terminal, whole);
    if (has_unit(sum, "byte"))
        return amount_bytes(whole);
    if (has_unit(sum, "byte/second"))
        return amount_rate(whole);
    return sum->adds_up && value == (double)whole ? amount_count(whole) : amount_real(value);
}

struct amount page_counter_value(const struct page *page, const struct counter_sum *sum)
{
    return amount_in_unit(page, sum, counter_sum_value(sum));
}

/* A name is never cut: its end says what it is. */
static void put_counter(const struct page *page, const struct counter_sum *sum, uint64_t measured)
{
    AUTO_BUFFER struct buffer line = {0};
    double average = sum->sum / (double)sum->launches;
    struct amount each = amount_in_unit(page, sum, average);
    if (strlen(each.text) > AVERAGE_WIDTH)
        each = amount_real(average);
    append_right(&line, page_counter_value(page, sum).text, VALUE_WIDTH);
    append_right(&line, sum->adds_up ? each.text : "", AVERAGE_WIDTH);
    page_append_text(page, &line, STYLE_PLAIN, sum->name);
    if (sum->launches != measured)
        buffer_printf(&line, " (%s measured)", amount_count(sum->launches).text);
    page_put_line(page, &line);
}

static void put_kernel(const struct page *page, const struct table *table, const void *row,
                       const char *name)
{
    const struct counter_sums *sums = cell_counters(schema_column(table->schema, "counters"), row);
    uint64_t count = cell_number(schema_column(table->schema, "count"), row);
    uint64_t measured = counter_sums_launches(sums);
    AUTO_BUFFER struct buffer line = {0};
    terminal_append(page->terminal, &line, STYLE_BOLD, name);
    page_put_line(page, &line);

    AUTO_FREE char *launches =
        xasprintf("%s of %s", amount_count(measured).text, amount_count(count).text);
    AUTO_BUFFER struct buffer titles = {0};
    if (sums) {
        append_right(&titles, "value", VALUE_WIDTH);
        append_right(&titles, "per launch", AVERAGE_WIDTH);
    }
    buffer_printf(&titles, "%s launches measured", launches);
    terminal_append(page->terminal, &line, STYLE_DIM, buffer_text(&titles));
    page_put_line(page, &line);
    for (size_t i = 0; sums && i < sums->list.count; i++)
        put_counter(page, &sums->list.items[i], measured);
}

void page_put_counters(struct page *page, const struct table *table)
{
    const struct column *name = schema_column(table->schema, "name");
    size_t count = MIN_OF(table->rows.count, page_row_limit(page, table->schema));
    struct short_names names = {0};
    for (size_t i = 0; i < count; i++)
        short_names_add(&names, page->terminal, cell_text(name, table->rows.items[i]));
    short_names_fit(&names, page->terminal, page->options->full ? SIZE_MAX : page->terminal->width);
    for (size_t i = 0; i < count; i++) {
        const void *row = table->rows.items[i];
        fputs(i ? "\n" : "", page->stream);
        put_kernel(page, table, row, short_names_get(&names, cell_text(name, row)));
    }
    page_put_rest(page, table->schema, table->rows.count - count);
    short_names_deinit(&names);
}
