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
#include "analysis/select.h"
#include "export/timeline/details.h"
#include "export/timeline/painter.h"

#define HOST_KINDS                                                                                 \
    (1U << TRACE_CALL | 1U << TRACE_REGION | 1U << TRACE_MARK | 1U << TRACE_COLLECTIVE |           \
     1U << TRACE_HOST_SAMPLE | 1U << TRACE_WINDOW)

/* JSON's readers keep no larger number exactly. */
#define LARGEST_ARROW (UINT64_C(1) << 53)

enum {
    /* Work lies fewer calls than 64 times this behind its launch. */
    LAUNCH_WORDS = 1 << 16,
    MOST_WAITING = 256,
    EVENTS_PER_CHECK = 1 << 12,
};

/* Which of 64 successive calls were drawn with an arrow. */
struct launch_word {
    uint64_t number, bits;
};

struct scene {
    struct painter *painter;
    struct open_process *process;
    struct captions *captions;
    struct details details;
    /* The calls that a filter by kernel or device keeps. */
    struct map marks;
    /* An arrow's id is this plus its call's. */
    uint64_t arrow_base;
    struct launch_word *launches;
    ARRAY(struct trace_event) waiting;
    /* The values of measured launches, scanned alongside; and the first that is not used yet. */
    struct trace_scan *values;
    const struct trace_event *value;
    /* The collector has had the last word, so its notices say nothing more. */
    bool is_closed;
    bool has_work_in_flight;
};

static struct slice slice_of(struct scene *scene, const struct trace_span *span,
                             const char *category)
{
    const struct run *run = scene->process->run;
    captions_trim(scene->captions);
    scene->details.list.count = 0;
    return (struct slice){
        .start = timeline_time(run, span->start),
        .end = trace_span_has_end(span) ? timeline_time(run, span->end) : NONE64,
        .category = caption_of_word(scene->captions, category),
    };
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

/* 0 unless the call has been drawn: importers count an arrow from nowhere as an error. */
static uint64_t arrow_from(const struct scene *scene, uint64_t call)
{
    const struct launch_word *word = &scene->launches[call / 64 % LAUNCH_WORDS];
    return word->number == call / 64 && word->bits >> call % 64 & 1 ? scene->arrow_base + call : 0;
}

static uint64_t start_arrow(struct scene *scene, uint64_t call)
{
    struct launch_word *word = &scene->launches[call / 64 % LAUNCH_WORDS];
    /* Only a damaged trace has ids that repeat, fall that far, or are that large. */
    if (!call || arrow_from(scene, call) || word->number > call / 64 ||
        call > LARGEST_ARROW - scene->arrow_base)
        return 0;
    if (word->number != call / 64)
        *word = (struct launch_word){.number = call / 64};
    word->bits |= UINT64_C(1) << call % 64;
    scene->painter->last_arrow = MAX_OF(scene->painter->last_arrow, scene->arrow_base + call);
    return scene->arrow_base + call;
}

static void draw_call(struct scene *scene, const struct trace_call *call)
{
    static const struct trace_function unknown;
    const struct definitions *definitions = scene->process->definitions;
    const struct trace_function *function =
        definitions_get(definitions, TRACE_FUNCTION, call->function);
    function = function ? function : &unknown;
    struct slice slice = slice_of(scene, &call->span, "call");
    slice.name = caption_of_word(scene->captions, definitions_string(definitions, function->name));
    if (function->function_class == CLASS_LAUNCH || function->function_class == CLASS_COPY)
        slice.arrow_out = start_arrow(scene, call->id);
    details_add_call(&scene->details, call);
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

static struct slice slice_of_work(struct scene *scene, const struct trace_work *work,
                                  const char *category)
{
    struct slice slice = slice_of(scene, &work->span, category);
    slice.name = caption_of_work(scene->captions, work);
    details_add_work(&scene->details, work);
    return slice;
}

static void take_work(struct scene *scene, const struct trace_work *work)
{
    enum event_state state = work->span.state;
    scene->has_work_in_flight |=
        state == EVENT_UNFINISHED || (state >= EVENT_OPEN && !scene->is_closed);
    if (!select_time(scene->process->run, work->span.start) || !select_work(scene->process, work))
        return;
    if (state == EVENT_UNTIMED) {
        struct slice slice = slice_of_work(scene, work, "untimed");
        make_instant(&slice);
        draw(scene, ROW_UNTIMED_WORK, work->queue, &slice);
        return;
    }
    struct slice slice = slice_of_work(scene, work, work_kind_name(work->kind));
    slice.arrow_in = arrow_from(scene, work->call);
    add_values(scene, work);
    draw(scene, ROW_WORK, work->queue, &slice);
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
        struct slice slice = slice_of_work(scene, work, "unfinished");
        if (oldest && oldest->queue == work->queue) {
            make_instant(&slice);
        } else {
            oldest = work;
            slice.arrow_in = arrow_from(scene, work->call);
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

static void take_events(struct scene *scene)
{
    struct trace_scan *scan = scan_of(scene->process, HOST_KINDS | 1U << TRACE_WORK);
    size_t count = 0;
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        size_t waiting = scene->waiting.count;
        if (waiting == MOST_WAITING ||
            (waiting && event->span.start != scene->waiting.items->span.start))
            draw_waiting(scene);
        if (event->kind == TRACE_WORK)
            take_work(scene, &event->work);
        else if (!trace_scan_is_outdated(scan))
            take_host_event(scene, event);
        if (++count % EVENTS_PER_CHECK == 0 && ferror(scene->painter->canvas->stream))
            break;
    }
    trace_scan_destroy(scan);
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
        .details = {.captions = &painter->captions},
        .arrow_base = painter->last_arrow,
        .launches = xcalloc(LAUNCH_WORDS, sizeof(struct launch_word)),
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
    map_deinit(&scene.marks);
    free(scene.launches);
    free(scene.waiting.items);
}
