/* Host samples that agree become one row, so a thread that stays where it is costs nothing more. */
#include "collector/join.h"

/* A thread that has had no sample for this long has moved on to a call. */
#define STAY_ENDS_AFTER_NS (3 * WIRE_HOST_SAMPLE_LIMIT_NS)

void host_samples_end_stay(struct joiner *joiner, struct thread *thread)
{
    if (thread->stay.count) {
        struct trace_event event = {.kind = TRACE_HOST_SAMPLE, .host_sample = thread->stay};
        trace_writer_add(joiner->writer, &event);
    }
    thread->stay.count = 0;
    thread->is_stay_announced = false;
}

static bool continues(const struct trace_host_sample *stay, const struct trace_host_sample *sample)
{
    return stay->count && stay->span.end == sample->span.start &&
           stay->span.path == sample->span.path && stay->span.region == sample->span.region &&
           stay->thread_state == sample->thread_state;
}

bool host_samples_take(struct joiner *joiner, struct thread *sampler, const void *data)
{
    (void)sampler;
    const struct wire_host_sample *record = data;
    if (record->thread_state >= THREAD_STATE_COUNT || record->since > record->time)
        return false;
    struct thread *thread = map_pointer_of(map_get(&joiner->threads_by_tid, record->tid));
    uint64_t end = join_time(joiner, record->time);
    if (!thread || joiner->windows.is_paused || end < joiner->windows.open.start)
        return true;

    struct trace_host_sample sample = {
        .span.start = MAX_OF(join_time(joiner, record->since), joiner->windows.open.start),
        .span.end = end,
        .span.thread = thread->id,
        .span.path = stacks_find(joiner->stacks, record->stack).path,
        .span.region = regions_open_on(thread),
        .count = 1,
        .thread_state = record->thread_state,
    };
    if (continues(&thread->stay, &sample)) {
        thread->stay.span.end = end;
        thread->stay.count++;
    } else {
        host_samples_end_stay(joiner, thread);
        thread->stay = sample;
    }
    return true;
}

void host_samples_end_past(struct joiner *joiner, uint64_t now)
{
    for (uint32_t ring = 0; ring < WIRE_MAX_RINGS; ring++) {
        struct thread *thread = joiner->threads[ring];
        if (thread && thread->stay.span.end + STAY_ENDS_AFTER_NS < now)
            host_samples_end_stay(joiner, thread);
    }
}

void host_samples_report_open(struct joiner *joiner, struct thread *thread,
                              const struct open_report *report)
{
    struct trace_event event = {.kind = TRACE_HOST_SAMPLE, .host_sample = thread->stay};
    if (thread->stay.count)
        join_write_open(joiner, report, event, &thread->is_stay_announced);
}
