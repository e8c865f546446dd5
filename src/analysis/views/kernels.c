/* A row for each kernel name. Its shape, occupancy, device and stream are of its first run. */
#include "analysis/occupancy.h"
#include "analysis/select.h"
#include "analysis/view.h"
#include "symbols/kernel_name.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct row {
    const char *name;
    double share;
    uint64_t count, untimed, total_ns, mean_ns, min_ns, median_ns, p99_ns, max_ns, samples;
    const struct stall_counts *stalls;
    bool estimated;
    uint32_t grid[3], block[3];
    uint32_t registers, static_shared_bytes, dynamic_shared_bytes, local_bytes, device, stream;
    double occupancy;
    uint32_t blocks_per_unit;
    const char *occupancy_limit;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, total_ns, COLUMN_DURATION, .title = "total"),
    COLUMN(row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(row, untimed, COLUMN_COUNT, .title = "untimed", .use = SHOW_IF_SET),
    COLUMN(row, samples, COLUMN_COUNT, .title = "samples", .use = SHOW_IF_SET),
    COLUMN(row, stalls, COLUMN_STALLS, .title = "top stall", .use = SHOW_IF_SET),
    COLUMN(row, estimated, COLUMN_BOOL),
    COLUMN(row, occupancy, COLUMN_SHARE, .has_no_bar = true, .title = "occupancy",
           .use = SHOW_IF_SET),
    COLUMN(row, occupancy_limit, COLUMN_TEXT, .title = "limit", .use = SHOW_IF_SET),
    COLUMN(row, blocks_per_unit, COLUMN_COUNT),
    COLUMN(row, mean_ns, COLUMN_DURATION),
    COLUMN(row, min_ns, COLUMN_DURATION, .title = "min", .use = SHOW_IF_FULL),
    COLUMN(row, median_ns, COLUMN_DURATION, .title = "median", .use = SHOW_IF_ROOM),
    COLUMN(row, p99_ns, COLUMN_DURATION, .title = "p99", .use = SHOW_IF_ROOM),
    COLUMN(row, max_ns, COLUMN_DURATION, .title = "max", .use = SHOW_IF_ROOM),
    COLUMN(row, grid, COLUMN_DIMENSIONS, .title = "first grid", .use = SHOW_IF_FULL),
    COLUMN(row, block, COLUMN_DIMENSIONS, .title = "block", .use = SHOW_IF_FULL),
    COLUMN(row, registers, COLUMN_COUNT, .title = "registers", .use = SHOW_IF_FULL),
    COLUMN(row, static_shared_bytes, COLUMN_BYTES),
    COLUMN(row, dynamic_shared_bytes, COLUMN_BYTES),
    COLUMN(row, local_bytes, COLUMN_BYTES),
    COLUMN(row, device, COLUMN_LABEL),
    COLUMN(row, stream, COLUMN_LABEL),
    COLUMN(row, name, COLUMN_KERNEL, .title = "kernel"),
};

struct first_runs {
    ARRAY(struct trace_work) list;
};

/* Which run of a kernel to wait for. Under --counters only a measured one has its registers. */
enum {
    ANY = 1 << 0,
    MEASURED = 1 << 1,
};

/* The kernels that have rows. */
struct wanted {
    struct intern names;
    /* From a name that no earlier process ran to its row. */
    struct map shapeless;
};

/* Else the scan would go on to the end for a kernel that ran only outside the filter's window. */
static bool has_row(const struct open_process *process, uint32_t symbol)
{
    const struct wanted *wanted = process->context;
    const char *text = definitions_string(process->definitions, symbol);
    if (!text || !select_needs_scan(process->run))
        return true;
    AUTO_FREE char *name = kernel_name(text, DEMANGLE_SIGNATURE);
    return !*name || intern_find(&wanted->names, name, strlen(name));
}

/* Stops when it has seen every kernel that the totals name, which in a loop is early. */
static void find_first_runs(struct open_process *process, void *result)
{
    struct first_runs *runs = result;
    CLEANUP(map_deinit) struct map unseen = {0};
    size_t count;
    const struct totals_row *rows = totals_rows(trace_reader_totals(process->reader), &count);
    for (size_t i = 0; i < count; i++) {
        const struct totals_key *key = &rows[i].key;
        if (key->event_kind == TRACE_WORK && key->work_kind == WORK_KERNEL &&
            select_key(process, key) && has_row(process, key->name)) {
            uint64_t wanted = process->record->has_counters && rows[i].timed ? MEASURED : ANY;
            map_put(&unseen, key->name, map_get(&unseen, key->name) | wanted);
        }
    }

    struct trace_scan *scan = select_scan_create(process);
    for (const struct trace_work *work; unseen.count && (work = select_next_work(process, scan));) {
        if (work->span.state != EVENT_DONE && map_get(&unseen, work->name) & MEASURED)
            continue;
        if (work->kind == WORK_KERNEL && map_remove(&unseen, work->name))
            ARRAY_PUSH(&runs->list, *work);
    }
    trace_scan_destroy(scan);
}

static void set_shape(struct row *row, const struct launch_shape *shape)
{
    memcpy(row->grid, shape->grid, sizeof(row->grid));
    memcpy(row->block, shape->block, sizeof(row->block));
    row->registers = shape->registers;
    row->static_shared_bytes = shape->static_shared_bytes;
    row->dynamic_shared_bytes = shape->dynamic_shared_bytes;
    row->local_bytes = shape->local_bytes;
}

static void set_occupancy(struct row *row, const struct run *run, const struct launch_shape *shape)
{
    struct occupancy occupancy;
    if (row->device == NONE32 ||
        !occupancy_of(&run->devices.items[row->device].limits, shape, &occupancy))
        return;
    row->occupancy = occupancy.share;
    row->blocks_per_unit = occupancy.blocks;
    row->occupancy_limit = occupancy.share < 1 ? occupancy_limit_name(occupancy.limit) : "none";
}

static void merge_first_runs(struct open_process *process, void *result, void *context)
{
    struct first_runs *runs = result;
    for (size_t i = 0; i < runs->list.count; i++) {
        const struct trace_work *work = &runs->list.items[i];
        uint32_t name = translate_kernel_name(&process->translator, work->name);
        struct row *row = map_pointer_of(map_remove(&((struct wanted *)context)->shapeless, name));
        if (!row)
            continue;
        const struct trace_queue *queue =
            definitions_get(process->definitions, TRACE_QUEUE, work->queue);
        set_shape(row, &work->shape);
        row->device = process_queue_device(process, work->queue);
        row->stream = queue ? queue->number : NONE32;
        set_occupancy(row, process->run, &work->shape);
    }
    free(runs->list.items);
}

static void add_row(struct run *run, struct ledger_line line, struct table *table)
{
    const struct totals_row *sum = line.totals;
    struct times times = times_of(sum);
    struct row row = {
        .name = run_string(run, sum->key.name),
        .count = line.count,
        .untimed = sum->count - sum->timed,
        .total_ns = line.total_ns,
        .mean_ns = times.mean_ns,
        .min_ns = times.min_ns,
        .median_ns = times.median_ns,
        .p99_ns = times.p99_ns,
        .max_ns = times.max_ns,
        .samples = work_samples_count(line.samples),
        .stalls = run_keep_stalls(run, line.samples),
        .estimated = line.samples->guesses & GUESSED_AMOUNT || line.samples->estimated_ns,
        .occupancy = NAN,
        .blocks_per_unit = NONE32,
        .device = NONE32,
        .stream = NONE32,
    };
    set_shape(&row, &unknown_launch_shape);
    table_add(table, &row);
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct pass pass = {sizeof(struct first_runs), find_first_runs, merge_first_runs};
    (void)options;
    AUTO_LEDGER struct ledger kernels = {0};
    run_group_work(run, run_by_kernel, NULL, &kernels);

    struct wanted wanted = {0};
    for (size_t i = 0; i < kernels.samples.count; i++) {
        struct ledger_line line = ledger_line(&kernels, i);
        add_row(run, line, table);
        const char *name = run_string(run, line.totals->key.name);
        intern_add(&wanted.names, name, strlen(name), NULL);
        map_put(&wanted.shapeless, line.totals->key.name, map_value_of(table->rows.items[i]));
    }
    pass_run(run, &pass, &wanted);
    intern_deinit(&wanted.names);
    map_deinit(&wanted.shapeless);
    table_set_shares(table, "total_ns");
}

const struct view kernels_view = {
    .name = "kernels",
    .summary = "GPU time by kernel",
    .schema = {SCHEMA_OF(row, columns), .noun = "kernel", .nouns = "kernels", .sort = "total_ns",
               .text_rows = 30},
    .detail = DETAIL_NAMES_OF_WORK,
    .fill = fill,
};
