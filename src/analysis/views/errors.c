/* A row for each function, result and call path of the calls that failed. */
#include "analysis/view.h"

struct row {
    const char *source, *name, *result;
    uint64_t count;
    uint32_t stack;
};

static const struct column columns[] = {
    COLUMN(row, count, COLUMN_COUNT, .title = "calls"),
    COLUMN(row, source, COLUMN_TEXT, .title = "source", .use = SHOW_IF_FULL),
    COLUMN(row, name, COLUMN_TEXT, .title = "function", .is_whole = true),
    COLUMN(row, result, COLUMN_TEXT, .title = "result", .is_whole = true),
    COLUMN(row, stack, COLUMN_STACK, .title = "called from"),
};

static void warn_of_missing_calls(struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (!run->processes.items[i].has_all_calls)
            warnings_add(&run->warnings, "work-calls-only", false,
                         "only calls that launch, copy, allocate, free, compile, signal or wait "
                         "were recorded, and no launch that the CUDA runtime refused itself. "
                         "Record with --api=all to see the failures of every call.");
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    warn_of_missing_calls(run);
    AUTO_TALLY struct tally failures = {0};
    AUTO_FOLDER struct folder folder = {0};
    for (size_t i = 0; i < run->totals.rows.count; i++) {
        const struct totals_row *sum = &run->totals.rows.items[i];
        if (sum->key.event_kind != TRACE_CALL || sum->key.outcome != OUTCOME_FAILED)
            continue;
        struct totals_key key = {.function = sum->key.function,
                                 .result = sum->key.result,
                                 .path = view_row_path(options, run, &folder, sum->key.path)};
        tally_add(&failures, &key, sum);
    }

    for (size_t i = 0; i < failures.rows.count; i++) {
        const struct totals_row *sum = &failures.rows.items[i];
        const struct trace_function *function =
            definitions_get(run->definitions, TRACE_FUNCTION, sum->key.function);
        struct row row = {
            .source = source_name(function->source),
            .name = run_string(run, function->name),
            .result = run_string(run, sum->key.result),
            .count = sum->count,
            .stack = sum->key.path,
        };
        table_add(table, &row);
    }
}

const struct view errors_view = {
    .name = "errors",
    .summary = "failed API calls by call path",
    .schema = {SCHEMA_OF(row, columns), .noun = "failure", .nouns = "failures", .sort = "count",
               .text_rows = 30},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
