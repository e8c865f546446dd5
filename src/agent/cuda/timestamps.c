#include "agent/cuda/timestamps.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/cuda/library.h"
#include "base/clock.h"

/* A smaller change is noise in the reading; following it would make neighbours overlap. */
#define DRIFT_NS 10000
#define STEP_NS 1000000

static clockid_t cupti_clock;
static _Atomic int64_t offset, earlier_offset;

static long long distance(uint64_t time, clockid_t clock)
{
    return llabs((long long)(time - clock_read(clock)));
}

bool cuda_clock_init(void)
{
    uint64_t now;
    if (!CUPTI_TRY(GetTimestamp, &now))
        return false;
    /* Under WSL, release 13 uses the raw clock. */
    bool is_raw = distance(now, CLOCK_MONOTONIC_RAW) < distance(now, CLOCK_REALTIME);
    cupti_clock = is_raw ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME;
    earlier_offset = offset = clock_offset_of(cupti_clock);
    return true;
}

static void follow_clock(void)
{
    int64_t known = offset;
    int64_t measured = clock_offset_of(cupti_clock);
    long long change = llabs(measured - known);
    if (change <= DRIFT_NS || !atomic_compare_exchange_strong(&offset, &known, measured))
        return;
    earlier_offset = known;
    if (change > STEP_NS && cupti_clock == CLOCK_REALTIME)
        agent_notice(SEVERITY_WARNING, "clock-stepped",
                     "The system clock was set by %+.3f s during the run, so GPU times near that "
                     "moment may be wrong. Record again, or let NTP slew the clock.",
                     (double)(measured - known) / (double)NS_PER_S);
}

struct cuda_clock cuda_clock_for_buffer(uint64_t since)
{
    follow_clock();
    return (struct cuda_clock){.offset = offset,
                               .earlier_offset = earlier_offset,
                               .earliest = since - CUDA_CLOCK_SLACK_NS,
                               .latest = clock_now() + CUDA_CLOCK_SLACK_NS};
}

static bool is_plausible(const struct cuda_clock *clock, uint64_t time)
{
    return time >= clock->earliest && time <= clock->latest;
}

void cuda_clock_convert(const struct cuda_clock *clock, uint64_t *start, uint64_t *end)
{
    if (!*start || !*end) {
        *start = *end = 0;
        return;
    }
    uint64_t shift = (uint64_t)clock->offset;
    if (!is_plausible(clock, *end - shift) &&
        is_plausible(clock, *end - (uint64_t)clock->earlier_offset))
        shift = (uint64_t)clock->earlier_offset;
    *start -= shift;
    *end -= shift;
}
