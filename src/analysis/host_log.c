#include "analysis/host_log.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEPT_CALLS = 1 << 15,
    /* For each thread, at least. */
    KEPT_SAMPLES = 1 << 14,
};

void host_log_init(struct host_log *log, const struct definitions *definitions)
{
    *log = (struct host_log){
        .calls = xcalloc(KEPT_CALLS, sizeof(*log->calls)),
        .places = xcalloc(KEPT_CALLS, sizeof(*log->places)),
    };
    ARRAY_EXTEND(&log->threads, definitions_count(definitions, TRACE_THREAD) + 1);
}

void host_log_deinit(struct host_log *log)
{
    for (size_t i = 0; i < log->threads.count; i++)
        free(log->threads.items[i].samples.items);
    free(log->threads.items);
    free(log->calls);
    free(log->places);
}

void host_log_add_call(struct host_log *log, const struct trace_call *call,
                       enum function_class function_class)
{
    struct thread_log *thread = &log->threads.items[call->span.thread];
    log->highest_id = MAX_OF(log->highest_id, call->id);
    thread->calls_since++;
    if (function_class == CLASS_OTHER)
        return;

    bool has_end = call->span.state == EVENT_DONE;
    thread->reach = MAX_OF(thread->reach, has_end ? call->span.end : call->span.start);
    uint64_t place = ++log->count;
    bool may_block = function_class != CLASS_LAUNCH && function_class != CLASS_COPY &&
                     function_class != CLASS_SIGNAL;
    log->calls[place % KEPT_CALLS] = (struct logged_call){
        .call = {.start = call->span.start,
                 .end = has_end ? call->span.end : NONE64,
                 .id = call->id,
                 .thread = call->span.thread,
                 .path = call->span.path,
                 .function = call->function,
                 .function_class = function_class,
                 .blocks = may_block && call->outcome != OUTCOME_CAPTURED},
        .place = place,
        .previous = thread->latest_place,
        .reach = thread->reach,
        .calls_since = thread->calls_since,
    };
    log->places[call->id % KEPT_CALLS] = thread->latest_place = place;
    thread->calls_since = 0;
}

void host_log_add_sample(struct host_log *log, const struct trace_host_sample *sample)
{
    struct thread_log *thread = &log->threads.items[sample->span.thread];
    size_t count = thread->samples.count;
    if (sample->span.state != EVENT_DONE ||
        (count && sample->span.end <= thread->samples.items[count - 1].end))
        return;
    if (count == (size_t)2 * KEPT_SAMPLES) {
        memcpy(thread->samples.items, thread->samples.items + KEPT_SAMPLES,
               KEPT_SAMPLES * sizeof(struct logged_sample));
        thread->samples.count = KEPT_SAMPLES;
    }
    ARRAY_PUSH(&thread->samples,
               (struct logged_sample){sample->span.start, sample->span.end, sample->span.path,
                                      sample->thread_state == THREAD_RUNNING});
}

struct logged_call *host_log_find(const struct host_log *log, uint64_t id)
{
    struct logged_call *found = &log->calls[log->places[id % KEPT_CALLS] % KEPT_CALLS];
    return id && found->call.id == id ? found : NULL;
}

const struct logged_call *host_log_at(const struct host_log *log, uint64_t place)
{
    return place && log->count - place < KEPT_CALLS ? &log->calls[place % KEPT_CALLS] : NULL;
}

const struct logged_call *host_log_latest(const struct host_log *log, uint32_t thread)
{
    return host_log_at(log, log->threads.items[thread].latest_place);
}

const struct logged_sample *host_log_samples(const struct host_log *log, uint32_t thread,
                                             uint64_t time, size_t *count)
{
    const struct logged_sample *samples = log->threads.items[thread].samples.items;
    size_t all = log->threads.items[thread].samples.count, low = 0, high = all;
    *count = 0;
    if (!all || samples[all - 1].end <= time)
        return NULL;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (samples[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    *count = all - low;
    return samples + low;
}
