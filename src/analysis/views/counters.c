/* A row for each kernel name, with its hardware counters. */
#include "analysis/counters.h"

#include <inttypes.h>

#include "analysis/view.h"
#include "base/escape.h"

struct row {
    const char *name;
    uint64_t count, total_ns, measured, measured_ns;
    const struct counter_sums *counters;
    const char *measured_by_counter;
};

static const struct column columns[] = {
    COLUMN(row, name, COLUMN_KERNEL),
    COLUMN(row, count, COLUMN_COUNT),
    COLUMN(row, total_ns, COLUMN_DURATION),
    COLUMN(row, measured, COLUMN_COUNT),
    COLUMN(row, measured_ns, COLUMN_DURATION),
    COLUMN(row, counters, COLUMN_COUNTERS),
    COLUMN(row, measured_by_counter, COLUMN_JSON),
};

/* The counters that are of more or fewer launches than the row says, or NULL. */
static const char *list_exceptions(struct run *run, const struct counter_sums *sums)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; sums && i < sums->list.count; i++) {
        const struct counter_sum *sum = &sums->list.items[i];
        if (sum->launches == counter_sums_launches(sums))
            continue;
        buffer_append_text(&text, text.size ? ", " : "{");
        escape_json(&text, sum->name);
        buffer_printf(&text, ": %" PRIu64, sum->launches);
    }
    if (!text.size)
        return NULL;
    buffer_append_byte(&text, '}');
    return run_keep_text(run, buffer_text(&text));
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    AUTO_LEDGER struct ledger kernels = {0};
    run_group_work(run, run_by_kernel, NULL, &kernels);
    counters_group(run, run_by_kernel, NULL, &kernels);
    for (size_t i = 0; i < kernels.samples.count; i++) {
        struct ledger_line line = ledger_line(&kernels, i);
        struct row row = {
            .name = run_string(run, line.totals->key.name),
            .count = line.count,
            .total_ns = line.total_ns,
            .measured = counter_sums_launches(line.counters),
            .measured_ns = line.counters ? counter_sums_time(line.counters) : NONE64,
            .counters = line.counters,
            .measured_by_counter = list_exceptions(run, line.counters),
        };
        table_add(table, &row);
    }
    table->note = counters_were_recorded(run)
                      ? COUNTERS_NOTE
                      : "This run has no counters: record one with -e, as in -e memory.";
}

const struct view counters_view = {
    .name = "counters",
    .summary = "hardware counters by kernel",
    .schema = {SCHEMA_OF(row, columns), .noun = "kernel", .nouns = "kernels", .sort = "total_ns",
               .text_rows = 10, .form = FORM_COUNTERS},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
