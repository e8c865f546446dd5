/*
 * The first scan keeps the rows that have no end, and drops each when its last row comes. The
 * second starts at the oldest work that is left, and looks for proof that it finished after all: a
 * row that a device's clock put before its call, or a wait that returned. Records take a moment to
 * come, so without the waits a process that is killed just after one would seem to have hung.
 */
#include "analysis/inflight.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/recorded.h"
#include "base/clock.h"

/* The collector stores no work that starts earlier than this before its call. */
#define EARLIEST_START_NS NS_PER_S
/* An older sample is of a thread that has ended or moved on. */
#define SAMPLE_LIFETIME_NS (2 * NS_PER_S)

/* Work is kept by its call's id, or by one of these and a number. */
#define PIECE_KEY (UINT64_C(1) << 63)
#define UNTIMED_KEY (UINT64_C(1) << 62)

struct issuer {
    uint32_t function;
    /* NONE64 unless it returned. */
    uint64_t end;
};

struct thread_history {
    /* The outermost open call, and the outermost one inside it that has a path. */
    struct trace_call outer, inner;
    struct trace_host_sample sample;
    /* Its latest call, if that is a wait that succeeded. */
    struct trace_call wait;
};

struct search {
    const struct open_process *process;
    struct trace_status status;
    const char *fault_result;
    /* To a struct unfinished_work, and from a thread's id to its struct thread_history. */
    struct map work, threads;
    uint32_t untimed_count;
    /* From the calls of what the first scan left to a struct issuer. */
    struct map issuers;
    /* By queue and by device: all that was issued there before this time has finished. */
    struct map queue_waits, device_waits;
    struct inflight *result;
};

void inflight_deinit(struct inflight *inflight)
{
    free(inflight->work.items);
    free(inflight->threads.items);
}

/* Once a collector has had the last word, its earlier notices say nothing more. */
static bool is_open(const struct search *search, const struct trace_span *span)
{
    enum process_state state = search->status.state;
    bool has_ended = state == PROCESS_ENDED || state == PROCESS_REPLACED || state == PROCESS_CUT;
    bool is_notice = span->state == EVENT_OPEN || span->state == EVENT_CARRIED;
    return span->state == EVENT_UNFINISHED || (is_notice && !has_ended);
}

static struct thread_history *history_of(struct search *search, uint32_t thread)
{
    struct thread_history *history = map_pointer_of(map_get(&search->threads, thread));
    if (!history) {
        history = xcalloc(1, sizeof(*history));
        map_put(&search->threads, thread, map_value_of(history));
    }
    return history;
}

static void forget_work(struct search *search, uint64_t key)
{
    if (search->work.count)
        free(map_pointer_of(map_remove(&search->work, key)));
}

static void forget_earlier_rows(struct search *search, const struct trace_work *work)
{
    forget_work(search, work->call);
    if (work->piece)
        forget_work(search, PIECE_KEY | work->piece);
}

static void keep_work(struct search *search, uint64_t key, struct trace_work work)
{
    struct unfinished_work *kept = xmalloc(sizeof(*kept));
    *kept = (struct unfinished_work){.work = work};
    forget_work(search, key);
    map_put(&search->work, key, map_value_of(kept));
}

static void take_work(struct search *search, struct trace_work work)
{
    forget_earlier_rows(search, &work);
    if (is_open(search, &work.span)) {
        keep_work(search, work.piece ? PIECE_KEY | work.piece : work.call, work);
    } else if (work.span.state == EVENT_UNTIMED && search->fault_result && work.call) {
        /* A vendor's library may hand over what a fault cut off as work with no times. */
        work.piece = ++search->untimed_count;
        keep_work(search, UNTIMED_KEY | work.piece, work);
    }
}

static bool reports_fault(const struct search *search, const struct trace_call *call)
{
    if (!search->fault_result || call->outcome != OUTCOME_FAILED)
        return false;
    const char *result = definitions_string(search->process->definitions, call->result);
    return result && strcmp(result, search->fault_result) == 0;
}

/* Any later row at a call's depth or above shows that the call is over, or repeats it. */
static void take_call(struct search *search, const struct trace_call *call)
{
    if (!search->result->fault.id && reports_fault(search, call))
        search->result->fault = *call;
    struct thread_history *history = history_of(search, call->span.thread);
    if (call->depth <= history->outer.depth)
        history->outer.id = 0;
    if (call->depth <= history->inner.depth)
        history->inner.id = 0;
    if (!is_open(search, &call->span))
        return;
    if (!history->outer.id)
        history->outer = *call;
    else if (!history->inner.id && call->span.path)
        history->inner = *call;
}

static void find_open(struct search *search)
{
    struct trace_query query = {
        .kinds = 1U << TRACE_CALL | 1U << TRACE_WORK | 1U << TRACE_HOST_SAMPLE,
        .to = NONE64,
        .with_repeats = true,
    };
    struct trace_scan *scan = trace_scan_create(search->process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (trace_scan_is_outdated(scan))
            continue;
        if (event->kind == TRACE_WORK)
            take_work(search, event->work);
        else if (event->kind == TRACE_CALL)
            take_call(search, &event->call);
        else
            history_of(search, event->span.thread)->sample = event->host_sample;
    }
    trace_scan_destroy(scan);
}

static void note_call(struct search *search, const struct trace_call *call)
{
    struct issuer *issuer = map_pointer_of(map_get(&search->issuers, call->id));
    if (issuer)
        *issuer = (struct issuer){call->function, call->span.end};
    const struct trace_function *function =
        definitions_get(search->process->definitions, TRACE_FUNCTION, call->function);
    if (function && function->function_class == CLASS_WAIT && call->span.state == EVENT_DONE &&
        call->outcome == OUTCOME_OK)
        history_of(search, call->span.thread)->wait = *call;
}

static void note_dependency(struct search *search, const struct trace_dependency *dependency)
{
    const struct trace_call *wait = &history_of(search, dependency->span.thread)->wait;
    if (dependency->kind != DEPENDENCY_HOST_WAITS || dependency->event || !wait->id ||
        dependency->call != wait->id || !wait->span.start)
        return;
    if (dependency->queue)
        map_put(&search->queue_waits, dependency->queue, wait->span.start);
    else if (dependency->device)
        map_put(&search->device_waits, dependency->device, wait->span.start);
}

/* A flight recorder may have dropped the call, which has then long returned. */
static void expect_issuer(struct search *search, const struct trace_work *work)
{
    if (map_get(&search->issuers, work->call))
        return;
    struct issuer *issuer = xmalloc(sizeof(*issuer));
    *issuer = (struct issuer){.end = work->span.start};
    map_put(&search->issuers, work->call, map_value_of(issuer));
}

static void find_proofs(struct search *search)
{
    uint64_t oldest = NONE64;
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&search->work, &position));) {
        const struct unfinished_work *kept = map_pointer_of(entry->value);
        oldest = MIN_OF(oldest, kept->work.span.start);
        expect_issuer(search, &kept->work);
    }
    struct trace_query query = {
        .kinds = 1U << TRACE_CALL | 1U << TRACE_WORK | 1U << TRACE_DEPENDENCY,
        .from = oldest - MIN_OF(oldest, EARLIEST_START_NS),
        .to = NONE64,
        .with_repeats = true,
    };
    struct trace_scan *scan = trace_scan_create(search->process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (event->kind == TRACE_CALL)
            note_call(search, &event->call);
        else if (event->kind == TRACE_DEPENDENCY)
            note_dependency(search, &event->dependency);
        else if (event->span.state == EVENT_DONE)
            forget_earlier_rows(search, &event->work);
    }
    trace_scan_destroy(scan);
}

/* Work whose queue is unknown can only be on the process's one device. */
static bool was_waited_for(const struct search *search, const struct trace_work *work,
                           uint64_t issued)
{
    const struct definitions *definitions = search->process->definitions;
    const struct trace_queue *queue = definitions_get(definitions, TRACE_QUEUE, work->queue);
    uint32_t device = queue ? queue->device : definitions_count(definitions, TRACE_DEVICE) == 1;
    return issued <= map_get(&search->queue_waits, work->queue) ||
           issued <= map_get(&search->device_waits, device);
}

static int compare_work(const void *left, const void *right)
{
    const struct trace_work *a = &((const struct unfinished_work *)left)->work;
    const struct trace_work *b = &((const struct unfinished_work *)right)->work;
    if (a->queue != b->queue)
        return a->queue < b->queue ? -1 : 1;
    if (a->call != b->call)
        return a->call < b->call ? -1 : 1;
    return (a->piece > b->piece) - (a->piece < b->piece);
}

static void list_work(const struct search *search, struct inflight *result)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&search->work, &position));) {
        struct unfinished_work *kept = map_pointer_of(entry->value);
        const struct issuer *issuer = map_pointer_of(map_get(&search->issuers, kept->work.call));
        kept->function = issuer->function;
        if (!was_waited_for(search, &kept->work, issuer->end))
            ARRAY_PUSH(&result->work, *kept);
    }
    if (result->work.count)
        qsort(result->work.items, result->work.count, sizeof(*result->work.items), compare_work);
}

static bool is_recent(const struct search *search, const struct trace_span *sample)
{
    if (!sample->start || search->status.state == PROCESS_ENDED)
        return false;
    return !trace_span_has_end(sample) || sample->end + SAMPLE_LIFETIME_NS > search->status.time;
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_place *a = left, *b = right;
    return (a->span.thread > b->span.thread) - (a->span.thread < b->span.thread);
}

static void list_threads(const struct search *search, struct inflight *result)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&search->threads, &position));) {
        const struct thread_history *history = map_pointer_of(entry->value);
        struct thread_place place = {history->sample.span, 0, history->sample.thread_state};
        if (history->outer.id) {
            place = (struct thread_place){history->outer.span, history->outer.function, 0};
            if (!place.span.path && history->inner.id)
                place.span.path = history->inner.span.path;
        }
        if (history->outer.id || is_recent(search, &place.span))
            ARRAY_PUSH(&result->threads, place);
    }
    if (result->threads.count)
        qsort(result->threads.items, result->threads.count, sizeof(*result->threads.items),
              compare_threads);
}

void inflight_find(const struct open_process *process, struct inflight *inflight)
{
    struct search search = {
        .process = process,
        .status = trace_reader_process(process->reader)->status,
        .fault_result = recorded_property(process, PROPERTY_FAULT),
        .result = inflight,
    };
    inflight->has_faulted = search.fault_result != NULL;
    find_open(&search);
    if (search.work.count)
        find_proofs(&search);
    list_work(&search, inflight);
    list_threads(&search, inflight);
    map_deinit_freeing(&search.work);
    map_deinit_freeing(&search.threads);
    map_deinit_freeing(&search.issuers);
    map_deinit(&search.queue_waits);
    map_deinit(&search.device_waits);
}
