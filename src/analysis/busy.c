#include "analysis/busy.h"

#include <stdlib.h>

#include "analysis/recorded.h"
#include "analysis/select.h"

/* Work comes by rising start, so the union grows only at its end. */
static void measure(struct open_process *process, void *result)
{
    const struct run *run = process->run;
    struct busy *busy = result;
    if (!process->record->all.work)
        return;

    /* The last item is for work on an unknown device. */
    size_t unknown = run->devices.count;
    AUTO_FREE uint64_t *covered_until = xcalloc(unknown + 1, sizeof(*covered_until));
    /* The wall time. A file that was cut short can hold work from after its last status. */
    uint64_t from = MAX_OF(run->from, recorded_start(process->record));
    uint64_t to = MIN_OF(run->to, process->record->status.time);
    struct trace_query query = {
        .kinds = 1U << TRACE_WORK, .from = run->from, .to = run->to, .skips_shapes = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (event->span.state != EVENT_DONE || !select_work(process, &event->work))
            continue;
        uint32_t device = process_queue_device(process, event->work.queue);
        uint64_t *covered = &covered_until[MIN_OF(device, unknown)];
        uint64_t start = MAX_OF(MAX_OF(event->span.start, from), *covered);
        uint64_t end = MIN_OF(event->span.end, to);
        if (end <= start)
            continue;
        busy->busy_ns = sum_of(busy->busy_ns, end - start);
        busy->active_ns = sum_of(busy->active_ns, end - (*covered ? *covered : start));
        busy->devices += !*covered;
        *covered = end;
    }
    trace_scan_destroy(scan);
}

static void merge(struct open_process *process, void *result, void *context)
{
    struct busy *all = context;
    all[process->record - process->run->processes.items] = *(struct busy *)result;
}

struct busy *busy_measure(struct run *run)
{
    static const struct pass pass = {sizeof(struct busy), measure, merge};
    struct busy *all = xcalloc(run->processes.count, sizeof(*all));
    pass_run(run, &pass, all);
    return all;
}
