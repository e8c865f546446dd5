/* A row for each nested region. Work counts once in each region that was open at its launch. */
#include "analysis/health.h"
#include "analysis/stack.h"
#include "analysis/view.h"

#include <math.h>

struct row {
    uint32_t path;
    const char *domain;
    double share;
    uint64_t count, host_ns, gpu_ns, kernels;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, gpu_ns, COLUMN_DURATION, .title = "GPU time"),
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
    uint64_t count, timed, host_ns, marks;
    uint64_t kernels, work, timed_work, gpu_ns;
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
        sums->work += row->count;
        sums->timed_work += row->timed;
        sums->gpu_ns = sum_of(sums->gpu_ns, row->total_ns);
    }
}

static void add_nested(struct sums *outer, const struct sums *inner)
{
    outer->is_region |= inner->is_region;
    outer->kernels = sum_of(outer->kernels, inner->kernels);
    outer->work += inner->work;
    outer->timed_work += inner->timed_work;
    outer->gpu_ns = sum_of(outer->gpu_ns, inner->gpu_ns);
}

static bool measured_gpu(const struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (process_measured_gpu(&run->processes.items[i]))
            return true;
    return false;
}

static struct row row_of(const struct sums *sums, uint64_t all_gpu_ns, bool measured)
{
    bool known = sums->work ? sums->timed_work > 0 : measured;
    return (struct row){
        .share = known && all_gpu_ns ? (double)sums->gpu_ns / (double)all_gpu_ns : NAN,
        .count = sums->count,
        .host_ns = sums->timed ? sums->host_ns : NONE64,
        .gpu_ns = known ? sums->gpu_ns : NONE64,
        .kernels = sums->kernels,
    };
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    uint32_t path_count = definitions_count(run->definitions, TRACE_PATH);
    AUTO_FREE struct sums *sums = xcalloc((size_t)path_count + 1, sizeof(*sums));
    for (size_t i = 0; i < run->totals.rows.count; i++)
        add_own(&sums[run->totals.rows.items[i].key.region], &run->totals.rows.items[i]);
    /* A parent has a lower id, and item 0 ends up with all the work. */
    for (uint32_t path = path_count; path > 0; path--)
        add_nested(&sums[path_parent(run->definitions, path)], &sums[path]);

    struct table *marks = table_add_part(table, &marks_schema);
    bool measured = measured_gpu(run);
    for (uint32_t path = 1; path <= path_count; path++) {
        struct row row = row_of(&sums[path], sums[0].gpu_ns, measured);
        row.path = path;
        row.domain = path_frame(run->definitions, path).module;
        if (sums[path].is_region)
            table_add(table, &row);
        row.count = sums[path].marks;
        if (row.count)
            table_add(marks, &row);
    }
    /* Decides among regions of equal GPU time. */
    table_sort(table, schema_column(table->schema, "host_ns"));
}

const struct view regions_view = {
    .name = "regions",
    .summary = "host and GPU time by NVTX range, and marks",
    .schema = {SCHEMA_OF(row, columns), .noun = "region", .nouns = "regions", .sort = "gpu_ns",
               .text_rows = 30},
    .detail = DETAIL_REGIONS,
    .fill = fill,
};
