/* A row for each API function. A call's time includes that of the calls that it makes. */
#include "analysis/view.h"

struct row {
    const char *source, *name, *class;
    double share;
    uint64_t count, errors, total_ns, mean_ns, min_ns, max_ns;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, total_ns, COLUMN_DURATION, .title = "host time"),
    COLUMN(row, count, COLUMN_COUNT, .title = "calls"),
    COLUMN(row, errors, COLUMN_COUNT, .title = "errors", .use = SHOW_IF_SET),
    COLUMN(row, mean_ns, COLUMN_DURATION, .title = "mean", .use = SHOW_IF_ROOM),
    COLUMN(row, min_ns, COLUMN_DURATION, .title = "min", .use = SHOW_IF_FULL),
    COLUMN(row, max_ns, COLUMN_DURATION, .title = "max", .use = SHOW_IF_ROOM),
    COLUMN(row, source, COLUMN_TEXT, .title = "source", .use = SHOW_IF_VARIED),
    COLUMN(row, class, COLUMN_TEXT, .title = "class", .use = SHOW_IF_ROOM),
    COLUMN(row, name, COLUMN_TEXT, .title = "function"),
};

static bool lacks_results(const struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (run->processes.items[i].lacks_results)
            return true;
    return false;
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    AUTO_TALLY struct tally calls = {0};
    AUTO_TALLY struct tally failures = {0};
    for (size_t i = 0; i < run->totals.rows.count; i++) {
        const struct totals_row *sum = &run->totals.rows.items[i];
        if (sum->key.event_kind != TRACE_CALL)
            continue;
        struct totals_key key = {.function = sum->key.function};
        tally_add(&calls, &key, sum);
        if (sum->key.outcome == OUTCOME_FAILED)
            tally_add(&failures, &key, sum);
    }

    uint64_t no_errors = lacks_results(run) ? NONE64 : 0;
    for (size_t i = 0; i < calls.rows.count; i++) {
        const struct totals_row *sum = &calls.rows.items[i];
        const struct totals_row *failed = tally_find(&failures, &sum->key);
        const struct trace_function *function =
            definitions_get(run->definitions, TRACE_FUNCTION, sum->key.function);
        struct times times = times_of(sum);
        struct row row = {
            .source = source_name(function->source),
            .name = run_string(run, function->name),
            .class = function_class_name(function->function_class),
            .count = sum->count,
            .errors = failed ? failed->count : no_errors,
            .total_ns = times.total_ns,
            .mean_ns = times.mean_ns,
            .min_ns = times.min_ns,
            .max_ns = times.max_ns,
        };
        table_add(table, &row);
    }
    table_set_shares(table, "total_ns");
}

const struct view api_view = {
    .name = "api",
    .summary = "host time and errors by API function",
    .schema = {SCHEMA_OF(row, columns), .noun = "function", .nouns = "functions",
               .sort = "total_ns", .text_rows = 30},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
