/*
 * Each thread fills its own buffer. A flush closes them all, and a worker thread completes their
 * records in order, as src/agent/cuda/held.h describes, and hands back the buffers that are
 * complete. As in the real library, a forked child has no worker and must not flush.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "cupti_double.h"

#define INCOMPLETE (UINT32_C(1) << 31)

enum {
    /* During a stall: the buffers after which it can end, and after which records are dropped. */
    SHORTEST_STALL = 760,
    LONGEST_STALL = 800,
    /* What it then uses of each, so that a test needs few launches. */
    STALLED_BUFFER_SIZE = 24 * 1024,
};

struct hidden_times {
    CUpti_Activity *record;
    uint64_t *place;
    uint64_t start, end, due;
};

struct lent {
    uint8_t *records;
    size_t size, used;
    struct hidden_times *hidden;
    size_t count, completed;
    pthread_t writer;
    bool is_open;
    struct lent *next;
};

/* Guards everything but the count. It is held during a request, and not during a delivery. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
/* Newest first, so that the buffers of several threads come back out of order. */
static struct lent *buffers;
static uint64_t passes_wanted, passes_done;
static bool is_forced;
static atomic_size_t dropped_count;

/* A flush in which the worker does nothing, until no buffer has been asked for in `quiet_ns`. */
static struct {
    uint64_t quiet_ns, last_request;
    size_t requests;
    bool has_begun;
} stall;

/* For programs. Returns once a flush is stuck. */
bool double_stall(uint32_t quiet_ms);
bool double_stall(uint32_t quiet_ms)
{
    pthread_mutex_lock(&lock);
    stall.quiet_ns = quiet_ms * NS_PER_MS;
    while (!stall.has_begun)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    return true;
}

static void sit_out_stall(void)
{
    stall.has_begun = true;
    pthread_cond_broadcast(&changed);
    while (stall.requests < SHORTEST_STALL || clock_now() < stall.last_request + stall.quiet_ns) {
        pthread_mutex_unlock(&lock);
        sleep_for(10 * NS_PER_MS);
        pthread_mutex_lock(&lock);
    }
    memset(&stall, 0, sizeof(stall));
}

static void set_kind(CUpti_Activity *record, uint32_t kind)
{
    __atomic_store_n((uint32_t *)record, kind, __ATOMIC_RELEASE);
}

static void complete_records(struct lent *buffer, uint64_t now)
{
    for (; buffer->completed < buffer->count; buffer->completed++) {
        const struct hidden_times *times = &buffer->hidden[buffer->completed];
        if (times->due > now && !is_forced)
            return;
        if (times->due <= now) {
            times->place[0] = times->start;
            times->place[1] = times->end;
        }
        set_kind(times->record, times->record->kind & ~INCOMPLETE);
    }
}

static bool is_oldest_of_thread(const struct lent *buffer)
{
    for (const struct lent *older = buffer->next; older; older = older->next)
        if (pthread_equal(older->writer, buffer->writer))
            return false;
    return true;
}

static struct lent *take_finished(void)
{
    uint64_t now = MIN_OF(double_now(), double_fault_time());
    for (struct lent **link = &buffers; *link; link = &(*link)->next) {
        struct lent *buffer = *link;
        if (buffer->is_open || !is_oldest_of_thread(buffer))
            continue;
        complete_records(buffer, now);
        if (buffer->completed < buffer->count)
            continue;
        *link = buffer->next;
        return buffer;
    }
    return NULL;
}

static void *work(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (passes_done == passes_wanted)
            pthread_cond_wait(&changed, &lock);
        if (stall.quiet_ns)
            sit_out_stall();
        uint64_t pass = passes_wanted;
        for (struct lent *buffer; (buffer = take_finished());) {
            CUpti_BuffersCallbackCompleteFunc deliver = complete;
            pthread_mutex_unlock(&lock);
            deliver(NULL, 0, buffer->records, buffer->size, buffer->used);
            free(buffer->hidden);
            free(buffer);
            pthread_mutex_lock(&lock);
        }
        passes_done = pass;
        pthread_cond_broadcast(&changed);
    }
    return unused;
}

static void wait_for_pass(void)
{
    uint64_t pass = ++passes_wanted;
    pthread_cond_broadcast(&changed);
    while (passes_done < pass)
        pthread_cond_wait(&changed, &lock);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    FAIL_IF_ASKED();
    pthread_mutex_lock(&lock);
    pthread_t worker;
    if (!request && (pthread_create(&worker, NULL, work, NULL) || pthread_detach(worker)))
        abort();
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* This worker has no clock, and goes on waking for each full buffer. */
CUptiResult cuptiActivityFlushPeriod(uint32_t time)
{
    (void)time;
    FAIL_IF_ASKED();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    FAIL_IF_ASKED();
    if (!request)
        return CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_lock(&lock);
    for (struct lent *buffer = buffers; buffer; buffer = buffer->next)
        buffer->is_open = false;
    is_forced = flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    wait_for_pass();
    is_forced = false;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static struct lent *buffer_with_room(size_t size)
{
    struct lent *buffer = buffers;
    while (buffer && !(buffer->is_open && pthread_equal(buffer->writer, pthread_self())))
        buffer = buffer->next;
    if (buffer && buffer->used + size <= buffer->size)
        return buffer;
    if (stall.requests == LONGEST_STALL)
        return NULL;
    if (buffer)
        buffer->is_open = false;
    if (stall.has_begun) {
        stall.requests++;
        stall.last_request = clock_now();
    } else if (buffer) {
        /* The wait stands for a real GPU's pace, which the worker can match. */
        wait_for_pass();
    }

    struct lent fresh = {.writer = pthread_self(), .is_open = true, .next = buffers};
    size_t max_records;
    if (request)
        request(&fresh.records, &fresh.size, &max_records);
    if (!fresh.records)
        return NULL;
    fresh.hidden = malloc(fresh.size / sizeof(CUpti_ActivityGraphTrace) * sizeof(*fresh.hidden));
    if (!fresh.hidden)
        abort();
    if (stall.has_begun)
        fresh.size = STALLED_BUFFER_SIZE;
    memset(fresh.records, 0, fresh.size);
    buffers = double_allocate(sizeof(*buffers));
    *buffers = fresh;
    return buffers;
}

void buffers_append(CUpti_Activity *record, size_t size, uint64_t end)
{
    pthread_mutex_lock(&lock);
    struct lent *buffer = buffer_with_room(size);
    if (buffer) {
        uint64_t *times = activity_times(record);
        struct hidden_times hidden = {.start = times[0], .end = times[1], .due = end};
        times[0] = times[1] = 0;
        CUpti_Activity *copy = (void *)(buffer->records + buffer->used);
        hidden.record = copy;
        hidden.place = (uint64_t *)((char *)copy + ((char *)times - (char *)record));
        record->kind |= INCOMPLETE;
        memcpy(copy, record, size);
        buffer->hidden[buffer->count++] = hidden;
        buffer->used += size;
    } else {
        dropped_count++;
    }
    pthread_mutex_unlock(&lock);
}

void buffers_count_dropped(void)
{
    dropped_count++;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    (void)context, (void)streamId;
    FAIL_IF_ASKED();
    pthread_mutex_lock(&lock);
    *dropped = atomic_exchange(&dropped_count, 0);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}
