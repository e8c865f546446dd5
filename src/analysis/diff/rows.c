/* Sums the runs' costs by kernel, copy, cause and line, and judges each sum. */
#include "analysis/diff/diff.h"

#include <math.h>
#include <stdlib.h>

#define FIGURES                                                                                    \
    COLUMN(diff_row, verdict, COLUMN_TEXT), COLUMN(diff_row, base_ns, COLUMN_DURATION),            \
        COLUMN(diff_row, new_ns, COLUMN_DURATION),                                                 \
        COLUMN(diff_row, difference_ns, COLUMN_DURATION),                                          \
        COLUMN(diff_row, base_count, COLUMN_REAL), COLUMN(diff_row, new_count, COLUMN_REAL),       \
        COLUMN(diff_row, change, COLUMN_REAL), COLUMN(diff_row, low, COLUMN_REAL),                 \
        COLUMN(diff_row, high, COLUMN_REAL)

static const struct column named_columns[] = {
    COLUMN(diff_row, name, COLUMN_KERNEL),
    COLUMN(diff_row, base_name, COLUMN_KERNEL),
    FIGURES,
};

static const struct column line_columns[] = {
    COLUMN(diff_row, stack, COLUMN_STACK),
    COLUMN(diff_row, base_stack, COLUMN_STACK),
    FIGURES,
};

/* After those of enum cost_kind. */
enum {
    GROUP_OF_LINES = COST_IDLE + 1,
    GROUP_COUNT,
};

static const struct schema schemas[GROUP_COUNT] = {
    [COST_KERNEL] = {SCHEMA_OF(diff_row, named_columns), .noun = "kernel", .nouns = "kernels",
                     .sort = "difference_ns"},
    [COST_COPY] = {SCHEMA_OF(diff_row, named_columns), .noun = "copy", .nouns = "copies",
                   .sort = "difference_ns", .key = "copies"},
    [COST_IDLE] = {SCHEMA_OF(diff_row, named_columns), .noun = "idle time", .nouns = "causes",
                   .sort = "difference_ns", .key = "idle"},
    [GROUP_OF_LINES] = {SCHEMA_OF(diff_row, line_columns), .noun = "line", .nouns = "lines",
                        .sort = "difference_ns", .key = "by_line"},
};

struct sum {
    uint32_t group;
    /* Its name, or its line, on each side. */
    uint32_t labels[SIDE_COUNT];
    /* Over all of a side's runs. */
    double counts[SIDE_COUNT];
    /* One for each base run, and then for each new one. */
    struct series *runs;
};

struct sums {
    const struct diff *diff;
    ARRAY(struct sum) list;
    struct map indexes;
};

struct entry {
    uint32_t group, pair, label;
};

static void add_cost(struct sums *sums, struct entry entry, enum side side, size_t run,
                     const struct cost *cost)
{
    const struct diff *diff = sums->diff;
    uint64_t key = (uint64_t)entry.group << 32 | entry.pair, index = map_get(&sums->indexes, key);
    if (!index)
        map_put(&sums->indexes, key, index = sums->list.count + 1);
    ARRAY_EXTEND(&sums->list, index);
    struct sum *sum = &sums->list.items[index - 1];
    if (!sum->runs)
        sum->runs = xcalloc(diff->runs[SIDE_BASE] + diff->runs[SIDE_NEW], sizeof(struct series));
    sum->group = entry.group;
    sum->labels[side] = entry.label;
    sum->counts[side] += cost->count[diff->scale];
    series_add(&sum->runs[side == SIDE_NEW ? diff->runs[SIDE_BASE] + run : run],
               &cost->ns[diff->scale], 1);
}

static void add_run(struct sums *sums, const struct pairing *pairing, enum side side, size_t run,
                    const struct profile *profile)
{
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct cost *cost = &profile->costs.items[i];
        struct cost_key key = cost->key;
        if (cost->count[sums->diff->scale] <= 0)
            continue;
        struct entry named = {key.kind, pairing_name(pairing, side, key.name), key.name};
        struct entry line = {GROUP_OF_LINES, pairing_line(pairing, side, key.line), key.line};
        add_cost(sums, named, side, run, cost);
        if (key.kind != COST_IDLE && key.line)
            add_cost(sums, line, side, run, cost);
    }
}

static struct diff_row judge(const struct diff *diff, const struct sum *sum)
{
    size_t base_runs = diff->runs[SIDE_BASE], new_runs = diff->runs[SIDE_NEW];
    struct change change = series_compare(sum->runs, base_runs, sum->runs + base_runs, new_runs);
    enum verdict verdict = sum->counts[SIDE_BASE] <= 0  ? VERDICT_ADDED
                           : sum->counts[SIDE_NEW] <= 0 ? VERDICT_REMOVED
                                                        : diff_judge(diff, change);
    struct diff_row row = {
        .stack = NONE32,
        .base_stack = NONE32,
        .verdict = verdict_name(verdict),
        .base_ns = whole_ns(series_mean(sum->runs, base_runs)),
        .new_ns = whole_ns(series_mean(sum->runs + base_runs, new_runs)),
        .base_count = sum->counts[SIDE_BASE] / (double)base_runs,
        .new_count = sum->counts[SIDE_NEW] / (double)new_runs,
        .change = change.value,
        .low = change.low,
        .high = change.high,
        .has_changed = verdict != VERDICT_SAME,
    };
    row.difference_ns = MAX_OF(row.base_ns, row.new_ns) - MIN_OF(row.base_ns, row.new_ns);

    uint32_t base = sum->labels[SIDE_BASE];
    uint32_t label = sum->labels[SIDE_NEW] ? sum->labels[SIDE_NEW] : base;
    if (sum->group == GROUP_OF_LINES) {
        row.stack = label;
        row.base_stack = base ? base : NONE32;
    } else {
        row.name = run_string(diff->shared, label);
        row.base_name = base != label ? run_string(diff->shared, base) : NULL;
    }
    return row;
}

struct table *diff_tabulate(const struct diff *diff, const struct profiles sides[SIDE_COUNT])
{
    struct table *tables[GROUP_COUNT] = {[COST_KERNEL] = table_create(&schemas[COST_KERNEL])};
    for (size_t group = COST_KERNEL + 1; group < GROUP_COUNT; group++)
        tables[group] = table_add_part(tables[COST_KERNEL], &schemas[group]);
    /* Against a run that measured nothing, all would seem added or removed. */
    if (diff->verdict == VERDICT_UNKNOWN)
        return tables[COST_KERNEL];

    CLEANUP(pairing_deinit) struct pairing pairing;
    pairing_init(&pairing, sides, diff->shared->definitions);
    struct sums sums = {.diff = diff};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < sides[side].count; run++)
            add_run(&sums, &pairing, side, run, &sides[side].items[run]);
    for (size_t i = 0; i < sums.list.count; i++) {
        struct diff_row row = judge(diff, &sums.list.items[i]);
        table_add(tables[sums.list.items[i].group], &row);
        free(sums.list.items[i].runs);
    }
    free(sums.list.items);
    map_deinit(&sums.indexes);
    for (size_t group = 0; group < GROUP_COUNT; group++)
        table_sort_default(tables[group]);
    return tables[COST_KERNEL];
}
