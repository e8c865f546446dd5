/*
 * One scan of a process draws its events as they come.
 *
 * A few wait until the scan has moved past their start. Regions that start together are then put
 * outermost first. A notice that something is open has the start of its final row and comes before
 * it, so one that is left by then has none: the recording stopped during it.
 */
#include <stdlib.h>

#include "analysis/health.h"
#include "analysis/inflight.h"
#include "analysis/read_ahead.h"
#include "analysis/select.h"
#include "export/timeline/details.h"
#include "export/timeline/looks.h"
#include "export/timeline/painter.h"

#define HOST_KINDS                                                                                 \
    (1U << TRACE_CALL | 1U << TRACE_REGION | 1U << TRACE_MARK | 1U << TRACE_COLLECTIVE |           \
     1U << TRACE_HOST_SAMPLE | 1U << TRACE_WINDOW)

enum {
    MOST_WAITING = 256,
    LEAST_WORK_TO_READ_AHEAD = 20000,
    EVENTS_PER_CHECK = 1 << 12,
};

struct scene {
    struct painter *painter;
    struct open_process *process;
    struct captions *captions;
    struct details details;
    struct looks *looks;
    /* The calls that a filter by kernel or device keeps. */
    struct map marks;
    ARRAY(struct trace_event) waiting;
    /* The values of measured launches, scanned alongside; and the first that is not used yet. */
    struct trace_scan *values;
    const struct trace_event *value;
    /* The collector has had the last word, so its notices say nothing more. */
    bool is_closed;
    bool has_work_in_flight, has_failed;
    size_t event_count;
};

static struct slice slice_with(struct scene *scene, const struct trace_span *span,
                               struct buffer *look)
{
    const struct run *run = scene->process->run;
    captions_trim(scene->captions);
    scene->details.list.count = 0;
    return (struct slice){
        .start = timeline_time(run, span->start),
        .end = trace_span_has_end(span) ? timeline_time(run, span->end) : NONE64,
        .look = look,
    };
}

/* For the kinds of events that are few. */
static struct slice slice_of(struct scene *scene, const struct trace_span *span,
                             const char *category)
{
    struct slice slice = slice_with(scene, span, look_of_other(scene->looks));
    slice.category = caption_of_word(scene->captions, category);
    return slice;
}

static void make_instant(struct slice *slice)
{
    slice->is_instant = true;
    slice->end = slice->start;
}

static void draw(struct scene *scene, enum row_kind row, uint32_t owner, struct slice *slice)
{
    slice->fields = scene->details.list.items;
    slice->field_count = scene->details.list.count;
    tracks_place(&scene->painter->tracks, row, owner, slice);
    scene->painter->canvas->slice(scene->painter->canvas, slice);
}

static void draw_call(struct scene *scene, const struct trace_call *call)
{
    static const struct trace_function unknown;
    const struct definitions *definitions = scene->process->definitions;
    const struct trace_function *function =
        definitions_get(definitions, TRACE_FUNCTION, call->function);
    function = function ? function : &unknown;
    struct slice slice = slice_with(scene, &call->span, look_of_call(scene->looks, call));
    if (!slice.look->size) {
        slice.category = caption_of_word(scene->captions, "call");
        slice.name =
            caption_of_word(scene->captions, definitions_string(definitions, function->name));
        details_add_call(&scene->details, call);
    }
    if (function->function_class == CLASS_LAUNCH || function->function_class == CLASS_COPY)
        slice.arrow_out = arrows_start(scene->painter->arrows, call->id);
    draw(scene, ROW_CALLS, call->span.thread, &slice);
}

static void draw_region(struct scene *scene, const struct trace_event *event)
{
    struct slice slice =
        slice_of(scene, &event->span, event->kind == TRACE_MARK ? "mark" : "region");
    slice.name = caption_of_word(scene->captions,
                                 region_name(scene->process->definitions, event->span.region));
    if (event->kind == TRACE_MARK)
        make_instant(&slice);
    draw(scene, ROW_REGIONS, event->span.thread, &slice);
}

static void draw_collective(struct scene *scene, const struct trace_collective *collective)
{
    struct slice slice = slice_of(scene, &collective->span, "collective");
    slice.name =
        caption_of_word(scene->captions, collective_operation_name(collective->what.operation));
    make_instant(&slice);
    details_add_collective(&scene->details, collective);
    draw(scene, ROW_REGIONS, collective->span.thread, &slice);
}

static void draw_host_sample(struct scene *scene, const struct trace_host_sample *sample)
{
    struct slice slice = slice_of(scene, &sample->span, "sample");
    slice.name = caption_of_place(scene->captions, sample->span.path);
    if (!slice.name)
        slice.name = caption_of_word(scene->captions, "[native code]");
    details_add_host_sample(&scene->details, sample);
    draw(scene, ROW_HOST_SAMPLES, sample->span.thread, &slice);
}

static void draw_window(struct scene *scene, const struct trace_span *window)
{
    struct slice slice = slice_of(scene, window, "window");
    slice.name = caption_of_word(scene->captions, "recorded");
    draw(scene, ROW_WINDOWS, 0, &slice);
}

static void draw_host_event(struct scene *scene, const struct trace_event *event)
{
    if (event->kind == TRACE_CALL)
        draw_call(scene, &event->call);
    else if (event->kind == TRACE_COLLECTIVE)
        draw_collective(scene, &event->collective);
    else if (event->kind == TRACE_HOST_SAMPLE)
        draw_host_sample(scene, &event->host_sample);
    else if (event->kind == TRACE_WINDOW)
        draw_window(scene, &event->span);
    else
        draw_region(scene, event);
}

/* A launch's values have its start and its call. */
static void add_values(struct scene *scene, const struct trace_work *work)
{
    const struct definitions *definitions = scene->process->definitions;
    for (; scene->value; scene->value = trace_scan_next(scene->values)) {
        const struct trace_counter *value = &scene->value->counter;
        if (value->span.start < work->span.start)
            continue;
        if (value->span.start > work->span.start || value->call != work->call)
            return;
        const struct trace_metric *metric =
            definitions_get(definitions, TRACE_METRIC, value->metric);
        if (metric)
            details_add_real(&scene->details, definitions_string(definitions, metric->name),
                             trace_counter_value(value));
    }
}

static void describe_work(struct scene *scene, const struct trace_work *work, const char *category,
                          struct slice *slice)
{
    slice->category = caption_of_word(scene->captions, category);
    slice->name = caption_of_work(scene->captions, work);
    details_add_work(&scene->details, work);
}

static void draw_untimed_work(struct scene *scene, const struct trace_work *work)
{
    struct slice slice = slice_with(scene, &work->span, look_of_work(scene->looks, work));
    if (!slice.look->size)
        describe_work(scene, work, "untimed", &slice);
    make_instant(&slice);
    draw(scene, ROW_UNTIMED_WORK, work->queue, &slice);
}

static void draw_work(struct scene *scene, const struct trace_work *work)
{
    struct buffer *look =
        scene->value ? look_of_other(scene->looks) : look_of_work(scene->looks, work);
    struct slice slice = slice_with(scene, &work->span, look);
    if (!look->size)
        describe_work(scene, work, work_kind_name(work->kind), &slice);
    add_values(scene, work);
    slice.arrow_in = arrows_find(scene->painter->arrows, work->call);
    draw(scene, ROW_WORK, work->queue, &slice);
}

static void take_work(struct scene *scene, const struct trace_work *work)
{
    enum event_state state = work->span.state;
    scene->has_work_in_flight |=
        state == EVENT_UNFINISHED || (state >= EVENT_OPEN && !scene->is_closed);
    if (!select_time(scene->process->run, work->span.start) || !select_work(scene->process, work))
        return;
    if (state == EVENT_UNTIMED)
        draw_untimed_work(scene, work);
    else
        draw_work(scene, work);
}

/* The oldest of each queue is drawn as never ending, and what waits behind it as instants. */
static void draw_work_in_flight(struct scene *scene)
{
    CLEANUP(inflight_deinit) struct inflight inflight = {0};
    inflight_find(scene->process, &inflight);
    const struct trace_work *oldest = NULL;
    for (size_t i = 0; i < inflight.work.count; i++) {
        const struct trace_work *work = &inflight.work.items[i].work;
        struct trace_work as_run = *work;
        as_run.span.state = EVENT_UNTIMED;
        if (work->span.state == EVENT_UNTIMED ||
            !select_time(scene->process->run, work->span.start) ||
            !select_work(scene->process, &as_run))
            continue;
        struct slice slice = slice_with(scene, &work->span, look_of_other(scene->looks));
        describe_work(scene, work, "unfinished", &slice);
        if (oldest && oldest->queue == work->queue) {
            make_instant(&slice);
        } else {
            oldest = work;
            slice.arrow_in = arrows_find(scene->painter->arrows, work->call);
        }
        draw(scene, ROW_UNFINISHED_WORK, work->queue, &slice);
    }
}

/* A viewer ends the timeline at its last event, which would leave a hang no width. */
static void draw_last_word(struct scene *scene, const struct trace_status *status)
{
    if (status->state == PROCESS_ENDED || !select_time(scene->process->run, status->time))
        return;
    struct slice slice = slice_of(scene, &(struct trace_span){.start = status->time}, "end");
    slice.name = caption_of_word(scene->captions, "the trace stops here");
    make_instant(&slice);
    details_add_word(&scene->details, "process", process_state_name(status->state));
    draw(scene, ROW_WINDOWS, 0, &slice);
}

/* A region's path has a higher id than those around it. */
static int compare_outermost_first(const void *left, const void *right)
{
    const struct trace_span *a = &((const struct trace_event *)left)->span;
    const struct trace_span *b = &((const struct trace_event *)right)->span;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->region > b->region) - (a->region < b->region);
}

static void draw_waiting(struct scene *scene)
{
    qsort(scene->waiting.items, scene->waiting.count, sizeof(struct trace_event),
          compare_outermost_first);
    for (size_t i = 0; i < scene->waiting.count; i++)
        draw_host_event(scene, &scene->waiting.items[i]);
    scene->waiting.count = 0;
}

static bool is_notice_of(const struct trace_event *notice, const struct trace_event *event)
{
    if (notice->span.state < EVENT_OPEN || notice->kind != event->kind)
        return false;
    if (event->kind == TRACE_CALL)
        return notice->call.id == event->call.id;
    return notice->span.thread == event->span.thread &&
           (event->kind != TRACE_REGION || notice->span.region == event->span.region);
}

static void drop_notice_of(struct scene *scene, const struct trace_event *event)
{
    for (size_t i = 0; i < scene->waiting.count; i++) {
        if (is_notice_of(&scene->waiting.items[i], event)) {
            scene->waiting.items[i] = scene->waiting.items[--scene->waiting.count];
            return;
        }
    }
}

static void take_host_event(struct scene *scene, const struct trace_event *event)
{
    bool is_notice = event->span.state >= EVENT_OPEN;
    if ((is_notice && scene->is_closed) || !select_host_event(scene->process, event, &scene->marks))
        return;
    drop_notice_of(scene, event);
    if (!is_notice && event->kind != TRACE_REGION) {
        draw_host_event(scene, event);
        return;
    }
    /* Arguments do not outlast the event. */
    struct trace_event kept = *event;
    if (kept.kind == TRACE_CALL)
        kept.call.signature = 0;
    ARRAY_PUSH(&scene->waiting, kept);
}

static struct trace_scan *scan_of(struct open_process *process, uint32_t kinds)
{
    struct trace_query query = {
        .kinds = kinds, .from = process->run->from, .to = process->run->to, .with_repeats = true};
    return trace_scan_create(process->reader, &query);
}

static void take_event(struct scene *scene, const struct trace_event *event)
{
    size_t waiting = scene->waiting.count;
    if (waiting == MOST_WAITING ||
        (waiting && event->span.start != scene->waiting.items->span.start))
        draw_waiting(scene);
    if (scene->event_count++ % EVENTS_PER_CHECK == 0)
        scene->has_failed = ferror(scene->painter->canvas->stream);
    if (scene->has_failed)
        return;
    if (event->kind == TRACE_WORK)
        take_work(scene, &event->work);
    else
        take_host_event(scene, event);
}

/* Arguments, counters and a flight recorder's gap each need the reader while events come. */
static bool can_read_ahead(const struct scene *scene)
{
    const struct run_process *record = scene->process->record;
    return record->all.work >= LEAST_WORK_TO_READ_AHEAD && !record->has_arguments &&
           !scene->value &&
           (scene->is_closed || !trace_reader_process(scene->process->reader)->trimmed_segments);
}

static void take_events(struct scene *scene)
{
    struct trace_scan *scan = scan_of(scene->process, HOST_KINDS | 1U << TRACE_WORK);
    const struct trace_event *event;
    if (can_read_ahead(scene)) {
        struct read_ahead *ahead = read_ahead_create(scan, true);
        while ((event = read_ahead_next(ahead)))
            take_event(scene, event);
        read_ahead_destroy(ahead);
    } else {
        while ((event = trace_scan_next(scan)))
            if (!trace_scan_is_outdated(scan))
                take_event(scene, event);
        trace_scan_destroy(scan);
    }
    if (scene->waiting.count)
        draw_waiting(scene);
}

void paint_slices(struct painter *painter)
{
    struct open_process *process = painter->process;
    const struct trace_status *status = &trace_reader_process(process->reader)->status;
    enum process_state state = status->state;
    struct scene scene = {
        .painter = painter,
        .process = process,
        .captions = &painter->captions,
        .details = {.captions = &painter->captions,
                    .has_arguments = process->record->has_arguments},
        .looks = looks_create(),
        .values = scan_of(process, 1U << TRACE_COUNTER),
        .is_closed = state == PROCESS_ENDED || state == PROCESS_REPLACED || state == PROCESS_CUT,
    };
    scene.value = trace_scan_next(scene.values);
    select_mark_calls(process, &scene.marks);
    take_events(&scene);
    if (scene.has_work_in_flight)
        draw_work_in_flight(&scene);
    draw_last_word(&scene, status);

    trace_scan_destroy(scene.values);
    details_deinit(&scene.details);
    looks_destroy(scene.looks);
    map_deinit(&scene.marks);
    free(scene.waiting.items);
}
