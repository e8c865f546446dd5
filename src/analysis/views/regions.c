/* A row for each nested region. Work counts once in each region that was open at its launch. */
#include "analysis/health.h"
#include "analysis/stack.h"
#include "analysis/view.h"

#include <math.h>

struct row {
    uint32_t path;
    const char *domain;
    double share;
    uint64_t count, host_ns, gpu_ns, kernels, samples;
    /* Without the regions inside it. */
    uint64_t own_gpu_ns, own_samples;
    const struct stall_counts *stalls, *own_stalls;
    bool estimated;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, gpu_ns, COLUMN_DURATION, .title = "GPU time"),
    COLUMN(row, own_gpu_ns, COLUMN_DURATION, .title = "own time", .use = SHOW_IF_FULL),
    COLUMN(row, samples, COLUMN_COUNT, .title = "samples", .use = SHOW_IF_SET),
    COLUMN(row, own_samples, COLUMN_COUNT, .title = "own", .use = SHOW_IF_SET),
    COLUMN(row, stalls, COLUMN_STALLS, .title = "top stall", .use = SHOW_IF_SET),
    COLUMN(row, own_stalls, COLUMN_STALLS),
    COLUMN(row, estimated, COLUMN_BOOL),
    COLUMN(row, kernels, COLUMN_COUNT, .title = "kernels"),
    COLUMN(row, host_ns, COLUMN_DURATION, .title = "host time"),
    COLUMN(row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(row, domain, COLUMN_TEXT, .title = "domain", .use = SHOW_IF_VARIED),
    COLUMN(row, path, COLUMN_REGIONS, .title = "region"),
};

static const struct column mark_columns[] = {
    COLUMN(row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(row, domain, COLUMN_TEXT, .title = "domain", .use = SHOW_IF_VARIED),
    COLUMN(row, path, COLUMN_REGIONS, .title = "mark"),
};

static const struct schema marks_schema = {
    SCHEMA_OF(row, mark_columns),
    .noun = "mark",
    .nouns = "marks",
    .sort = "count",
    .text_rows = 10,
    .key = "marks",
};

/* An item for each of the run's paths, of which few are regions. */
struct sums {
    bool is_region;
    /* A replay that is one span does not say how many kernels it ran. */
    bool has_whole_graphs;
    uint64_t count, timed, host_ns, marks;
    uint64_t kernels, work, timed_work, gpu_ns, own_gpu_ns;
    struct work_samples samples, own_samples;
};

static void add_own(struct sums *sums, const struct totals_row *row)
{
    if (row->key.event_kind == TRACE_MARK) {
        sums->marks = sum_of(sums->marks, row->count);
    } else if (row->key.event_kind == TRACE_REGION) {
        sums->is_region = true;
        sums->count = sum_of(sums->count, row->count);
        sums->timed += row->timed;
        sums->host_ns = sum_of(sums->host_ns, row->total_ns);
    } else if (row->key.event_kind == TRACE_WORK) {
        sums->is_region = true;
        sums->kernels = sum_of(sums->kernels, row->key.work_kind == WORK_KERNEL ? row->count : 0);
        sums->has_whole_graphs |= row->key.work_kind == WORK_GRAPH;
        sums->work += row->count;
        sums->timed_work += row->timed;
        sums->gpu_ns = sums->own_gpu_ns = sum_of(sums->gpu_ns, row->total_ns);
    }
}

static void add_own_samples(struct sums *sums, const struct work_samples *samples)
{
    sums->is_region = true;
    sums->gpu_ns = sums->own_gpu_ns = sum_of(sums->gpu_ns, samples->estimated_ns);
    work_samples_add(&sums->samples, samples);
    work_samples_add(&sums->own_samples, samples);
}

static void add_nested(struct sums *outer, const struct sums *inner)
{
    outer->is_region |= inner->is_region;
    outer->has_whole_graphs |= inner->has_whole_graphs;
    outer->kernels = sum_of(outer->kernels, inner->kernels);
    outer->work += inner->work;
    outer->timed_work += inner->timed_work;
    outer->gpu_ns = sum_of(outer->gpu_ns, inner->gpu_ns);
    work_samples_add(&outer->samples, &inner->samples);
}

static bool measured_gpu(const struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (process_measured_gpu(&run->processes.items[i]))
            return true;
    return false;
}

static bool counted_events(const struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (run->processes.items[i].all.events)
            return true;
    return false;
}

static struct row row_of(struct run *run, struct sums *sums, uint64_t all_gpu_ns, bool measured)
{
    bool known = sums->samples.estimated_ns || (sums->work ? sums->timed_work > 0 : measured);
    /* Nested regions were sampled, so a region with no kernel of its own has 0. */
    sums->own_samples.is_sampled |= sums->samples.is_sampled;
    return (struct row){
        .share = known && all_gpu_ns ? (double)sums->gpu_ns / (double)all_gpu_ns : NAN,
        .count = sums->count,
        .host_ns = sums->timed ? sums->host_ns : NONE64,
        .gpu_ns = known ? sums->gpu_ns : NONE64,
        .own_gpu_ns = known ? sums->own_gpu_ns : NONE64,
        .kernels = sums->has_whole_graphs ? NONE64 : sums->kernels,
        .samples = work_samples_count(&sums->samples),
        .own_samples = work_samples_count(&sums->own_samples),
        .stalls = run_keep_stalls(run, &sums->samples),
        .own_stalls = run_keep_stalls(run, &sums->own_samples),
        .estimated =
            sums->samples.guesses & (GUESSED_AMOUNT | GUESSED_REGION) || sums->samples.estimated_ns,
    };
}

/* An item for each path and for 0, which has all the work. */
static struct sums *sum_regions(const struct run *run, uint32_t path_count)
{
    struct sums *sums = xcalloc((size_t)path_count + 1, sizeof(*sums));
    for (size_t i = 0; i < run->totals.rows.count; i++)
        add_own(&sums[run->totals.rows.items[i].key.region], &run->totals.rows.items[i]);
    const struct ledger *charges = &run->samples.charges;
    for (size_t i = 0; i < charges->samples.count; i++)
        add_own_samples(&sums[charges->tally.rows.items[i].key.region], &charges->samples.items[i]);
    /* A parent has a lower id. */
    for (uint32_t path = path_count; path > 0; path--)
        add_nested(&sums[path_parent(run->definitions, path)], &sums[path]);
    return sums;
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    uint32_t path_count = definitions_count(run->definitions, TRACE_PATH);
    AUTO_FREE struct sums *sums = sum_regions(run, path_count);
    struct table *marks = table_add_part(table, &marks_schema);
    bool measured = measured_gpu(run), counted = counted_events(run);
    for (uint32_t path = 1; path <= path_count; path++) {
        struct row row = row_of(run, &sums[path], sums[0].gpu_ns, measured);
        row.path = path;
        row.domain = path_frame(run->definitions, path).module;
        /* An import has samples alone. */
        if (!counted)
            row.count = row.kernels = NONE64;
        if (sums[path].is_region)
            table_add(table, &row);
        row.count = sums[path].marks;
        if (row.count)
            table_add(marks, &row);
    }
    for (size_t path = 0; path <= path_count; path++) {
        stall_counts_deinit(&sums[path].samples.stalls);
        stall_counts_deinit(&sums[path].own_samples.stalls);
    }
    /* These decide among regions of equal GPU time, the last first. */
    table_sort(table, schema_column(table->schema, "host_ns"));
    table_sort(table, schema_column(table->schema, "samples"));
}

const struct view regions_view = {
    .name = "regions",
    .summary = "host time, GPU time and PC samples by region, and marks",
    .schema = {SCHEMA_OF(row, columns), .noun = "region", .nouns = "regions", .sort = "gpu_ns",
               .text_rows = 30},
    .detail = DETAIL_REGIONS,
    .fill = fill,
};
