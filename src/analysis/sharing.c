/*
 * Processes are read one by one, so the busy stretches of those that share a device are kept in
 * memory first. Their number is bounded: a list that is full closes its shortest pauses.
 */
#include "analysis/sharing.h"

#include <stdlib.h>

enum {
    INTERVAL_BUDGET = 1 << 21,
    LEAST_INTERVALS = 256,
    FIRST_SLACK_NS = 1000,
};

/* A process on a device. */
struct tenant {
    const struct run_process *process;
    struct intervals busy;
    /* Shorter pauses have been closed. */
    uint64_t slack;
};

struct tenants {
    ARRAY(struct tenant) list;
};

struct sharing {
    /* By the run's devices. */
    struct tenants *devices;
    size_t device_count;
    size_t intervals_per_tenant;
};

static void find_devices(struct open_process *process, void *result)
{
    size_t count;
    const struct totals_row *rows = totals_rows(trace_reader_totals(process->reader), &count);
    for (size_t i = 0; i < count; i++)
        if (rows[i].key.event_kind == TRACE_WORK && rows[i].timed)
            map_put(result, process_queue_device(process, rows[i].key.queue), true);
}

static void add_tenants(struct open_process *process, void *result, void *context)
{
    struct sharing *sharing = context;
    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(result, &position));)
        if (entry->key < sharing->device_count)
            ARRAY_PUSH(&sharing->devices[entry->key].list,
                       (struct tenant){.process = process->record});
    map_deinit(result);
}

static void coarsen(struct tenant *tenant)
{
    struct intervals fine = tenant->busy;
    tenant->slack = MAX_OF(sum_of(tenant->slack, tenant->slack), FIRST_SLACK_NS);
    tenant->busy = (struct intervals){0};
    for (size_t i = 0; i < fine.list.count; i++)
        intervals_add(&tenant->busy, fine.list.items[i], tenant->slack);
    free(fine.list.items);
}

/* NULL unless the process shares the device. */
static struct tenant *tenant_of(const struct sharing *sharing, const struct run_process *process,
                                uint32_t device)
{
    if (device >= sharing->device_count || sharing->devices[device].list.count < 2)
        return NULL;
    struct tenants *tenants = &sharing->devices[device];
    for (size_t i = 0; i < tenants->list.count; i++)
        if (tenants->list.items[i].process == process)
            return &tenants->list.items[i];
    return NULL;
}

/* It changes only the process's own tenants. */
static void measure_busy(struct open_process *process, void *unused)
{
    (void)unused;
    const struct sharing *sharing = process->context;
    CLEANUP(map_deinit) struct map by_queue = {0};
    for (uint32_t queue = 0; queue < process->queue_devices.count; queue++) {
        struct tenant *tenant =
            tenant_of(sharing, process->record, process_queue_device(process, queue));
        if (tenant)
            map_put(&by_queue, queue, map_value_of(tenant));
    }
    if (!by_queue.count)
        return;

    struct trace_query query = {.kinds = 1U << TRACE_WORK, .to = NONE64, .skips_shapes = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        struct tenant *tenant = map_pointer_of(map_get(&by_queue, event->work.queue));
        if (!tenant || event->span.state != EVENT_DONE || event->span.end == event->span.start)
            continue;
        intervals_add(&tenant->busy, (struct interval){event->span.start, event->span.end},
                      tenant->slack);
        while (tenant->busy.list.count > sharing->intervals_per_tenant)
            coarsen(tenant);
    }
    trace_scan_destroy(scan);
}

struct sharing *sharing_create(struct run *run)
{
    struct sharing *sharing = xcalloc(1, sizeof(*sharing));
    size_t working = 0, tenants = 0;
    for (size_t i = 0; i < run->processes.count; i++)
        working += run->processes.items[i].all.work > 0;
    if (working < 2)
        return sharing;

    sharing->device_count = run->devices.count;
    sharing->devices = xcalloc(sharing->device_count, sizeof(*sharing->devices));
    pass_run(run, &(struct pass){sizeof(struct map), find_devices, add_tenants}, sharing);
    for (size_t i = 0; i < sharing->device_count; i++)
        tenants += sharing->devices[i].list.count > 1 ? sharing->devices[i].list.count : 0;
    if (tenants) {
        sharing->intervals_per_tenant = MAX_OF(INTERVAL_BUDGET / tenants, LEAST_INTERVALS);
        pass_run(run, &(struct pass){.measure = measure_busy}, sharing);
    }
    return sharing;
}

void sharing_destroy(struct sharing *sharing)
{
    for (size_t device = 0; device < sharing->device_count; device++) {
        struct tenants *tenants = &sharing->devices[device];
        for (size_t i = 0; i < tenants->list.count; i++)
            free(tenants->list.items[i].busy.list.items);
        free(tenants->list.items);
    }
    free(sharing->devices);
    free(sharing);
}

struct foreign_work sharing_next(const struct sharing *sharing, const struct run_process *own,
                                 uint32_t device, uint64_t time)
{
    struct foreign_work next = {.busy = {NONE64, NONE64}};
    for (size_t i = 0; device < sharing->device_count && i < sharing->devices[device].list.count;
         i++) {
        const struct tenant *tenant = &sharing->devices[device].list.items[i];
        size_t index = intervals_find(&tenant->busy, time);
        if (tenant->process != own && index < tenant->busy.list.count &&
            tenant->busy.list.items[index].start < next.busy.start)
            next = (struct foreign_work){tenant->busy.list.items[index], tenant->slack > 0};
    }
    return next;
}
