/* Memory in use, a device's metrics, and the counters of launches. */
#include <math.h>
#include <stdlib.h>

#include "analysis/counter_sums.h"
#include "analysis/measured.h"
#include "base/clock.h"
#include "export/timeline/painter.h"

struct space {
    uint32_t device;
    uint64_t live_bytes, drawn_bytes;
};

struct block {
    size_t space;
    uint64_t bytes;
};

struct memory {
    struct painter *painter;
    ARRAY(struct space) spaces;
    /* From an address to its struct block. */
    struct map blocks;
};

static bool has_device(const struct painter *painter, uint32_t device)
{
    uint32_t wanted = painter->process->run->filter.device;
    return wanted == NONE32 || wanted == device;
}

static void draw(struct painter *painter, const struct track *track, uint64_t time, double value)
{
    if (isfinite(value))
        painter->canvas->counter(painter->canvas, track, timeline_time(painter->process->run, time),
                                 value);
}

static size_t find_space(struct memory *memory, uint32_t device)
{
    for (size_t i = 0; i < memory->spaces.count; i++)
        if (memory->spaces.items[i].device == device)
            return i;
    ARRAY_PUSH(&memory->spaces, (struct space){.device = device});
    return memory->spaces.count - 1;
}

/* An address that is given out again was freed, or its allocation is being repeated. */
static void take_memory_event(struct memory *memory, const struct trace_event *event)
{
    const struct trace_memory *change = &event->memory;
    AUTO_FREE struct block *old = map_pointer_of(map_remove(&memory->blocks, change->address));
    if (old)
        memory->spaces.items[old->space].live_bytes -= old->bytes;
    if (event->kind != TRACE_ALLOCATION || !change->address || change->bytes == NONE64)
        return;
    uint32_t device = change->memory_kind == MEMORY_PINNED
                          ? NONE32
                          : process_device(memory->painter->process, change->device);
    struct block *block = xmalloc(sizeof(*block));
    *block = (struct block){find_space(memory, device), change->bytes};
    memory->spaces.items[block->space].live_bytes += block->bytes;
    map_put(&memory->blocks, change->address, map_value_of(block));
}

static void draw_changes(struct memory *memory, uint64_t time)
{
    struct painter *painter = memory->painter;
    for (size_t i = 0; i < memory->spaces.count; i++) {
        struct space *space = &memory->spaces.items[i];
        if (space->live_bytes == space->drawn_bytes || !has_device(painter, space->device))
            continue;
        space->drawn_bytes = space->live_bytes;
        draw(painter, tracks_counter(&painter->tracks, space->device, "memory", "byte"), time,
             (double)space->live_bytes);
    }
}

/* What is live in the window may have been allocated at any time before it. */
static void paint_memory(struct painter *painter)
{
    const struct run *run = painter->process->run;
    uint64_t from = MAX_OF(run->from, painter->process->record->kept_from);
    struct memory memory = {.painter = painter};
    struct trace_query query = {
        .kinds = 1U << TRACE_ALLOCATION | 1U << TRACE_FREE, .to = run->to, .with_repeats = true};
    struct trace_scan *scan = trace_scan_create(painter->process->reader, &query);
    const struct trace_event *event;
    while ((event = trace_scan_next(scan)) && event->span.start < from)
        take_memory_event(&memory, event);
    if (from < run->to && from <= painter->process->record->status.time)
        draw_changes(&memory, from);
    for (; event; event = trace_scan_next(scan)) {
        take_memory_event(&memory, event);
        draw_changes(&memory, event->span.start);
    }
    trace_scan_destroy(scan);
    free(memory.spaces.items);
    map_deinit_freeing(&memory.blocks);
}

/* The process's own texts. `name` is NULL for a metric that was lost. */
struct metric {
    const char *name, *unit;
};

static struct metric metric_of(const struct painter *painter, uint32_t id)
{
    const struct definitions *definitions = painter->process->definitions;
    const struct trace_metric *metric = definitions_get(definitions, TRACE_METRIC, id);
    if (!metric)
        return (struct metric){0};
    return (struct metric){definitions_string(definitions, metric->name),
                           definitions_string(definitions, metric->unit)};
}

/* A count is of its sample's span, so it is drawn as a rate. */
static void draw_sample(struct painter *painter, const struct trace_counter *sample)
{
    struct metric metric = metric_of(painter, sample->metric);
    uint32_t device = process_device(painter->process, sample->device);
    if (!metric.name || !has_device(painter, device))
        return;
    double value = trace_counter_value(sample);
    char rate[64];
    if (counter_adds_up(metric.name)) {
        value *= (double)NS_PER_S / (double)(sample->span.end - sample->span.start);
        snprintf(rate, sizeof(rate), "%s/s", metric.unit ? metric.unit : "1");
        metric.unit = rate;
    }
    draw(painter, tracks_counter(&painter->tracks, device, metric.name, metric.unit),
         sample->span.start, value);
}

static void paint_gpu_metrics(struct painter *painter)
{
    const struct run *run = painter->process->run;
    struct trace_query query = {.kinds = 1U << TRACE_GPU_METRIC, .from = run->from, .to = run->to};
    struct trace_scan *scan = trace_scan_create(painter->process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        if (event->span.start >= run->from && event->span.state == EVENT_DONE)
            draw_sample(painter, &event->counter);
    trace_scan_destroy(scan);
}

static void draw_launch(const struct measured_launch *launch, void *context)
{
    struct painter *painter = context;
    uint32_t device = process_queue_device(painter->process, launch->queue);
    for (size_t i = 0; i < launch->value_count; i++) {
        struct metric metric = metric_of(painter, launch->values[i].metric);
        if (metric.name)
            draw(painter, tracks_counter(&painter->tracks, device, metric.name, metric.unit),
                 launch->span.start, launch->values[i].value);
    }
}

void paint_counters(struct painter *painter)
{
    paint_memory(painter);
    paint_gpu_metrics(painter);
    measured_visit(painter->process, draw_launch, painter);
}
