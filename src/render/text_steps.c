/* The summary's step, as one line. */
#include <inttypes.h>

#include "analysis/usual_step.h"
#include "render/amounts.h"
#include "render/page.h"

/* A mean that is off the median by this part of it is shown too. */
#define NOTABLE_DIVISOR 4

static void append_owner(struct buffer *out, const struct run *run, const struct step_row *row)
{
    size_t working = 0;
    for (size_t i = 0; i < run->processes.count; i++)
        working += run->processes.items[i].all.work > 0;
    if (working > 1 && row->rank != NONE32)
        buffer_printf(out, " in rank %" PRIu32, row->rank);
    else if (working > 1)
        buffer_printf(out, " in pid %" PRIu32, row->pid);
}

static void put_step(const struct page *page, const struct step_row *row)
{
    const struct terminal *terminal = page->terminal;
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "step %s (median of %s", amount_duration(terminal, row->median_ns).text,
                  amount_count(row->count).text);
    append_owner(&line, page->run, row);
    uint64_t distance = MAX_OF(row->mean_ns, row->median_ns) - MIN_OF(row->mean_ns, row->median_ns);
    if (distance > row->median_ns / NOTABLE_DIVISOR)
        buffer_printf(&line, "; mean %s", amount_duration(terminal, row->mean_ns).text);
    buffer_printf(&line, "): GPU busy %s, idle %s", amount_duration(terminal, row->busy_ns).text,
                  amount_duration(terminal, row->idle_ns).text);
    page_put_paragraph(page, STYLE_BOLD, buffer_text(&line));
}

void page_put_steps(struct page *page, const struct table *table)
{
    for (size_t i = 0; i < table->rows.count; i++)
        put_step(page, table->rows.items[i]);
}
