/*
 * Work comes by rising start, so a device's busy time grows only at its end, and work that starts
 * beyond that end closes a gap. blame.c splits the gap by cause. Each piece is then cut to the
 * process's wall time and to the recording's windows, and loses what another process filled.
 */
#include "analysis/gap_finder.h"

#include <stdlib.h>

#include "analysis/blame.h"
#include "analysis/recorded.h"
#include "analysis/stream_waits.h"

/* A larger value in a file is damage. */
#define GREATEST_OWN_CALL_NS 1000000

struct device_state {
    struct device_time time;
    bool has_work;
    uint64_t busy_until;
    uint32_t last_thread;
    /* Work with no times was issued since the last work began; work that never ended was, ever. */
    bool has_untimed, has_unfinished;
    /* How many windows had begun when the last work did. */
    size_t windows_begun;
    struct debt debt;
    struct foreign_work foreign;
};

struct gap_finder {
    struct sweep *sweep;
    const struct sharing *sharing;
    const struct intervals *windows;
    void (*visit)(const struct gap *piece, void *context);
    void *context;
    /* The process's wall time within the filter. */
    struct interval wall;
    /* The end of warm-up, or 0. */
    uint64_t warm_until;
    struct host_log log;
    struct stream_waits stream_waits;
    struct blamer blamer;
    /* By the run's devices; the last is for work on an unknown one. */
    ARRAY(struct device_state) devices;
    /* By string id: a kernel of this name has run. */
    bool *has_run;
    /* The gap in hand. */
    struct device_state *device;
    const struct trace_work *next;
    uint64_t number;
};

static void deliver(struct gap_finder *finder, struct gap *piece)
{
    piece->number = finder->number;
    piece->device = finder->device->time.device;
    piece->next = finder->next;
    bool has_own_row = piece->cause == GAP_REQUESTS || piece->cause == GAP_OTHER_PROCESS ||
                       piece->cause == GAP_EXIT || piece->cause == GAP_UNKNOWN;
    bool is_early = !finder->device->has_work || piece->start < finder->warm_until;
    piece->is_start_up = is_early && !has_own_row;
    finder->device->time.idle_ns += piece->end - piece->start;
    finder->visit(piece, finder->context);
}

/* What can be avoided lies at a piece's start. */
static struct gap part_of(const struct gap *piece, uint64_t start, uint64_t end)
{
    struct gap part = *piece;
    uint64_t avoidable_until = MIN_OF(piece->start + piece->avoidable_ns, end);
    part.start = start;
    part.end = end;
    part.avoidable_ns = avoidable_until > start ? avoidable_until - start : 0;
    return part;
}

static void split_by_process(struct gap_finder *finder, const struct gap *piece, uint64_t start,
                             uint64_t end)
{
    struct foreign_work *foreign = &finder->device->foreign;
    while (start < end) {
        if (foreign->busy.end <= start)
            *foreign = sharing_next(finder->sharing, finder->sweep->process->record,
                                    finder->device->time.device, start);
        struct gap part = foreign->busy.start > start
                              ? part_of(piece, start, MIN_OF(foreign->busy.start, end))
                              : (struct gap){.start = start,
                                             .end = MIN_OF(foreign->busy.end, end),
                                             .cause = GAP_OTHER_PROCESS,
                                             .covers_host = piece->cause == GAP_HOST,
                                             .host_path = piece->path,
                                             .is_estimated = foreign->is_coarse};
        deliver(finder, &part);
        start = part.end;
    }
}

/* Until a window's first work begins, work from before the window may be running. */
static void split_by_window(struct gap_finder *finder, const struct gap *piece, uint64_t start,
                            uint64_t end)
{
    const struct intervals *windows = finder->windows;
    for (size_t i = intervals_find(windows, start);
         i < windows->list.count && windows->list.items[i].start < end; i++) {
        struct interval window = windows->list.items[i];
        bool is_known = i < finder->device->windows_begun || piece->cause == GAP_REQUESTS;
        split_by_process(finder, is_known ? piece : &(struct gap){.cause = GAP_UNKNOWN},
                         MAX_OF(start, window.start), MIN_OF(end, window.end));
    }
}

static void take_piece(struct gap *piece, void *context)
{
    struct gap_finder *finder = context;
    uint64_t start = MAX_OF(piece->start, finder->wall.start);
    uint64_t end = MIN_OF(piece->end, finder->wall.end);
    if (start >= end)
        return;
    if (finder->windows)
        split_by_window(finder, piece, start, end);
    else if (start == piece->start && end == piece->end &&
             finder->device->foreign.busy.start >= end)
        deliver(finder, piece);
    else
        split_by_process(finder, piece, start, end);
}

static void take_whole(struct gap_finder *finder, uint64_t start, uint64_t end,
                       enum gap_cause cause)
{
    finder->device->debt.lead_ns = 0;
    take_piece(&(struct gap){.start = start, .end = end, .cause = cause}, finder);
}

/* Before a device's first work only compiling is told apart: it can take most of a short run. */
static void take_start_up(struct gap_finder *finder, uint64_t start, uint64_t end)
{
    for (uint64_t place = 1; place <= finder->log.count; place++) {
        const struct logged_call *entry = host_log_at(&finder->log, place);
        if (!entry || entry->call.function_class != CLASS_COMPILE || entry->call.end == NONE64)
            continue;
        struct gap compiling = {.start = MAX_OF(start, entry->call.start),
                                .end = MIN_OF(end, entry->call.end),
                                .cause = GAP_COMPILE,
                                .path = entry->call.path};
        if (compiling.start >= compiling.end)
            continue;
        take_whole(finder, start, compiling.start, GAP_START_UP);
        take_piece(&compiling, finder);
        start = compiling.end;
    }
    take_whole(finder, start, end, GAP_START_UP);
}

static struct interval wall_of(const struct open_process *process)
{
    const struct run_process *record = process->record;
    uint64_t start = MAX_OF(recorded_start(record), process->run->from);
    uint64_t last = record->status.time == NONE64 ? 0 : record->status.time;
    return (struct interval){start, MAX_OF(start, MIN_OF(last, process->run->to))};
}

struct gap_finder *gap_finder_create(struct sweep *sweep, const struct sharing *sharing,
                                     const struct intervals *windows,
                                     void (*visit)(const struct gap *piece, void *context),
                                     void *context)
{
    const struct open_process *process = sweep->process;
    const struct definitions *definitions = process->definitions;
    const char *own_cost = recorded_property(process, PROPERTY_OWN_CALL_NS);
    uint64_t own_call_ns = own_cost ? strtoull(own_cost, NULL, 10) : 0;
    bool has_start = !windows && !process->record->is_trimmed;
    struct gap_finder *finder = xmalloc(sizeof(*finder));
    *finder = (struct gap_finder){
        .sweep = sweep,
        .sharing = sharing,
        .windows = windows,
        .visit = visit,
        .context = context,
        .wall = wall_of(process),
        .warm_until = has_start ? sweep->plan.start_up_until : 0,
        .blamer = {.definitions = definitions,
                   .log = &finder->log,
                   .own_call_ns = own_call_ns <= GREATEST_OWN_CALL_NS ? own_call_ns : 0,
                   .visit = take_piece,
                   .context = finder},
        .has_run = xcalloc(definitions_count(definitions, TRACE_STRING) + 1, sizeof(bool)),
    };
    host_log_init(&finder->log, definitions);
    stream_waits_init(&finder->stream_waits, definitions);
    size_t known = process->run->devices.count;
    ARRAY_EXTEND(&finder->devices, known + 1);
    for (uint32_t i = 0; i <= known; i++)
        finder->devices.items[i].time.device = i < known ? i : NONE32;
    return finder;
}

void gap_finder_destroy(struct gap_finder *finder)
{
    host_log_deinit(&finder->log);
    stream_waits_deinit(&finder->stream_waits);
    blamer_deinit(&finder->blamer);
    free(finder->devices.items);
    free(finder->has_run);
    free(finder);
}

static void begin_gap(struct gap_finder *finder, struct device_state *device,
                      const struct trace_work *next)
{
    finder->device = device;
    finder->next = next;
    finder->number++;
}

static void close_gap(struct gap_finder *finder, struct device_state *device, struct gap_case *gap)
{
    const struct run_process *record = finder->sweep->process->record;
    bool lacks_start = !device->has_work && (record->missing_segments || record->is_trimmed);
    bool lacks_calls = gap->start < record->gap_until && record->gap_until <= gap->end;
    begin_gap(finder, device, gap->work);
    if (device->has_untimed || lacks_start || lacks_calls)
        take_whole(finder, gap->start, gap->end, GAP_UNKNOWN);
    else if (device->has_work || finder->windows)
        blame(&finder->blamer, gap);
    else
        take_start_up(finder, gap->start, gap->end);
}

static bool copy_blocks(const struct trace_work *work, const struct host_call *call)
{
    return work->kind == WORK_COPY && call->function_class == CLASS_COPY &&
           (work->from_memory == MEMORY_PAGEABLE || work->to_memory == MEMORY_PAGEABLE ||
            (work->span.end <= call->end && work->direction != DIRECTION_DEVICE_TO_DEVICE));
}

static void add_timed_work(struct gap_finder *finder, struct device_state *device,
                           const struct trace_work *work, const struct logged_call *call)
{
    struct gap_case gap = {
        .start = device->busy_until,
        .end = work->span.start,
        .thread_before = device->last_thread,
        .work = work,
        .call = call,
        .is_first_launch =
            work->kind == WORK_KERNEL && !work->graph && !finder->has_run[work->name],
        .debt = &device->debt,
    };
    gap.waited_for_stream = stream_waits_take(&finder->stream_waits, work,
                                              call ? call->call.start : 0, &gap.stream_wait_path);
    uint32_t wanted = finder->sweep->process->run->filter.device;
    if (wanted != NONE32 && wanted != device->time.device)
        return;
    if (gap.end > gap.start)
        close_gap(finder, device, &gap);

    uint64_t start = MAX_OF(MAX_OF(work->span.start, device->busy_until), finder->wall.start);
    uint64_t end = MIN_OF(work->span.end, finder->wall.end);
    device->time.busy_ns += end > start ? end - start : 0;
    if (work->span.end >= device->busy_until) {
        device->busy_until = work->span.end;
        device->last_thread = work->span.thread;
    }
    device->has_work = true;
    device->has_untimed = false;
    if (finder->windows)
        device->windows_begun = intervals_begun(finder->windows, work->span.start);
}

static const struct host_call *add_work(struct gap_finder *finder, const struct trace_work *work)
{
    uint32_t index = process_queue_device(finder->sweep->process, work->queue);
    struct device_state *device = &finder->devices.items[MIN_OF(index, finder->devices.count - 1)];
    if (work->span.state != EVENT_DONE) {
        device->has_untimed = true;
        device->has_unfinished |= work->span.state == EVENT_UNFINISHED;
        return NULL;
    }
    struct logged_call *call = host_log_find(&finder->log, work->call);
    if (call)
        call->call.blocks |= copy_blocks(work, &call->call);
    add_timed_work(finder, device, work, call);
    finder->has_run[work->name] = true;
    return call ? &call->call : NULL;
}

static void add_dependency(struct gap_finder *finder, const struct trace_dependency *dependency)
{
    struct logged_call *entry = host_log_find(&finder->log, dependency->call);
    stream_waits_add(&finder->stream_waits, dependency);
    if (!entry)
        return;
    enum function_class function_class = entry->call.function_class;
    if (dependency->kind == DEPENDENCY_QUEUE_WAITS && function_class == CLASS_WAIT)
        entry->call.blocks = false;
    if (dependency->kind == DEPENDENCY_HOST_WAITS &&
        (function_class == CLASS_WAIT || function_class == CLASS_COPY))
        entry->call.blocks = true;
}

const struct host_call *gap_finder_add(struct gap_finder *finder, const struct trace_event *event)
{
    if (event->kind == TRACE_WORK)
        return add_work(finder, &event->work);
    if (event->kind == TRACE_CALL)
        host_log_add_call(&finder->log, &event->call, finder->sweep->classes[event->call.function]);
    else if (event->kind == TRACE_DEPENDENCY)
        add_dependency(finder, &event->dependency);
    else if (event->kind == TRACE_HOST_SAMPLE)
        host_log_add_sample(&finder->log, &event->host_sample);
    return NULL;
}

/* A process that is still running, or was killed, has no exit: it was doing something. */
static void close_last_gap(struct gap_finder *finder, struct device_state *device)
{
    const struct trace_status *status = &finder->sweep->process->record->status;
    bool has_ended = status->state == PROCESS_ENDED || status->state == PROCESS_REPLACED;
    struct gap_case gap = {
        .start = device->busy_until,
        .end = has_ended ? finder->wall.end : MIN_OF(finder->wall.end, status->work_known_until),
        .thread_before = device->last_thread,
        .debt = &device->debt,
    };
    begin_gap(finder, device, NULL);
    device->debt.lead_ns = 0;
    if (device->has_untimed || device->has_unfinished || gap.end < gap.start)
        gap.end = gap.start;
    else if (has_ended && !finder->windows)
        take_whole(finder, gap.start, gap.end, GAP_EXIT);
    else
        blame(&finder->blamer, &gap);
    take_whole(finder, gap.end, finder->wall.end, GAP_UNKNOWN);
}

void gap_finder_finish(struct gap_finder *finder)
{
    for (size_t i = 0; i < finder->devices.count; i++) {
        struct device_state *device = &finder->devices.items[i];
        if (!device->has_work)
            continue;
        close_last_gap(finder, device);
        struct device_time *time = &device->time;
        time->wall_ns = finder->wall.end - finder->wall.start;
        time->unrecorded_ns = time->wall_ns - time->busy_ns - time->idle_ns;
        ARRAY_PUSH(&finder->sweep->devices, *time);
    }
}
