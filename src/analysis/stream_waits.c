#include "analysis/stream_waits.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_SIGNALS = 1 << 12,
    /* For each queue. One that waits and never works would gather them without end. */
    KEPT_WAITS = 1 << 12,
};

struct signal {
    uint32_t event, queue;
};

void stream_waits_init(struct stream_waits *waits, const struct definitions *definitions)
{
    *waits = (struct stream_waits){.signals = xcalloc(KEPT_SIGNALS, sizeof(struct signal))};
    ARRAY_EXTEND(&waits->queues, definitions_count(definitions, TRACE_QUEUE) + 1);
}

void stream_waits_deinit(struct stream_waits *waits)
{
    for (size_t i = 0; i < waits->queues.count; i++)
        free(waits->queues.items[i].waits.items);
    free(waits->queues.items);
    free(waits->signals);
}

static void push(struct queue_waits *queue, struct stream_wait wait)
{
    size_t left = queue->waits.count - queue->next;
    if (left == KEPT_WAITS)
        return;
    if (queue->next > left) {
        memcpy(queue->waits.items, queue->waits.items + queue->next, left * sizeof(wait));
        queue->waits.count = left;
        queue->next = 0;
    }
    ARRAY_PUSH(&queue->waits, wait);
}

void stream_waits_add(struct stream_waits *waits, const struct trace_dependency *dependency)
{
    struct signal *signal = &waits->signals[dependency->event % KEPT_SIGNALS];
    if (dependency->kind == DEPENDENCY_SIGNAL) {
        *signal = (struct signal){dependency->event, dependency->queue};
    } else if (dependency->kind == DEPENDENCY_QUEUE_WAITS) {
        uint32_t signaller = signal->event == dependency->event ? signal->queue : 0;
        if (signaller != dependency->queue)
            push(&waits->queues.items[dependency->queue],
                 (struct stream_wait){dependency->call, dependency->span.path, signaller});
    }
}

bool stream_waits_take(struct stream_waits *waits, const struct trace_work *work, uint64_t issued,
                       uint32_t *path)
{
    struct queue_waits *queue = &waits->queues.items[work->queue];
    uint64_t latest = 0;
    queue->busy_until = MAX_OF(queue->busy_until, work->span.end);
    for (; queue->next < queue->waits.count; queue->next++) {
        const struct stream_wait *wait = &queue->waits.items[queue->next];
        if (wait->call > work->call)
            break;
        uint64_t until =
            wait->signaller ? waits->queues.items[wait->signaller].busy_until : work->span.start;
        if (until > issued && until > latest) {
            latest = until;
            *path = wait->path;
        }
    }
    return latest > 0;
}
