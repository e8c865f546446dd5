/* A ring of batches. Each belongs to one thread at a time, and two semaphores hand them over. */
#include "analysis/read_ahead.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/alloc.h"

enum {
    /* Together they hold a few chunks, since the scan decodes a whole chunk at a time. */
    BATCH_EVENTS = 4096,
    BATCH_COUNT = 16,
};

/* One that is not full is the last. */
struct batch {
    size_t count;
    struct trace_event events[BATCH_EVENTS];
};

struct read_ahead {
    struct trace_scan *scan;
    /* NULL when there is no thread. */
    struct batch *batches;
    pthread_t thread;
    sem_t empty, full;
    /* The caller's: its batch, or NULL; its place in that; and how many it has taken. */
    const struct batch *batch;
    size_t next, taken;
};

static void take(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *produce(void *argument)
{
    struct read_ahead *ahead = argument;
    struct trace_scan *scan = ahead->scan;
    for (size_t filled = 0, count = BATCH_EVENTS; count == BATCH_EVENTS; filled++) {
        struct batch *batch = &ahead->batches[filled % BATCH_COUNT];
        const struct trace_event *event;
        take(&ahead->empty);
        for (count = 0; count < BATCH_EVENTS && (event = trace_scan_next(scan));)
            batch->events[count++] = *event;
        batch->count = count;
        sem_post(&ahead->full);
    }
    return NULL;
}

struct read_ahead *read_ahead_create(struct trace_scan *scan, bool wants_thread)
{
    struct read_ahead *ahead = xmalloc(sizeof(*ahead));
    *ahead = (struct read_ahead){.scan = scan};
    sem_init(&ahead->empty, 0, BATCH_COUNT);
    sem_init(&ahead->full, 0, 0);
    if (!wants_thread)
        return ahead;
    ahead->batches = xreallocarray(NULL, BATCH_COUNT, sizeof(struct batch));
    if (pthread_create(&ahead->thread, NULL, produce, ahead) != 0) {
        free(ahead->batches);
        ahead->batches = NULL;
    }
    return ahead;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
    if (ahead->batches)
        pthread_join(ahead->thread, NULL);
    sem_destroy(&ahead->empty);
    sem_destroy(&ahead->full);
    trace_scan_destroy(ahead->scan);
    free(ahead->batches);
    free(ahead);
}

const struct trace_event *read_ahead_next(struct read_ahead *ahead)
{
    if (!ahead->batches)
        return trace_scan_next(ahead->scan);
    if (!ahead->batch || ahead->next == BATCH_EVENTS) {
        if (ahead->batch)
            sem_post(&ahead->empty);
        take(&ahead->full);
        ahead->batch = &ahead->batches[ahead->taken++ % BATCH_COUNT];
        ahead->next = 0;
    }
    return ahead->next < ahead->batch->count ? &ahead->batch->events[ahead->next++] : NULL;
}
