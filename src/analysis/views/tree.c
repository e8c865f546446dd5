/* A row for each call path and the kernel, copy, fill or whole graph that it issued. */
#include "analysis/counters.h"
#include "analysis/stack.h"
#include "analysis/view.h"

struct row {
    uint32_t stack;
    const char *name, *kind;
    double share;
    uint64_t count, untimed, total_ns, bytes, samples, measured;
    const struct stall_counts *stalls;
    const struct counter_sums *counters;
    bool estimated;
};

static const struct column columns[] = {
    COLUMN(row, name, COLUMN_KERNEL),       COLUMN(row, kind, COLUMN_TEXT),
    COLUMN(row, count, COLUMN_COUNT),       COLUMN(row, untimed, COLUMN_COUNT),
    COLUMN(row, total_ns, COLUMN_DURATION), COLUMN(row, share, COLUMN_SHARE),
    COLUMN(row, bytes, COLUMN_BYTES),       COLUMN(row, samples, COLUMN_COUNT),
    COLUMN(row, stalls, COLUMN_STALLS),     COLUMN(row, estimated, COLUMN_BOOL),
    COLUMN(row, measured, COLUMN_COUNT),    COLUMN(row, counters, COLUMN_COUNTERS),
    COLUMN(row, stack, COLUMN_STACK),
};

static uint32_t stack_of(struct run *run, const struct totals_key *key, bool under_regions)
{
    if (!key->path)
        return key->region;
    if (!under_regions || !key->region)
        return key->path;
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, run->definitions, key->path);
    return stack_store(&stack, run->definitions, key->region);
}

static bool by_path(struct run *run, struct totals_key *key, void *under_regions)
{
    *key = (struct totals_key){
        .path = stack_of(run, key, *(bool *)under_regions),
        .work_kind = key->work_kind,
        .name = key->name,
    };
    return true;
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    AUTO_LEDGER struct ledger paths = {0};
    run_group_work(run, by_path, &(bool){options->regions}, &paths);
    counters_group(run, by_path, &(bool){options->regions}, &paths);
    bool has_counters = counters_were_recorded(run);
    table->note = has_counters ? COUNTERS_NOTE : NULL;
    for (size_t i = 0; i < paths.samples.count; i++) {
        struct ledger_line line = ledger_line(&paths, i);
        const struct totals_row *sum = line.totals;
        struct row row = {
            .stack = sum->key.path,
            .name = run_string(run, sum->key.name),
            .kind = work_kind_name(sum->key.work_kind),
            .count = line.count,
            .untimed = sum->count - sum->timed,
            .total_ns = line.total_ns,
            .bytes = sum->key.work_kind == WORK_KERNEL ? NONE64 : sum->bytes,
            .samples = work_samples_count(line.samples),
            .stalls = run_keep_stalls(run, line.samples),
            .measured = has_counters ? counter_sums_launches(line.counters) : NONE64,
            .counters = line.counters,
            .estimated = line.samples->guesses || line.samples->estimated_ns,
        };
        table_add(table, &row);
    }
    table_set_shares(table, "total_ns");
}

const struct view tree_view = {
    .name = "tree",
    .summary = "GPU time, PC samples and counters by call path",
    .schema = {SCHEMA_OF(row, columns), .noun = "path", .nouns = "call paths", .sort = "total_ns",
               .text_rows = 40, .form = FORM_TREE},
    .detail = DETAIL_PATHS_ELSE_REGIONS,
    .fill = fill,
};
