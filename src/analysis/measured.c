/* A launch's rows share a start and were added together, so a scan yields them in a row. */
#include "analysis/measured.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/select.h"

struct gathering {
    struct measured_launch launch;
    ARRAY(struct measured_value) values;
    measured_visitor *visit;
    void *context;
};

static bool is_selected(struct open_process *process, const struct trace_counter *row)
{
    struct trace_work work = {
        .span = row->span, .kind = WORK_KERNEL, .name = row->name, .queue = row->queue};
    return row->span.state == EVENT_DONE && select_time(process->run, row->span.start) &&
           select_work(process, &work);
}

static void hand_over(struct gathering *gathering)
{
    gathering->launch.values = gathering->values.items;
    gathering->launch.value_count = gathering->values.count;
    if (gathering->values.count)
        gathering->visit(&gathering->launch, gathering->context);
    gathering->values.count = 0;
}

static void gather(struct gathering *gathering, const struct trace_counter *row)
{
    if (row->call != gathering->launch.call || row->span.start != gathering->launch.span.start)
        hand_over(gathering);
    gathering->launch = (struct measured_launch){.span = row->span,
                                                 .call = row->call,
                                                 .name = row->name,
                                                 .queue = row->queue,
                                                 .device = row->device};
    struct measured_value value = {row->metric, trace_counter_value(row)};
    if (value.metric && isfinite(value.value))
        ARRAY_PUSH(&gathering->values, value);
}

void measured_visit(struct open_process *process, measured_visitor *visit, void *context)
{
    const struct run *run = process->run;
    struct trace_query query = {.kinds = 1U << TRACE_COUNTER, .from = run->from, .to = run->to};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    struct gathering gathering = {.visit = visit, .context = context};
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (is_selected(process, &event->counter))
            gather(&gathering, &event->counter);
    }
    hand_over(&gathering);
    free(gathering.values.items);
    trace_scan_destroy(scan);
}
