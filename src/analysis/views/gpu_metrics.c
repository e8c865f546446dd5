/* What the whole device did while each kernel and each region ran, and over all the recording. */
#include "analysis/gpu_metrics.h"
#include "analysis/view.h"

#include <math.h>

/* With less of its samples to itself, a row's values are largely those of its surroundings. */
#define ENOUGH_OWN_SHARE 0.9

struct row {
    const char *name;
    uint32_t path, device;
    uint64_t count, total_ns, sampled_ns;
    double sm_active, tensor_active, warps_active, issue_active;
    uint64_t read_bytes_per_second, write_bytes_per_second;
    double own_share;
    bool estimated;
};

#define PERCENT(member, heading, ...)                                                              \
    COLUMN(row, member, COLUMN_SHARE, .title = (heading), .has_no_bar = true, __VA_ARGS__)

#define METRIC_COLUMNS                                                                             \
    PERCENT(sm_active, "SM", ), PERCENT(tensor_active, "tensor", ),                                \
        COLUMN(row, read_bytes_per_second, COLUMN_BYTES_PER_SECOND, .title = "read"),              \
        COLUMN(row, write_bytes_per_second, COLUMN_BYTES_PER_SECOND, .title = "written"),          \
        PERCENT(warps_active, "warps", .use = SHOW_IF_ROOM),                                       \
        PERCENT(issue_active, "issue", .use = SHOW_IF_FULL)

#define WORK_COLUMNS                                                                               \
    COLUMN(row, total_ns, COLUMN_DURATION, .title = "total"),                                      \
        COLUMN(row, sampled_ns, COLUMN_DURATION, .title = "sampled", .use = SHOW_IF_FULL),         \
        PERCENT(own_share, "own", ), METRIC_COLUMNS,                                               \
        COLUMN(row, count, COLUMN_COUNT, .title = "count", .use = SHOW_IF_ROOM),                   \
        COLUMN(row, estimated, COLUMN_BOOL)

static const struct column columns[] = {
    WORK_COLUMNS,
    COLUMN(row, name, COLUMN_KERNEL, .title = "kernel"),
};

static const struct column region_columns[] = {
    WORK_COLUMNS,
    COLUMN(row, path, COLUMN_REGIONS, .title = "region"),
};

static const struct column device_columns[] = {
    COLUMN(row, sampled_ns, COLUMN_DURATION, .title = "sampled"),
    METRIC_COLUMNS,
    COLUMN(row, device, COLUMN_LABEL, .title = "device"),
    COLUMN(row, name, COLUMN_TEXT, .title = "name"),
};

static const struct schema regions_schema = {
    SCHEMA_OF(row, region_columns),
    .noun = "region",
    .nouns = "regions",
    .sort = "total_ns",
    .text_rows = 15,
    .key = "regions",
};

static const struct schema devices_schema = {
    SCHEMA_OF(row, device_columns),
    .noun = "device",
    .nouns = "devices",
    .sort = "device",
    .text_rows = 16,
    .key = "devices",
};

static uint64_t rate_of(const struct gpu_sums *sums, enum gpu_metric metric)
{
    double rate = gpu_sums_mean(sums, metric);
    return rate >= 0 && rate < (double)INT64_MAX ? (uint64_t)(rate + 0.5) : NONE64;
}

static struct row row_of(const struct gpu_sums *sums)
{
    double own_share = sums->sampled_ns ? sums->weighted_own / (double)sums->sampled_ns : NAN;
    return (struct row){
        .count = sums->count,
        .total_ns = sums->total_ns,
        .sampled_ns = sums->sampled_ns,
        .sm_active = gpu_sums_mean(sums, GPU_SM_ACTIVE),
        .tensor_active = gpu_sums_mean(sums, GPU_TENSOR_ACTIVE),
        .warps_active = gpu_sums_mean(sums, GPU_WARPS_ACTIVE),
        .issue_active = gpu_sums_mean(sums, GPU_ISSUE_ACTIVE),
        .read_bytes_per_second = rate_of(sums, GPU_READ_RATE),
        .write_bytes_per_second = rate_of(sums, GPU_WRITE_RATE),
        .own_share = own_share,
        .estimated = own_share < ENOUGH_OWN_SHARE,
    };
}

static void explain(struct run *run, bool has_samples)
{
    if (has_samples)
        warnings_add(&run->warnings, "device-wide", false,
                     "these values are the whole device's, other streams and processes included. "
                     "`own` is how much of its samples a row filled. Timing a kernel adds "
                     "instructions to it, which inflates `issue` and, by a point or so, `SM`, "
                     "`tensor` and `warps`.");
    else
        warnings_add(&run->warnings, "no-gpu-metrics", false,
                     "no device-wide metrics were sampled here. Record with --gpu-metrics.");
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    CLEANUP(gpu_metrics_deinit) struct gpu_metrics metrics = {0};
    gpu_metrics_gather(run, &metrics);
    struct table *regions = table_add_part(table, &regions_schema);
    struct table *devices = table_add_part(table, &devices_schema);
    for (size_t i = 0; i < metrics.sums.count; i++) {
        const struct gpu_sums *sums = &metrics.sums.items[i];
        struct row row = row_of(sums);
        if (sums->subject == GPU_OF_WORK) {
            row.name = run_string(run, sums->id);
            table_add(table, &row);
        } else if (sums->subject == GPU_OF_REGION) {
            row.path = sums->id;
            table_add(regions, &row);
        } else {
            row.device = sums->id;
            row.name = run->devices.items[sums->id].name;
            table_add(devices, &row);
        }
    }
    explain(run, devices->rows.count > 0);
}

const struct view gpu_metrics_view = {
    .name = "gpu-metrics",
    .summary = "the GPU's activity and memory traffic by kernel and region",
    .schema = {SCHEMA_OF(row, columns), .noun = "kernel", .nouns = "kernels", .sort = "total_ns",
               .text_rows = 30,
               .estimates = "Estimates: where `own` is under 90%, a row's samples also cover other "
                            "work or idle time."},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
