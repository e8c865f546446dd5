#include "analysis/sweep.h"

#include <stdlib.h>

#include "analysis/gap_finder.h"
#include "analysis/read_ahead.h"
#include "analysis/recorded.h"
#include "analysis/step_cutter.h"

/* The same for all processes. */
struct journey {
    const char *step_region;
    const struct ride *rides;
    size_t count;
    struct sharing *sharing;
};

/* One process's. */
struct leg {
    struct sweep sweep;
    const struct journey *journey;
    /* One for each ride. */
    void **states;
    enum function_class *classes;
};

#define CALL_RIDERS(leg, function, ...)                                                            \
    for (size_t ride = 0; ride < (leg)->journey->count; ride++) {                                  \
        const struct rider *rider = (leg)->journey->rides[ride].rider;                             \
        if (rider->function)                                                                       \
            rider->function(&(leg)->sweep, (leg)->states[ride], __VA_ARGS__);                      \
    }

static void visit_gap(const struct gap *gap, void *context)
{
    struct leg *leg = context;
    CALL_RIDERS(leg, gap, gap)
}

static void visit_step(const struct step *step, void *context)
{
    struct leg *leg = context;
    CALL_RIDERS(leg, step, step)
}

static void visit_event(struct leg *leg, const struct trace_event *event)
{
    for (size_t i = 0; i < leg->journey->count; i++) {
        const struct rider *rider = leg->journey->rides[i].rider;
        if (rider->kinds >> event->kind & 1)
            rider->event(&leg->sweep, leg->states[i], event);
    }
}

static enum function_class *list_classes(const struct definitions *definitions)
{
    uint32_t count = definitions_count(definitions, TRACE_FUNCTION);
    enum function_class *classes = xcalloc(count + 1, sizeof(*classes));
    for (uint32_t id = 1; id <= count; id++) {
        const struct trace_function *function = definitions_get(definitions, TRACE_FUNCTION, id);
        if (function && function->function_class < CLASS_COUNT)
            classes[id] = function->function_class;
    }
    return classes;
}

/* Returns the kinds of events that the riders want. */
static uint32_t begin_riders(struct leg *leg)
{
    uint32_t kinds = 0;
    for (size_t i = 0; i < leg->journey->count; i++) {
        const struct rider *rider = leg->journey->rides[i].rider;
        if (rider->begin)
            rider->begin(&leg->sweep, leg->states[i]);
        kinds |= rider->kinds;
    }
    return kinds;
}

static struct trace_scan *scan_all(const struct leg *leg, uint32_t kinds)
{
    struct trace_query query = {.kinds = kinds, .to = NONE64, .skips_shapes = true};
    for (size_t i = 0; i < leg->journey->count; i++) {
        const struct rider *rider = leg->journey->rides[i].rider;
        query.skips_shapes &= !rider->work && !(rider->kinds >> TRACE_WORK & 1);
    }
    return trace_scan_create(leg->sweep.process->reader, &query);
}

static void sweep_timeline(struct leg *leg, const struct intervals *windows)
{
    struct sweep *sweep = &leg->sweep;
    sweep->plan = step_plan_make(sweep->process, leg->journey->step_region, windows);
    struct step_cutter *cutter =
        step_cutter_create(sweep->process, &sweep->plan, windows, visit_step, leg);
    struct gap_finder *finder =
        gap_finder_create(sweep, leg->journey->sharing, windows, visit_gap, leg);
    uint32_t wanted = begin_riders(leg);

    struct read_ahead *events = read_ahead_create(
        scan_all(leg, wanted | GAP_FINDER_KINDS | step_cutter_kinds(&sweep->plan)),
        pass_slice_count(sweep->process, sweep->process->record->all.work) > 1);
    for (const struct trace_event *event; (event = read_ahead_next(events));) {
        bool is_timed_work = event->kind == TRACE_WORK && event->span.state == EVENT_DONE;
        if (is_timed_work)
            sweep->step = step_cutter_add(cutter, event);
        else if (sweep->plan.region)
            step_cutter_add(cutter, event);
        const struct host_call *call = gap_finder_add(finder, event);
        if (is_timed_work)
            CALL_RIDERS(leg, work, &event->work, call)
        if (wanted >> event->kind & 1)
            visit_event(leg, event);
    }
    read_ahead_destroy(events);
    step_cutter_finish(cutter);
    sweep->step = NULL;
    gap_finder_finish(finder);

    gap_finder_destroy(finder);
    step_cutter_destroy(cutter);
}

bool process_has_timeline(const struct run_process *process)
{
    return !process->is_light && !process->has_counters && process->all.work > process->all.untimed;
}

static void travel(struct leg *leg, struct open_process *process)
{
    leg->classes = list_classes(process->definitions);
    leg->sweep = (struct sweep){
        .process = process,
        .has_timeline = process_has_timeline(process->record),
        .classes = leg->classes,
    };
    if (leg->sweep.has_timeline) {
        struct intervals windows = recorded_windows(process);
        sweep_timeline(leg, process->record->capture ? &windows : NULL);
        free(windows.list.items);
        return;
    }
    struct trace_scan *scan = scan_all(leg, begin_riders(leg));
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        visit_event(leg, event);
    trace_scan_destroy(scan);
}

static void measure(struct open_process *process, void *result)
{
    struct leg *leg = result;
    leg->journey = process->context;
    leg->states = xcalloc(leg->journey->count, sizeof(void *));
    for (size_t i = 0; i < leg->journey->count; i++)
        leg->states[i] = xcalloc(1, leg->journey->rides[i].rider->state_size);
    travel(leg, process);
}

static void merge(struct open_process *process, void *result, void *context)
{
    (void)process;
    const struct journey *journey = context;
    struct leg *leg = result;
    for (size_t i = 0; i < journey->count; i++) {
        journey->rides[i].rider->merge(&leg->sweep, leg->states[i], journey->rides[i].context);
        free(leg->states[i]);
    }
    free(leg->states);
    free(leg->classes);
    free(leg->sweep.devices.items);
}

void sweep_run(struct run *run, const char *step_region, const struct ride *rides, size_t count)
{
    static const struct pass pass = {sizeof(struct leg), measure, merge};
    struct journey journey = {step_region, rides, count, sharing_create(run)};
    pass_run(run, &pass, &journey);
    sharing_destroy(journey.sharing);
}

void sweep_process(struct open_process *process, struct sharing *sharing, const struct rider *rider,
                   void *state)
{
    struct journey journey = {.rides = &(struct ride){rider, NULL}, .count = 1, .sharing = sharing};
    struct leg leg = {.journey = &journey, .states = &state};
    travel(&leg, process);
    free(leg.classes);
    free(leg.sweep.devices.items);
}

void sweep_explain_missing(struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        const char *option = process->is_light       ? "--light"
                             : process->has_counters ? "--counters"
                                                     : NULL;
        if (option)
            warnings_add(&run->warnings, "no-timeline", false,
                         "%s records no timeline of the device, so gaps and steps cannot be seen. "
                         "`kernpath record` without %s records one.",
                         option, option);
        else if (!process_has_timeline(process) && (process->all.work || process->all.samples))
            warnings_add(&run->warnings, "no-timeline", false,
                         "the trace has no times of GPU work, so gaps and steps cannot be seen. "
                         "`kernpath record` with no options records them.");
    }
}
