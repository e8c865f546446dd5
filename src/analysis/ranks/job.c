/*
 * A kernel waits from its start until the last of its partners has begun, and transfers from then
 * on. The sides of a barrier on different hosts are compared by their ends, which drift cannot
 * disturb. Everything else is compared on the aligned clocks.
 */
#include "analysis/ranks/job.h"

#include <stdlib.h>

#include "base/clock.h"

/* What devices' timestamps may be off by, and the part of the time by which hosts may drift. */
#define TOLERANCE_NS (100 * NS_PER_US)
#define DRIFT_DIVISOR 10000
/* A match by order stands if at most one in so many of its barriers cannot have happened. */
#define DOUBT_DIVISOR 10

/* A seat on the meeting's clock. */
struct arrival {
    uint64_t start, end;
    struct turn *turn;
};

void job_deinit(struct job *job)
{
    members_deinit(&job->members);
    free(job->seats.items);
    free(job->meetings.items);
    free(job->clocks.items);
    warnings_deinit(&job->doubts);
}

static const struct clock *clock_of(const struct job *job, const struct seat *seat)
{
    return &job->clocks.items[seat->member->clock];
}

static bool spans_hosts(const struct meeting *meeting)
{
    for (size_t i = 1; i < meeting->count; i++)
        if (meeting->seats[i].member->clock != meeting->seats->member->clock)
            return true;
    return false;
}

static bool is_impossible(const struct job *job, const struct meeting *meeting, uint64_t length_ns)
{
    uint64_t last_start = 0, first_end = NONE64;
    for (const struct seat *seat = meeting->seats; seat < meeting->seats + meeting->count; seat++) {
        uint64_t offset = (uint64_t)clock_of(job, seat)->offset_ns;
        last_start = MAX_OF(last_start, seat->turn->start - offset);
        first_end = MIN_OF(first_end, seat->turn->end - offset);
    }
    uint64_t slack = TOLERANCE_NS + (spans_hosts(meeting) ? length_ns / DRIFT_DIVISOR : 0);
    return meeting->seats->is_barrier && last_start > first_end && last_start - first_end > slack;
}

static bool is_credible(const struct job *job, const struct meeting *series, size_t count)
{
    if (series->seats->is_numbered)
        return true;
    uint64_t length_ns = series[count - 1].seats->turn->end - series->seats->turn->start;
    size_t barriers = 0, impossible = 0;
    for (size_t i = 0; i < count; i++) {
        barriers += series[i].seats->is_barrier;
        impossible += is_impossible(job, &series[i], length_ns);
    }
    return impossible <= barriers / DOUBT_DIVISOR;
}

/* Returns whether any series was dropped. */
static bool drop_incredible(struct job *job)
{
    struct meeting *meetings = job->meetings.items;
    size_t count = job->meetings.count;
    job->meetings.count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && meetings[end].seats->series == meetings[first].seats->series)
            end++;
        if (!is_credible(job, &meetings[first], end - first))
            continue;
        for (size_t i = first; i < end; i++)
            meetings[job->meetings.count++] = meetings[i];
    }
    return job->meetings.count < count;
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* By start. False if the clocks cannot be compared. */
static bool list_arrivals(const struct job *job, const struct meeting *meeting,
                          struct arrival *arrivals)
{
    const struct seat *first = meeting->seats;
    bool goes_by_ends = first->is_barrier && spans_hosts(meeting);
    for (size_t i = 0; i < meeting->count; i++) {
        const struct clock *clock = clock_of(job, &first[i]);
        struct turn *turn = first[i].turn;
        if (clock->base != clock_of(job, first)->base)
            return false;
        uint64_t offset = goes_by_ends ? turn->end - first->turn->end : (uint64_t)clock->offset_ns;
        arrivals[i] = (struct arrival){turn->start - offset, turn->end - offset, turn};
    }
    qsort(arrivals, meeting->count, sizeof(*arrivals), compare_arrivals);
    return true;
}

/* A kernel has not waited for a partner that began after its end, as a broadcast's root need not.
 */
static void charge(const struct meeting *meeting, const struct arrival *arrivals)
{
    const struct arrival *last = &arrivals[meeting->count - 1];
    bool was_missed = last->start > last[-1].end;
    for (const struct arrival *arrival = arrivals; arrival <= last; arrival++) {
        const struct arrival *awaited = last;
        while (awaited > arrival && awaited->start > arrival->end)
            awaited--;
        struct turn *turn = arrival->turn;
        turn->wait_ns = MAX_OF(turn->wait_ns, awaited->start - arrival->start);
        turn->is_matched = true;
        turn->was_missed |= was_missed;
        turn->is_by_order |= !meeting->seats->is_numbered;
        turn->is_partial |=
            meeting->seats->ranks != NONE32 && meeting->seats->ranks > meeting->count;
    }
    uint64_t late_ns = last->start - last[-1].start;
    if (late_ns > last->turn->late_ns && !was_missed) {
        last->turn->late_ns = late_ns;
        last->turn->runner_up = last[-1].turn;
    }
}

/* A rank that nobody waited for is still behind at its next turn, and for the same reason. */
static void carry_approaches(struct member *member)
{
    for (size_t i = 1; i < member->turns.count; i++) {
        const struct turn *previous = &member->turns.items[i - 1];
        if (!previous->was_missed || previous->late_ns)
            continue;
        const struct approach *earlier = &previous->approach;
        struct approach *approach = &member->turns.items[i].approach;
        if (earlier->work_ns > approach->work_ns)
            approach->work_path = earlier->work_path;
        if (earlier->idle_ns > approach->idle_ns) {
            approach->gap_path = earlier->gap_path;
            approach->gap_cause = earlier->gap_cause;
        }
        approach->work_ns += earlier->work_ns;
        approach->idle_ns += earlier->idle_ns;
    }
}

void job_settle(struct job *job, const struct run *run)
{
    job_list_clocks(job);
    job_match(job, run);
    if (!job->meetings.count)
        return;
    job_align_clocks(job);
    if (drop_incredible(job)) {
        warnings_add(&job->doubts, "ranks-unmatched", false,
                     "collectives are unmatched: they carry no numbers, and those in the same "
                     "place did not run at the same time. The ranks' traces may begin at different "
                     "steps.");
        job_align_clocks(job);
    }
    AUTO_FREE struct arrival *arrivals = xcalloc(job->members.list.count, sizeof(*arrivals));
    for (size_t i = 0; i < job->meetings.count; i++) {
        if (list_arrivals(job, &job->meetings.items[i], arrivals))
            charge(&job->meetings.items[i], arrivals);
        else
            warnings_add(&job->doubts, "ranks-unaligned", false,
                         "some collectives are unmatched, since their hosts share no all-reduce, "
                         "all-gather or reduce-scatter that would align their clocks.");
    }
    for (size_t i = 0; i < job->members.list.count; i++)
        carry_approaches(&job->members.list.items[i]);
}
