#include "agent/opencl/device_clock.h"

#include "base/clock.h"
#include "base/macros.h"

/* Only a call this short fixes the offset well enough to measure drift with. */
#define SHORT_CALL_NS (20 * NS_PER_US)
#define DRIFT_BASELINE_NS ((int64_t)NS_PER_S)
/* Twice what NTP may slew. Anything faster was a step of one clock. */
#define MAX_DRIFT 1e-3

static int64_t offset_at(const struct device_clock *clock, uint64_t time)
{
    double elapsed = (double)(int64_t)(time - clock->estimate.at);
    return clock->estimate.offset + (int64_t)(elapsed * clock->drift);
}

static void measure_drift(struct device_clock *clock, struct clock_point point)
{
    if (clock->anchor.at) {
        int64_t baseline = (int64_t)(point.at - clock->anchor.at);
        if (baseline > -DRIFT_BASELINE_NS && baseline < DRIFT_BASELINE_NS)
            return;
        double drift = ((double)point.offset - (double)clock->anchor.offset) / (double)baseline;
        if (drift > -MAX_DRIFT && drift < MAX_DRIFT)
            clock->drift = drift;
    }
    clock->anchor = point;
}

static void learn(struct device_clock *clock, const struct command_times *times)
{
    /* Without a believable time of queueing, the start still lies between two host times. */
    bool has_queued = times->queued && times->queued <= times->start;
    uint64_t at = has_queued ? times->queued : times->start;
    int64_t least = (int64_t)(times->call_begin - at);
    int64_t most = (int64_t)(has_queued ? times->call_end - at : times->seen - times->end);

    int64_t offset = clock->estimate.at ? offset_at(clock, at) : least;
    /* Far above the bound means a step, after which the lower bound is the better start. */
    if (offset > most)
        offset = (uint64_t)offset - (uint64_t)most > SHORT_CALL_NS ? least : most;
    clock->estimate = (struct clock_point){at, MAX_OF(offset, least)};
    if (has_queued && times->call_end - times->call_begin < SHORT_CALL_NS)
        measure_drift(clock, (struct clock_point){at, least});
}

uint64_t device_clock_place(struct device_clock *clock, const struct command_times *times,
                            uint64_t after)
{
    learn(clock, times);
    uint64_t start = times->start + (uint64_t)offset_at(clock, times->start);
    uint64_t duration = MIN_OF(times->end - times->start, times->seen);
    start = MAX_OF(start, after);
    start = MIN_OF(start, times->seen - duration);
    return MAX_OF(start, times->call_begin);
}
