/*
 * A series is a line of collectives that the same ranks go through in the same order: those of a
 * communicator, or the messages from one of its ranks to another. Where the agent has numbered
 * them, equal numbers meet. Otherwise places in the line do, if every rank shows the same line.
 * Kernels of no known communicator are one series, which all ranks must then share.
 */
#include "analysis/ranks/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

struct series_key {
    uint64_t communicator;
    /* Ranks in the communicator, or NONE32. */
    uint32_t sender, receiver;
    uint32_t is_paired, is_numbered;
};

struct matcher {
    struct job *job;
    const struct run *run;
    struct intern keys;
    /* The members that have NCCL kernels, and the size of the job if its launcher told it. */
    size_t active;
    uint32_t started;
};

/* With no operation, the kernel's name tells. SendRecv also runs all-to-alls with empty pieces. */
static bool is_barrier(const struct matcher *matcher, const struct turn *turn, uint32_t operation)
{
    if (operation != COLLECTIVE_UNKNOWN)
        return operation < COLLECTIVE_ALL_TO_ALL;
    const char *name = run_string(matcher->run, turn->name);
    return name && !strstr(name, "SendRecv") && !strstr(name, "Broadcast") &&
           !strstr(name, "_Reduce_");
}

static void add_seat(struct matcher *matcher, struct seat seat, const struct collective *what)
{
    bool is_paired = collective_is_paired(what->operation);
    bool is_send = what->operation == COLLECTIVE_SEND;
    seat.is_numbered = what->number != NONE64 && (!is_paired || what->rank != NONE32);
    struct series_key key = {what->communicator, NONE32, NONE32,
                             is_paired && what->communicator != NONE64, seat.is_numbered};
    seat.number = seat.is_numbered ? what->number : 0;
    seat.ranks = what->ranks;
    if (is_paired && seat.is_numbered) {
        if (what->rank == what->peer)
            return;
        key.sender = is_send ? what->rank : what->peer;
        key.receiver = is_send ? what->peer : what->rank;
        seat.ranks = 2;
    }
    seat.series = intern_add(&matcher->keys, &key, sizeof(key), NULL);
    seat.is_barrier = is_barrier(matcher, seat.turn, what->operation);
    /* An all-to-all's ranks may each send another amount. */
    uint64_t size = what->operation == COLLECTIVE_ALL_TO_ALL ? 0 : what->bytes;
    seat.signature = hash_mix(hash_mix(1, is_paired ? COLLECTIVE_SEND : what->operation),
                              what->operation ? size : seat.turn->name);
    ARRAY_PUSH(&matcher->job->seats, seat);
}

/* The first of a group stands for it, except that each numbered message has its own partner. */
static void add_seats(struct matcher *matcher, struct member *member, struct turn *turn)
{
    struct seat seat = {.member = member, .turn = turn};
    size_t before = matcher->job->seats.count;
    if (!turn->request_count)
        add_seat(matcher, seat, &unknown_collective);
    for (size_t i = 0; i < turn->request_count; i++) {
        struct collective what = member->requests[turn->first_request + i];
        bool is_paired = collective_is_paired(what.operation);
        /* Ranks list a group's messages in different orders. */
        if (is_paired && what.number == NONE64 && turn->request_count > 1)
            what.bytes = NONE64;
        if (i == 0 || (is_paired && what.number != NONE64 && what.rank != NONE32))
            add_seat(matcher, seat, &what);
    }
    if (matcher->job->seats.count == before)
        warnings_add(&matcher->job->doubts, "ranks-unmatched", false,
                     "some kernels are unmatched, since their rank sent only to itself.");
}

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    if (a->series != b->series)
        return a->series < b->series ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    if (a->member != b->member)
        return a->member < b->member ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

static size_t count_members(const struct seat *seats, size_t count)
{
    CLEANUP(map_deinit) struct map seen = {0};
    for (size_t i = 0; i < count; i++)
        map_put(&seen, map_value_of(seats[i].member), true);
    return seen.count;
}

/* On one host, barriers that were wrongly paired are seen not to overlap. Across hosts they hide.
 */
static bool may_be_shifted(const struct seat *seats, size_t count)
{
    bool is_cut = false, is_spread = false, has_barrier = false;
    for (size_t i = 0; i < count; i++) {
        is_cut |= seats[i].member->process->is_trimmed || seats[i].member->process->capture;
        is_spread |= seats[i].member->clock != seats->member->clock;
        has_barrier |= seats[i].is_barrier;
    }
    return is_cut && (is_spread || !has_barrier);
}

/* The seats come by member. Numbers and sorts them, or returns why they cannot be matched. */
static const char *number_by_order(struct seat *seats, size_t count, size_t members)
{
    size_t each = count / members;
    if (count % members)
        return "the ranks do not show the same sequence of them";
    for (size_t i = 0; i < count; i++) {
        seats[i].number = i % each;
        if (seats[i].member != seats[i - i % each].member ||
            seats[i].signature != seats[i % each].signature)
            return "the ranks do not show the same sequence of them";
    }
    if (may_be_shifted(seats, count))
        return "windows or a flight recorder may have kept different ones of each rank";
    qsort(seats, count, sizeof(*seats), compare_seats);
    return NULL;
}

static void add_meetings(struct job *job, struct seat *seats, size_t count, size_t members)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool agrees = true;
        for (; end < count && seats[end].number == seats[first].number; end++)
            agrees &= seats[end].signature == seats[first].signature &&
                      (end == first || seats[end].member != seats[end - 1].member);
        if (!agrees)
            warnings_add(&job->doubts, "ranks-disagree", false,
                         "the ranks disagree on the operation or the size of some collectives, "
                         "which are left unmatched. That is a fault of the program.");
        else if (end - first < members)
            warnings_add(
                &job->doubts, "ranks-unmatched", false,
                "some collectives are unmatched, since not every rank's trace has them: "
                "windows, a flight recorder and an early end keep different parts of each.");
        else
            ARRAY_PUSH(&job->meetings, (struct meeting){&seats[first], end - first});
    }
}

static const char *check_company(const struct matcher *matcher, const struct series_key *key,
                                 size_t members, uint32_t ranks)
{
    if (members == 1 && matcher->run->filter.rank != NONE32)
        return "--rank leaves out the ranks that they waited for; report without it";
    if (members == 1)
        return "the trace has no other rank that ran them; give the traces of all ranks";
    if (members > ranks)
        return "more processes ran them than their communicator has ranks";
    if (key->communicator == NONE64 && members < matcher->active)
        return "their communicator is unknown, and only some ranks ran them";
    return NULL;
}

static void match_series(struct matcher *matcher, struct seat *seats, size_t count)
{
    struct job *job = matcher->job;
    const struct series_key *key = intern_get(&matcher->keys, seats->series, NULL);
    size_t members = count_members(seats, count);
    uint32_t ranks = key->communicator == NONE64 && matcher->started ? matcher->started : NONE32;
    for (size_t i = 0; i < count; i++)
        ranks = seats[i].ranks == NONE32 ? ranks : seats[i].ranks;
    for (size_t i = 0; i < count; i++)
        seats[i].ranks = ranks;

    const char *why = check_company(matcher, key, members, ranks);
    if (why) {
        warnings_add(&job->doubts, "ranks-unmatched", false, "collectives are unmatched: %s.", why);
    } else if (!key->is_numbered && (why = number_by_order(seats, count, members))) {
        warnings_add(&job->doubts, "ranks-unmatched", false,
                     "collectives are unmatched: they carry no numbers, and %s. `kernpath record` "
                     "numbers them from the NVTX payloads of a recent NCCL, outside graphs.",
                     why);
    } else {
        add_meetings(job, seats, count, members);
        if (ranks != NONE32 && members < ranks)
            warnings_add(&job->doubts, "ranks-partial", false,
                         "the trace has %zu of a communicator's %" PRIu32
                         " ranks, so any waits are "
                         "lower bounds, and the straggler may be one of the others.",
                         members, ranks);
    }
}

void job_match(struct job *job, const struct run *run)
{
    struct matcher matcher = {.job = job, .run = run};
    for (size_t i = 0; i < job->members.list.count; i++) {
        struct member *member = &job->members.list.items[i];
        matcher.active += member->turns.count > 0;
        matcher.started = MAX_OF(matcher.started, member->process->rank_count);
        if (member->has_several_devices)
            warnings_add(&job->doubts, "ranks-unmatched", false,
                         "collectives are unmatched: a process ran them on several devices, and "
                         "only one device for each process is supported.");
        for (size_t j = 0; j < member->turns.count && !member->has_several_devices; j++)
            add_seats(&matcher, member, &member->turns.items[j]);
        free(member->requests);
        member->requests = NULL;
    }
    struct seat *seats = job->seats.items;
    if (seats)
        qsort(seats, job->seats.count, sizeof(*seats), compare_seats);
    for (size_t first = 0, end = 0; seats && first < job->seats.count; first = end) {
        while (end < job->seats.count && seats[end].series == seats[first].series)
            end++;
        match_series(&matcher, &seats[first], end - first);
    }
    intern_deinit(&matcher.keys);
}
