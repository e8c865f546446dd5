/* A row for each kernel name, and a part with one for each line of the user's that launches. */
#include "analysis/roofline.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/amount.h"
#include "analysis/counters.h"
#include "analysis/fold.h"
#include "analysis/view.h"
#include "base/escape.h"

/* Text names no precision below this part of its peak. Compilers load constants with fp16 code. */
#define LEAST_SHOWN_SHARE 0.01

struct row {
    const char *name;
    uint32_t stack;
    double share;
    uint64_t count, total_ns, measured, measured_ns;
    const char *bound, *precision, *by_precision;
    double peak_share, flops, flops_per_second, intensity;
    uint64_t bytes, bytes_per_second, peak_bytes_per_second;
};

#define SHARED_COLUMNS                                                                             \
    COLUMN(row, total_ns, COLUMN_DURATION, .title = "total"), COLUMN(row, share, COLUMN_SHARE),    \
        COLUMN(row, count, COLUMN_COUNT), COLUMN(row, measured_ns, COLUMN_DURATION),               \
        COLUMN(row, bound, COLUMN_TEXT, .title = "bound"),                                         \
        COLUMN(row, peak_share, COLUMN_SHARE, .title = "of peak"),                                 \
        COLUMN(row, flops_per_second, COLUMN_REAL, .title = "FLOP/s"),                             \
        COLUMN(row, precision, COLUMN_TEXT, .title = "in"), COLUMN(row, flops, COLUMN_REAL),       \
        COLUMN(row, bytes_per_second, COLUMN_BYTES_PER_SECOND, .title = "DRAM"),                   \
        COLUMN(row, bytes, COLUMN_BYTES),                                                          \
        COLUMN(row, peak_bytes_per_second, COLUMN_BYTES_PER_SECOND),                               \
        COLUMN(row, intensity, COLUMN_REAL, .title = "FLOP/B"),                                    \
        COLUMN(row, measured, COLUMN_COUNT, .title = "measured", .use = SHOW_IF_ROOM),             \
        COLUMN(row, by_precision, COLUMN_JSON, .title = "also", .use = SHOW_IF_SET)

static const struct column kernel_columns[] = {
    SHARED_COLUMNS,
    COLUMN(row, name, COLUMN_KERNEL, .title = "kernel"),
};

static const struct column line_columns[] = {
    SHARED_COLUMNS,
    COLUMN(row, stack, COLUMN_STACK, .title = "line"),
};

static const struct schema line_schema = {
    SCHEMA_OF(row, line_columns), .noun = "line",  .nouns = "lines",
    .sort = "total_ns",           .text_rows = 20, .key = "lines"};

static uint64_t whole(double value)
{
    return value >= 0 && value < (double)INT64_MAX ? (uint64_t)llround(value) : NONE64;
}

static void append_precision(struct buffer *text, enum precision precision,
                             const struct roofline_load *load)
{
    buffer_printf(text, "%s\"%s\": {\"flops\": ", text->size ? ", " : "{",
                  precision_name(precision));
    escape_json_real(text, load->total);
    buffer_append_text(text, ", \"flops_per_second\": ");
    escape_json_real(text, load->per_second);
    buffer_append_text(text, ", \"peak_flops_per_second\": ");
    escape_json_real(text, load->share > 0 ? load->per_second / load->share : NAN);
    buffer_append_byte(text, '}');
}

/* For people, those beside the main one; for programs, all that were measured. */
static const char *list_precisions(struct run *run, const struct roofline *roofline,
                                   bool is_for_text)
{
    AUTO_BUFFER struct buffer text = {0};
    for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
        const struct roofline_load *load = &roofline->precisions[precision];
        if (!is_for_text && !isnan(load->total))
            append_precision(&text, precision, load);
        else if (load->share >= LEAST_SHOWN_SHARE && precision != roofline_main_precision(roofline))
            buffer_printf(&text, "%s%s %s", text.size ? ", " : "",
                          amount_real(load->per_second).text, precision_name(precision));
    }
    if (!text.size)
        return NULL;
    buffer_append_text(&text, is_for_text ? "" : "}");
    return run_keep_text(run, buffer_text(&text));
}

static void add_row(struct run *run, const struct view_options *options, struct ledger_line line,
                    const struct roofline *roofline, struct table *table)
{
    /* With --kernel, most rows would be all dashes. A warning counts their launches. */
    if (options->is_for_text && !line.counters && line.total_ns == NONE64)
        return;
    enum precision precision = roofline_main_precision(roofline);
    bool computes = precision != PRECISION_COUNT;
    /* With no operations at all, this is 0 or not measured. */
    const struct roofline_load *load = &roofline->precisions[computes ? precision : PRECISION_FP32];
    const struct roofline_load *memory = &roofline->memory;
    struct row row = {
        .name = run_string(run, line.totals->key.name),
        .stack = line.totals->key.path,
        .count = line.count,
        .total_ns = line.total_ns,
        .measured = counter_sums_launches(line.counters),
        .measured_ns = line.counters ? counter_sums_time(line.counters) : NONE64,
        .bound = roofline_bound(roofline),
        .precision = computes ? precision_name(precision) : NULL,
        .by_precision = list_precisions(run, roofline, options->is_for_text),
        .peak_share = roofline->share,
        .flops = load->total,
        .flops_per_second = load->per_second,
        .intensity = memory->per_second > 0 ? load->per_second / memory->per_second : NAN,
        .bytes = whole(memory->total),
        .bytes_per_second = whole(memory->per_second),
        .peak_bytes_per_second = whole(counter_sums_value(line.counters, METRIC_DRAM_PEAK)),
    };
    table_add(table, &row);
}

/* Returns whether any kernel has a bound. */
static bool add_kernels(struct run *run, const struct view_options *options, struct table *table)
{
    AUTO_LEDGER struct ledger kernels = {0};
    run_group_work(run, run_by_kernel, NULL, &kernels);
    counters_group(run, run_by_kernel, NULL, &kernels);
    bool has_bound = false;
    for (size_t i = 0; i < kernels.samples.count; i++) {
        struct ledger_line line = ledger_line(&kernels, i);
        struct roofline roofline = roofline_of(line.counters);
        add_row(run, options, line, &roofline, table);
        has_bound |= !isnan(roofline.share);
    }
    table_set_shares(table, "total_ns");
    return has_bound;
}

static bool by_line_and_kernel(struct run *run, struct totals_key *key, void *folder)
{
    bool is_kernel = key->work_kind == WORK_KERNEL;
    *key = (struct totals_key){.name = key->name,
                               .path = fold_line_path(folder, run->definitions, key->path)};
    return is_kernel;
}

static void add_lines(struct run *run, const struct view_options *options, struct table *table)
{
    AUTO_FOLDER struct folder folder = {0};
    AUTO_LEDGER struct ledger kernels = {0};
    run_group_work(run, by_line_and_kernel, &folder, &kernels);
    counters_group(run, by_line_and_kernel, &folder, &kernels);

    AUTO_LEDGER struct ledger lines = {0};
    AUTO_FREE struct roofline_mix *mixes = xcalloc(kernels.samples.count, sizeof(*mixes));
    for (size_t i = 0; i < kernels.samples.count; i++) {
        struct ledger_line kernel = ledger_line(&kernels, i);
        struct totals_key key = {.path = kernel.totals->key.path};
        size_t index = ledger_add(&lines, &key, kernel.totals, kernel.samples);
        if (kernel.counters)
            roofline_mix_add(&mixes[index], kernel.counters);
    }
    for (size_t i = 0; i < lines.samples.count; i++) {
        struct ledger_line line = ledger_line(&lines, i);
        struct roofline roofline = roofline_of_mix(&mixes[i]);
        line.counters = mixes[i].sums.list.count ? &mixes[i].sums : NULL;
        add_row(run, options, line, &roofline, table);
        counter_sums_deinit(&mixes[i].sums);
    }
    table_set_shares(table, "total_ns");
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    struct table *lines = table_add_part(table, &line_schema);
    bool has_bound = add_kernels(run, options, table);
    if (counters_were_recorded(run))
        add_lines(run, options, lines);
    table->note = has_bound
                      ? COUNTERS_NOTE
                      : "No launch has all of a roofline's counters: record with -e roofline.";
}

const struct view roofline_view = {
    .name = "roofline",
    .summary = "FLOP/s and bytes/s against the GPU's peaks, by kernel and line",
    .schema = {SCHEMA_OF(row, kernel_columns), .noun = "kernel", .nouns = "kernels",
               .sort = "total_ns", .text_rows = 20},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
