/* A row for each call path and the kernel, copy, fill or whole graph that it issued. */
#include "analysis/stack.h"
#include "analysis/view.h"

struct row {
    uint32_t stack;
    const char *name, *kind;
    double share;
    uint64_t count, untimed, total_ns, bytes;
};

static const struct column columns[] = {
    COLUMN(row, name, COLUMN_KERNEL),       COLUMN(row, kind, COLUMN_TEXT),
    COLUMN(row, count, COLUMN_COUNT),       COLUMN(row, untimed, COLUMN_COUNT),
    COLUMN(row, total_ns, COLUMN_DURATION), COLUMN(row, share, COLUMN_SHARE),
    COLUMN(row, bytes, COLUMN_BYTES),       COLUMN(row, stack, COLUMN_STACK),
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

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    AUTO_TALLY struct tally paths = {0};
    for (size_t i = 0; i < run->totals.rows.count; i++) {
        const struct totals_row *sum = &run->totals.rows.items[i];
        if (sum->key.event_kind != TRACE_WORK)
            continue;
        struct totals_key key = {
            .path = stack_of(run, &sum->key, options->regions),
            .work_kind = sum->key.work_kind,
            .name = sum->key.name,
        };
        tally_add(&paths, &key, sum);
    }

    for (size_t i = 0; i < paths.rows.count; i++) {
        const struct totals_row *sum = &paths.rows.items[i];
        struct row row = {
            .stack = sum->key.path,
            .name = run_string(run, sum->key.name),
            .kind = work_kind_name(sum->key.work_kind),
            .count = sum->count,
            .untimed = sum->count - sum->timed,
            .total_ns = times_of(sum).total_ns,
            .bytes = sum->key.work_kind == WORK_KERNEL ? NONE64 : sum->bytes,
        };
        table_add(table, &row);
    }
    table_set_shares(table, "total_ns");
}

const struct view tree_view = {
    .name = "tree",
    .summary = "GPU time by call path",
    .schema = {SCHEMA_OF(row, columns), .noun = "path", .nouns = "call paths", .sort = "total_ns",
               .text_rows = 40, .is_tree = true},
    .detail = DETAIL_PATHS_ELSE_REGIONS,
    .fill = fill,
};
