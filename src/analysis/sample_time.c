#include "analysis/sample_time.h"

#include <stdlib.h>

#include "base/clock.h"

static const struct device_limits *limits_of(const struct run *run, uint32_t device)
{
    if (device >= run->devices.count)
        return NULL;
    const struct device_limits *limits = &run->devices.items[device].limits;
    bool is_known =
        limits->units && limits->units != NONE64 && limits->clock_hz && limits->clock_hz != NONE64;
    return is_known ? limits : NULL;
}

static void add_launch(struct sample_time *time, struct open_process *process,
                       const struct trace_work *work)
{
    const struct device_limits *limits =
        limits_of(time->run, process_queue_device(process, work->queue));
    const uint32_t *grid = work->shape.grid;
    double blocks = (double)grid[0] * grid[1] * grid[2];
    if (!limits || grid[0] == NONE32 || blocks == 0)
        return;

    uint32_t name = translate_kernel_name(&process->translator, work->name);
    uint64_t number = map_get(&time->kernels, name);
    if (!number) {
        ARRAY_PUSH(&time->uses, (struct unit_use){0});
        number = time->uses.count;
        map_put(&time->kernels, name, number);
    }
    time->uses.items[number - 1].shares += MIN_OF(blocks / (double)limits->units, 1.0);
    time->uses.items[number - 1].launches++;
}

void sample_time_init(struct sample_time *time, struct open_process *process)
{
    const struct run_process *record = process->record;
    *time = (struct sample_time){
        .run = process->run,
        .period_cycles = record->is_light ? record->sample_period_cycles : 0,
    };
    if (!time->period_cycles)
        return;
    struct trace_query query = {.kinds = 1U << TRACE_WORK, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        if (event->work.kind == WORK_KERNEL)
            add_launch(time, process, &event->work);
    trace_scan_destroy(scan);
}

void sample_time_deinit(struct sample_time *time)
{
    map_deinit(&time->kernels);
    free(time->uses.items);
}

uint64_t sample_time_of(const struct sample_time *time, uint32_t name, uint32_t device,
                        uint64_t samples)
{
    const struct device_limits *limits = time->period_cycles ? limits_of(time->run, device) : NULL;
    if (!limits)
        return 0;
    double units = (double)limits->units;
    uint64_t number = map_get(&time->kernels, name);
    if (number) {
        const struct unit_use *use = &time->uses.items[number - 1];
        units *= use->shares / (double)use->launches;
    }
    double cycles = (double)samples * (double)time->period_cycles / units;
    double ns = cycles * (double)NS_PER_S / (double)limits->clock_hz + 0.5;
    return ns < (double)INT64_MAX ? (uint64_t)ns : INT64_MAX;
}
