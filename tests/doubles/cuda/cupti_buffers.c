/*
 * Each thread fills its own buffer. A flush closes them all, and a worker thread hands back those
 * whose work has ended. As in the real library, a forked child has no worker and must not flush.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "cupti_double.h"

struct lent {
    uint8_t *records;
    size_t size, used;
    uint64_t end;
    pthread_t writer;
    bool is_open;
    struct lent *next;
};

/* Guards everything but the count. It is held during a request, and not during a delivery. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
/* Newest first, so that buffers come back out of order. */
static struct lent *buffers;
static uint64_t passes_wanted, passes_done;
static bool is_forced;
static atomic_size_t dropped_count;

static struct lent *take_finished(void)
{
    uint64_t now = double_now();
    for (struct lent **link = &buffers; *link; link = &(*link)->next) {
        struct lent *buffer = *link;
        if (buffer->is_open || (buffer->end > now && !is_forced))
            continue;
        CUpti_Activity *record = NULL;
        while (buffer->end > now &&
               cuptiActivityGetNextRecord(buffer->records, buffer->used, &record) == CUPTI_SUCCESS)
            activity_cut_short(record, now);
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
        uint64_t pass = passes_wanted;
        for (struct lent *buffer; (buffer = take_finished());) {
            CUpti_BuffersCallbackCompleteFunc deliver = complete;
            pthread_mutex_unlock(&lock);
            deliver(NULL, 0, buffer->records, buffer->size, buffer->used);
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
    if (buffer) {
        /* The wait stands for a real GPU's pace, which the worker can match. */
        buffer->is_open = false;
        wait_for_pass();
    }

    struct lent fresh = {.writer = pthread_self(), .is_open = true, .next = buffers};
    size_t max_records;
    if (request)
        request(&fresh.records, &fresh.size, &max_records);
    if (!fresh.records)
        return NULL;
    buffers = double_allocate(sizeof(*buffers));
    *buffers = fresh;
    return buffers;
}

void buffers_append(const void *record, size_t size, uint64_t end)
{
    pthread_mutex_lock(&lock);
    struct lent *buffer = buffer_with_room(size);
    if (buffer) {
        memcpy(buffer->records + buffer->used, record, size);
        buffer->used += size;
        buffer->end = MAX_OF(buffer->end, end);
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
