/*
 * A gap ends because some call issued work. Up to that call, the gap is the host's: it is followed
 * through the calls of the issuing thread, and of the thread that issued the work before, which
 * differ when one hands over to the other. From that call on, it is the driver's and the device's.
 *
 * A call that blocks until the device runs dry costs more than the moment in which it returns. The
 * host has lost its lead, and the device waits for each of the next launches. So the launches and
 * short pauses that follow are charged to that call, for as long as it had blocked.
 */
#include "analysis/blame.h"

#include <stdlib.h>

#include "analysis/requests.h"
#include "analysis/stack.h"

/* A pause of the host that is worth a row of its own, even after a drain. */
#define LONG_PAUSE_NS UINT64_C(1000000)

struct walk {
    struct blamer *blamer;
    const struct gap_case *gap;
    /* The gap has been charged up to here. */
    uint64_t cursor;
    /* The latest call so far, and the one that does not block and may still be open. */
    const struct logged_call *before, *open;
};

void blamer_deinit(struct blamer *blamer)
{
    free(blamer->calls.items);
    map_deinit(&blamer->request_paths);
}

static void put(struct walk *walk, uint64_t until, struct gap *piece)
{
    if (until <= walk->cursor)
        return;
    piece->start = walk->cursor;
    piece->end = walk->cursor = until;
    walk->blamer->visit(piece, walk->blamer->context);
}

static void put_plain(struct walk *walk, uint64_t until, enum gap_cause cause, uint32_t path)
{
    if (until > walk->cursor)
        put(walk, until, &(struct gap){.cause = cause, .path = path});
}

/* Takes what it can of the time up to `until` from the host's lost lead. */
static uint64_t spend_lead(struct walk *walk, uint64_t until)
{
    struct debt *debt = walk->gap->debt;
    uint64_t spent = until > walk->cursor ? MIN_OF(debt->lead_ns, until - walk->cursor) : 0;
    debt->lead_ns -= spent;
    return spent;
}

static void put_drained(struct walk *walk, uint64_t until, uint64_t avoidable_ns)
{
    struct drain drain = walk->gap->debt->drain;
    put(walk, until,
        &(struct gap){.cause = drain.cause,
                      .path = drain.path,
                      .avoidable_ns = avoidable_ns,
                      .drain = drain});
}

static void put_refill(struct walk *walk, uint64_t until)
{
    uint64_t spent = spend_lead(walk, until);
    if (spent)
        put_drained(walk, walk->cursor + spent, spent);
}

static void put_launch(struct walk *walk, uint64_t until, const struct host_call *call)
{
    put_refill(walk, until);
    put(walk, until, &(struct gap){.cause = GAP_LAUNCH, .path = call->path, .call_end = call->end});
}

static void put_host(struct walk *walk, uint64_t until, struct gap *piece)
{
    piece->avoidable_ns = spend_lead(walk, until);
    if (piece->avoidable_ns)
        piece->drain = walk->gap->debt->drain;
    put(walk, until, piece);
}

static bool awaits_request(struct blamer *blamer, const struct logged_sample *sample)
{
    if (sample->is_running)
        return false;
    uint64_t verdict = map_get(&blamer->request_paths, sample->path);
    if (!verdict) {
        verdict = 1 + path_awaits_request(blamer->definitions, sample->path);
        map_put(&blamer->request_paths, sample->path, verdict);
    }
    return verdict > 1;
}

static void put_sample(struct walk *walk, uint64_t until, const struct logged_sample *sample)
{
    struct gap piece = {
        .cause = GAP_HOST, .path = sample->path, .is_sampled = true, .is_estimated = true};
    if (awaits_request(walk->blamer, sample)) {
        piece.cause = GAP_REQUESTS;
        walk->gap->debt->lead_ns = 0;
    }
    put_host(walk, until, &piece);
}

static bool is_inferred(const struct definitions *definitions, uint32_t path)
{
    for (const struct trace_path *node; (node = definitions_get(definitions, TRACE_PATH, path));
         path = node->parent) {
        const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, node->frame);
        if (frame && frame->flags & FRAME_INFERRED)
            return true;
    }
    return false;
}

/* A helper such as autograd's thread is parked until its turn: the other one runs the program. */
static uint32_t thread_in_charge(const struct walk *walk, const struct host_call *next)
{
    const struct host_call *before = walk->before ? &walk->before->call : NULL;
    bool hands_over = before && before->thread != next->thread &&
                      is_inferred(walk->blamer->definitions, next->path);
    return hands_over ? before->thread : next->thread;
}

/* The last sample also stands for the time after it, which is shorter than a period. */
static void put_pause(struct walk *walk, uint64_t until, const struct host_call *next)
{
    struct gap between = {
        .cause = GAP_HOST, .path = next->path, .after = walk->before ? walk->before->call.path : 0};
    size_t count;
    const struct logged_sample *samples =
        host_log_samples(walk->blamer->log, thread_in_charge(walk, next), walk->cursor, &count);
    for (size_t i = 0; i < count && samples[i].start < until; i++) {
        bool is_last = i + 1 == count || samples[i + 1].start >= until;
        if (!samples[i].path)
            continue;
        struct gap unsampled = between;
        put_host(walk, samples[i].start, &unsampled);
        put_sample(walk, is_last ? until : MIN_OF(samples[i].end, until), &samples[i]);
    }
    put_host(walk, until, &between);
}

/* The time up to the start of `next`, before which kernpath's hooks ran `calls` times. */
static void approach(struct walk *walk, const struct host_call *next, uint32_t calls)
{
    uint64_t until = MIN_OF(next->start, walk->gap->end);
    if (walk->open)
        put_launch(walk, MIN_OF(walk->open->call.end, until), &walk->open->call);
    if (until <= walk->cursor)
        return;
    uint64_t length = until - walk->cursor;
    uint64_t own_from = until - MIN_OF(length, walk->blamer->own_call_ns * calls);
    if (length < LONG_PAUSE_NS)
        put_refill(walk, own_from);
    if (own_from > walk->cursor)
        put_pause(walk, own_from, next);
    if (until > own_from)
        put(walk, until, &(struct gap){.cause = GAP_OWN_COST, .is_estimated = true});
}

static enum gap_cause cause_of_blocking(const struct host_call *call)
{
    switch (call->function_class) {
    case CLASS_WAIT:
        return GAP_WAIT;
    case CLASS_COPY:
        return GAP_COPY;
    case CLASS_COMPILE:
        return GAP_COMPILE;
    default:
        return GAP_ALLOCATION;
    }
}

static void enter(struct walk *walk, const struct logged_call *entry, uint64_t limit)
{
    const struct host_call *call = &entry->call;
    uint64_t start = walk->gap->start, until = MIN_OF(call->end, limit);
    walk->before = entry;
    if (!call->blocks) {
        if (!walk->open || call->end > walk->open->call.end)
            walk->open = entry;
    } else if (call->start < start && call->end >= start && walk->cursor == start) {
        *walk->gap->debt =
            (struct debt){{cause_of_blocking(call), call->path}, start - call->start};
        put_drained(walk, until, until - start);
    } else {
        put_plain(walk, until, cause_of_blocking(call), call->path);
    }
}

/* Lists, latest first, two threads' calls that reach into the gap and begin before `issued`. */
static void gather(struct walk *walk, const struct logged_call *one,
                   const struct logged_call *other, uint64_t issued)
{
    struct blamer *blamer = walk->blamer;
    blamer->calls.count = 0;
    while (one || other) {
        const struct logged_call **later =
            !other || (one && one->place > other->place) ? &one : &other;
        const struct logged_call *entry = *later;
        if (entry->reach < walk->gap->start) {
            walk->before = walk->before ? walk->before : entry;
            *later = NULL;
            continue;
        }
        if (entry->call.start < issued)
            ARRAY_PUSH(&blamer->calls, entry);
        *later = host_log_at(blamer->log, entry->previous);
    }
}

static void blame_host(struct walk *walk, const struct host_call *issuer, uint32_t hooks)
{
    const struct gap_case *gap = walk->gap;
    struct blamer *blamer = walk->blamer;
    const struct logged_call *own = gap->call ? host_log_at(blamer->log, gap->call->previous)
                                              : host_log_latest(blamer->log, issuer->thread);
    bool is_handover = gap->thread_before != issuer->thread;
    gather(walk, own, is_handover ? host_log_latest(blamer->log, gap->thread_before) : NULL,
           issuer->start);
    for (size_t i = blamer->calls.count; i-- > 0;) {
        const struct logged_call *entry = blamer->calls.items[i];
        approach(walk, &entry->call, entry->calls_since);
        enter(walk, entry, issuer->start);
    }
    approach(walk, issuer, hooks);
}

static void blame_device(struct walk *walk)
{
    const struct gap_case *gap = walk->gap;
    const struct host_call *call = gap->call ? &gap->call->call : NULL;
    uint64_t returned = call ? MIN_OF(call->end, gap->end) : 0;
    if (call && call->blocks)
        put_plain(walk, returned, cause_of_blocking(call), call->path);
    else if (call && gap->is_first_launch)
        put_plain(walk, returned, GAP_FIRST_LAUNCH, call->path);
    else if (call)
        put_launch(walk, gap->waited_for_stream ? returned : 0, call);

    if (gap->waited_for_stream)
        put_plain(walk, gap->end, GAP_STREAM_WAIT, gap->stream_wait_path);
    else if (returned > gap->start)
        put_launch(walk, gap->end, call);
    else
        put_plain(walk, gap->end, GAP_QUEUED, gap->work->span.path);
}

void blame(struct blamer *blamer, const struct gap_case *gap)
{
    struct walk walk = {.blamer = blamer, .gap = gap, .cursor = gap->start};
    const struct trace_work *work = gap->work;
    if (!work) {
        blame_host(&walk, &(struct host_call){.start = gap->end, .thread = gap->thread_before}, 0);
    } else if (!work->call) {
        put_plain(&walk, gap->end, GAP_UNKNOWN, 0);
    } else if (!gap->call && work->call > blamer->log->highest_id) {
        /* The device's clock is a little behind, so the work seems to start before its call. */
        struct host_call issuer = {
            .start = gap->end, .thread = work->span.thread, .path = work->span.path};
        blame_host(&walk, &issuer, 1);
    } else {
        if (gap->call && gap->call->call.start > gap->start)
            blame_host(&walk, &gap->call->call, gap->call->calls_since);
        blame_device(&walk);
    }
}
