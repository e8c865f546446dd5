/*
 * Some rank is last at every collective. A straggler is one that is late by far more than the rest
 * are, again and again for one cause.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/rules.h"
#include "analysis/ranks/lateness.h"

/* Above that of the other rules, since this gain is only an upper bound. */
#define LEAST_SHARE 0.05
#define LEAST_NS UINT64_C(1000000)

enum {
    LEAST_COUNT = 3,
    /* Times the mean lateness of the other ranks. */
    LEAST_FACTOR = 3,
};

/* Of a rank's matched collectives after warm-up. */
struct record {
    uint64_t count, lasts, late_ns, start, end;
    bool is_partial;
};

static struct record record_of(const struct member *member)
{
    struct record record = {.start = NONE64};
    for (size_t i = 0; i < member->turns.count; i++) {
        const struct turn *turn = &member->turns.items[i];
        if (!turn->is_selected || !turn->is_matched || turn->is_warm_up)
            continue;
        record.count++;
        record.lasts += turn_is_last(turn);
        record.late_ns += turn_is_last(turn) ? turn->late_ns : 0;
        record.start =
            MIN_OF(record.start, turn->start - turn->approach.work_ns - turn->approach.idle_ns);
        record.end = MAX_OF(record.end, turn->end);
        record.is_partial |= turn->is_partial;
    }
    return record;
}

static const char *evidence_of(struct inquiry *inquiry, const struct member *member,
                               const struct record *record, const struct delay *delay)
{
    const struct trace_identity *identity = &member->process->identity;
    bool has_rank = identity->rank != NONE32;
    const char *cause = delay->cause == GAP_CAUSE_COUNT
                            ? "ran more GPU work than the others; the longest is from here"
                            : inquiry_text(inquiry, "had left its device idle (cause: %s)",
                                           delay_cause_name(delay));
    return inquiry_text(inquiry,
                        "%s %" PRIu32 " came last to %s of %s collectives, by %s in all. For %s of "
                        "that, it %s.",
                        has_rank ? "Rank" : "Process", has_rank ? identity->rank : identity->pid,
                        amount_count(record->lasts).text, amount_count(record->count).text,
                        time_text(record->late_ns).text, time_text(delay->late_ns).text, cause);
}

static struct delay heaviest_delay(struct inquiry *inquiry, const struct member *member)
{
    struct delays delays = delays_of(member, inquiry->run, &inquiry->folder, true);
    struct delay heaviest = {0};
    for (size_t i = 0; i < delays.list.count; i++) {
        const struct delay *delay = &delays.list.items[i];
        if (delay->count >= LEAST_COUNT && delay->late_ns / 2 >= delay->longest_ns &&
            delay->late_ns > heaviest.late_ns && delay->cause != GAP_UNKNOWN)
            heaviest = *delay;
    }
    free(delays.list.items);
    return heaviest;
}

/* The others may have computed while they waited, or may have to take the work over. */
static void judge(struct inquiry *inquiry, const struct member *member, const struct record *record)
{
    struct delay delay = heaviest_delay(inquiry, member);
    double share = (double)delay.late_ns / (double)(record->end - record->start);
    if (delay.late_ns < LEAST_NS || share < LEAST_SHARE)
        return;
    struct finding finding = {
        .stack = delay.stack,
        .gain_ns = delay.late_ns,
        .step_gain_ns = usual_step_part(&member->usual, delay.late_ns),
        .share = share,
        .upper_bound = true,
        .evidence = evidence_of(inquiry, member, record, &delay),
        .advice = delay.cause == GAP_CAUSE_COUNT
                      ? "Give the ranks equal work, such as batches of equal length. If it is "
                        "equal, check this GPU's clocks and whether something else uses it."
                      : "Share this work out among the ranks, or move it off the thread that "
                        "launches. If all ranks do it, check this one's cores and storage.",
    };
    inquiry_report(inquiry, finding);
}

void find_straggler(struct inquiry *inquiry)
{
    const struct members *members = &inquiry->job.members;
    AUTO_FREE struct record *records = xcalloc(members->list.count + 1, sizeof(*records));
    uint64_t late_ns = 0, ranks = 0;
    for (size_t i = 0; i < members->list.count; i++) {
        records[i] = record_of(&members->list.items[i]);
        late_ns += records[i].late_ns;
        ranks += records[i].count > 0;
    }
    for (size_t i = 0; i < members->list.count && ranks > 1; i++) {
        uint64_t usual_ns = (late_ns - records[i].late_ns) / (ranks - 1);
        if (!records[i].is_partial && records[i].late_ns / LEAST_FACTOR > usual_ns)
            judge(inquiry, &members->list.items[i], &records[i]);
    }
}
