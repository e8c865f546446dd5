#include "analysis/tiles/overview.h"

#include <stdlib.h>

#include "analysis/select.h"
#include "analysis/sweep.h"

enum {
    /* The stored buckets are as many over no more time, so each lies within one of these. */
    MOST_BUCKETS = 512,
};

static size_t bucket_at(const struct overview *overview, uint64_t time)
{
    uint64_t index = (MAX_OF(time, overview->from) - overview->from) >> overview->shift;
    return MIN_OF(index, overview->bucket_count - 1);
}

static void add_stored(const struct overview *overview, struct open_process *process, uint64_t *row)
{
    const struct totals *totals = trace_reader_totals(process->reader);
    for (uint32_t queue = 0; queue < process->queue_devices.count; queue++) {
        struct busy_buckets stored = totals_busy(totals, queue);
        for (size_t i = 0; i < stored.count; i++)
            row[bucket_at(overview, stored.start + i * stored.bucket_ns)] += stored.busy_ns[i];
    }
}

static void add_selected(const struct overview *overview, struct open_process *process,
                         uint64_t *row)
{
    struct trace_scan *scan = select_scan_create(process);
    for (const struct trace_work *work; (work = select_next_work(process, scan));) {
        if (work->span.state != EVENT_DONE)
            continue;
        uint64_t time = work->span.start;
        size_t index = bucket_at(overview, time);
        for (size_t last = bucket_at(overview, work->span.end); index < last; index++) {
            uint64_t border = overview->from + ((uint64_t)(index + 1) << overview->shift);
            row[index] += border - time;
            time = border;
        }
        row[index] += work->span.end - time;
    }
    trace_scan_destroy(scan);
}

bool overview_is_stored(const struct run *run)
{
    return !select_needs_scan(run) && !run->filter.region;
}

/* It changes only the process's own row. */
static void measure(struct open_process *process, void *unused)
{
    (void)unused;
    const struct overview *overview = process->context;
    const struct run *run = process->run;
    size_t index = (size_t)(process->record - run->processes.items);
    uint64_t *row = overview->busy_ns + index * overview->bucket_count;
    if (!process_has_timeline(process->record))
        return;
    if (overview_is_stored(run))
        add_stored(overview, process, row);
    else
        add_selected(overview, process, row);
}

static uint64_t find_middle(const struct overview *overview, size_t process_count)
{
    double sums[MOST_BUCKETS] = {0}, left = 0;
    for (size_t i = 0; i < process_count * overview->bucket_count; i++) {
        sums[i % overview->bucket_count] += (double)overview->busy_ns[i];
        left += (double)overview->busy_ns[i] / 2;
    }
    size_t index = left > 0 ? 0 : overview->bucket_count / 2;
    while (left > sums[index] && index + 1 < overview->bucket_count)
        left -= sums[index++];
    return overview->from + ((2 * index + 1) << overview->shift) / 2;
}

void overview_init(struct overview *overview, struct run *run, struct interval time)
{
    unsigned shift = 0;
    while ((time.end >> shift) - (time.start >> shift) >= MOST_BUCKETS)
        shift++;
    size_t count = (time.end >> shift) - (time.start >> shift) + 1;
    *overview = (struct overview){
        .from = time.start >> shift << shift,
        .shift = shift,
        .bucket_count = count,
        .busy_ns = xcalloc(run->processes.count * count, sizeof(uint64_t)),
    };
    pass_run(run, &(struct pass){.measure = measure}, overview);
    uint64_t middle = find_middle(overview, run->processes.count);
    overview->middle = MAX_OF(time.start, MIN_OF(middle, time.end));
}

void overview_deinit(struct overview *overview)
{
    free(overview->busy_ns);
}

void overview_sketch(const struct overview *overview, struct open_process *process,
                     struct tile *tile)
{
    tile_init(tile, overview->from, overview->shift);
    tile->is_sketch = true;
    if (!process_has_timeline(process->record))
        return;
    const struct totals *totals = trace_reader_totals(process->reader);
    for (uint32_t queue = 0; queue < process->queue_devices.count; queue++) {
        struct busy_buckets stored = totals_busy(totals, queue);
        if (!stored.count)
            continue;
        struct bucket *buckets = tile_buckets(tile, (struct track_key){TRACK_WORK, queue, 0});
        for (size_t i = 0; i < stored.count; i++)
            buckets[bucket_at(overview, stored.start + i * stored.bucket_ns)].busy_ns +=
                stored.busy_ns[i];
    }
}
