#include "analysis/live/tables.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/recorded.h"

struct row {
    double share;
    uint64_t total_ns, count, mean_ns;
    const char *name;
    uint32_t stack;
};

#define SUM_COLUMNS                                                                                \
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),                                            \
        COLUMN(row, total_ns, COLUMN_DURATION, .title = "GPU time"),                               \
        COLUMN(row, count, COLUMN_COUNT, .title = "count"),                                        \
        COLUMN(row, mean_ns, COLUMN_DURATION, .title = "mean", .use = SHOW_IF_ROOM)

static const struct column kernel_columns[] = {
    SUM_COLUMNS,
    COLUMN(row, name, COLUMN_KERNEL, .title = "kernel or copy"),
};

static const struct column line_columns[] = {
    SUM_COLUMNS,
    COLUMN(row, stack, COLUMN_STACK, .title = "issued at"),
};

static const struct column path_columns[] = {
    SUM_COLUMNS,
    COLUMN(row, stack, COLUMN_STACK, .use = SHOW_BELOW),
    COLUMN(row, name, COLUMN_KERNEL, .title = "kernel or copy, and its call path"),
};

static const struct schema work_schemas[] = {
    [LIVE_BY_KERNEL] = {SCHEMA_OF(row, kernel_columns), .noun = "kernel", .nouns = "kernels"},
    [LIVE_BY_LINE] = {SCHEMA_OF(row, line_columns), .noun = "line", .nouns = "lines"},
    [LIVE_BY_PATH] = {SCHEMA_OF(row, path_columns), .noun = "call path", .nouns = "call paths"},
};

static struct live_key group_of(const struct live_key *key, enum live_grouping grouping)
{
    if (grouping == LIVE_BY_KERNEL)
        return (struct live_key){.name = key->name};
    if (grouping == LIVE_BY_LINE)
        return (struct live_key){.path = key->line};
    return (struct live_key){.name = key->name, .path = key->path};
}

static void add_row(struct table *table, const struct run *run, const struct live_key *key,
                    const struct live_sum *sum)
{
    struct row row = {
        .total_ns = sum->timed ? sum->total_ns : NONE64,
        .count = sum->count,
        .mean_ns = sum->timed ? sum->total_ns / sum->timed : NONE64,
        .name = run_string(run, key->name),
        .stack = key->path,
    };
    table_add(table, &row);
}

struct table *live_work_table(const struct live *live, const struct live_period *period,
                              enum live_grouping grouping, enum live_order order)
{
    static const char *const keys[LIVE_ORDER_COUNT] = {"total_ns", "count", "mean_ns"};
    CLEANUP(intern_deinit) struct intern groups = {0};
    AUTO_FREE struct live_sum *sums = xcalloc(live->sites.count, sizeof(*sums));
    for (size_t i = 0; i < live->sites.count; i++) {
        struct live_sum sum = live_site_sum(live, &live->sites.items[i], period);
        struct live_key key = group_of(&live->sites.items[i].key, grouping);
        if (sum.count)
            live_sum_add(&sums[intern_add(&groups, &key, sizeof(key), NULL) - 1], &sum);
    }

    struct table *table = table_create(&work_schemas[grouping]);
    for (uint32_t i = 0; i < groups.count; i++)
        add_row(table, live->run, intern_get(&groups, i + 1, NULL), &sums[i]);
    table_set_shares(table, "total_ns");
    /* Counts decide among equals, as among work with no times. */
    table_sort(table, schema_column(table->schema, "count"));
    table_sort(table, schema_column(table->schema, keys[order]));
    return table;
}

struct device_row {
    double share;
    uint64_t busy_ns;
    uint32_t device;
    const char *host, *name;
};

static const struct column device_columns[] = {
    COLUMN(device_row, share, COLUMN_SHARE, .title = "busy"),
    COLUMN(device_row, busy_ns, COLUMN_DURATION, .title = "for"),
    COLUMN(device_row, device, COLUMN_LABEL, .title = "device"),
    COLUMN(device_row, host, COLUMN_TEXT, .title = "host", .use = SHOW_IF_VARIED),
    COLUMN(device_row, name, COLUMN_TEXT, .title = "name"),
};

struct table *live_device_table(struct live *live, const struct live_period *period)
{
    static const struct schema schema = {SCHEMA_OF(device_row, device_columns), .noun = "device",
                                         .nouns = "devices"};
    struct table *table = table_create(&schema);
    bool has_windows = recorded_coverage(live->run).capture != NULL;
    uint64_t length = period->to - period->from;
    for (uint32_t i = 0; i < live->devices.count; i++) {
        struct live_device *device = &live->devices.items[i];
        const struct run_device *known = &live->run->devices.items[i];
        struct device_row row = {NAN, NONE64, i, known->host, known->name};
        if (device->busy.count && !device->has_unplaced_work)
            row.busy_ns =
                busy_time_between(&device->busy, period->is_recent ? period->from : 0, period->to);
        if (row.busy_ns != NONE64 && length && !has_windows)
            row.share = (double)row.busy_ns / (double)length;
        table_add(table, &row);
        if (device->busy.is_too_low && !period->is_recent)
            table->note = "Busy time is too low: a long kernel ran beside other work. `kernpath "
                          "report` is exact.";
    }
    if (has_windows)
        table->note = "Only the recording's windows are measured, so the busy share is unknown.";
    return table;
}
