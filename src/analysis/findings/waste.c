/*
 * Gives each lost nanosecond one owner, so that the gains of findings add up.
 *
 * A gap can have two cures: a faster host, or no wait before it. The wait gets the part that the
 * host would have worked through meanwhile, which is exactly what removing it gains. The host gets
 * the rest.
 *
 * Work is charged only while it has the device to itself: a slow copy beside a kernel costs
 * nothing.
 */
#include "analysis/findings/waste.h"

#include <stdlib.h>

#include "analysis/occupancy.h"
#include "analysis/select.h"
#include "base/clock.h"

/* A kernel under this is shorter than a framework takes to launch the next. */
#define TINY_KERNEL_NS (20 * NS_PER_US)
/* A longer gap is more than the cost of issuing work. */
#define SHORT_GAP_NS (100 * NS_PER_US)
/* Below this, starting a copy takes longer than its bytes do. */
#define SMALL_COPY_BYTES (64 << 10)
#define LOW_OCCUPANCY 0.25
/* What recording adds to each launch or copy, mostly inside the vendor's library. */
#define RECORDING_NS 2200

/* One device. */
struct lane {
    /* When all its work so far ends, and the work that ends then. */
    uint64_t frontier;
    bool was_tiny_kernel;
    /* DIRECTION_NONE if that was no small copy. */
    uint32_t small_direction;
    /* That work's waste, from 1, gets `share` of the time from `alone_from` to the frontier. */
    uint32_t alone;
    uint64_t alone_from;
    double share;
    /* Of the gap whose pieces are coming. */
    uint64_t gap, gap_ns, recording_ns;
    /* Its part of the book's. */
    uint64_t loop_ns;
};

static struct lane *lane_of(struct waste_book *book, uint32_t device)
{
    size_t index = device == NONE32 ? 0 : device + 1;
    if (UNLIKELY(index >= book->lanes.count))
        ARRAY_EXTEND(&book->lanes, index + 1);
    return &book->lanes.items[index];
}

static struct waste *waste_of(struct waste_book *book, struct waste_key key)
{
    bool is_new;
    uint32_t id = intern_add(&book->keys, &key, sizeof(key), &is_new);
    if (is_new)
        ARRAY_PUSH(&book->list, (struct waste){.key = key});
    struct waste *waste = &book->list.items[id - 1];
    waste->steps += book->step && waste->step != book->step;
    waste->step = book->step;
    return waste;
}

static void note_step(struct waste_book *book, const struct sweep *sweep)
{
    book->step = sweep->plan.is_main_loop && sweep->step ? sweep->step->index + 1 : 0;
}

static uint64_t duration_of(const struct trace_work *work)
{
    return work->span.end - work->span.start;
}

/* A graph's nodes cost no launch, and its copies are fixed. */
static bool is_plain_copy(const struct trace_work *work)
{
    return work->kind == WORK_COPY && !work->graph && work->bytes != NONE64;
}

static bool is_small_copy(const struct trace_work *work)
{
    return is_plain_copy(work) && work->bytes < SMALL_COPY_BYTES;
}

static bool is_large_copy_of(const struct trace_work *work, enum memory_kind host_memory)
{
    bool is_upload = work->direction == DIRECTION_HOST_TO_DEVICE;
    return is_plain_copy(work) && !is_small_copy(work) &&
           (is_upload || work->direction == DIRECTION_DEVICE_TO_HOST) &&
           (is_upload ? work->from_memory : work->to_memory) == host_memory;
}

static bool is_tiny_kernel(const struct trace_work *work)
{
    return work->kind == WORK_KERNEL && !work->graph && duration_of(work) < TINY_KERNEL_NS;
}

static bool continues_small_copies(const struct lane *lane, const struct trace_work *work)
{
    return is_small_copy(work) && lane->small_direction && lane->small_direction == work->direction;
}

static bool counts(const struct sweep *sweep, const struct trace_work *work)
{
    return work->span.start >= sweep->plan.start_up_until && select_work(sweep->process, work);
}

static struct waste *charge(struct waste_book *book, const struct gap *gap, struct waste_key key,
                            uint64_t ns)
{
    struct waste *waste = waste_of(book, key);
    waste->lost_ns += ns;
    /* These two count their copies. */
    if (key.kind != WASTE_SMALL_COPIES && key.kind != WASTE_PAGEABLE_COPY)
        waste->count += waste->worst_gaps.latest.number != gap->number;
    worst_add(&waste->worst_gaps, gap->number, ns);
    worst_add(&waste->worst_steps, book->step ? 2 * book->step : 2 * gap->number + 1, ns);
    return waste;
}

/* Where issuing is all that the host does, recording slows it by a good part. That is no gain. */
static void charge_per_call(struct waste_book *book, struct lane *lane, const struct gap *gap,
                            enum waste_kind kind, uint64_t ns)
{
    uint64_t recording_ns = gap->cause == GAP_QUEUED ? 0 : MIN_OF(lane->recording_ns, ns);
    lane->recording_ns -= recording_ns;
    lane->loop_ns -= recording_ns;
    ns -= recording_ns;
    if (!ns)
        return;
    struct waste *waste =
        charge(book, gap, (struct waste_key){kind, .path = gap->next->span.path}, ns);
    if (kind == WASTE_LAUNCH && gap->call_end < gap->end)
        waste->late_ns += MIN_OF(ns, gap->end - gap->call_end);
}

static enum waste_kind kind_of_blocking(const struct waste_book *book, const struct gap *gap,
                                        uint32_t cause, uint32_t path)
{
    if (cause == GAP_ALLOCATION)
        return WASTE_ALLOCATION;
    if (cause == GAP_COMPILE || cause == GAP_FIRST_LAUNCH)
        return WASTE_COMPILE;
    bool is_pageable =
        cause == GAP_COPY &&
        ((path == gap->next->span.path && is_large_copy_of(gap->next, MEMORY_PAGEABLE)) ||
         (path && map_get(&book->pageable_paths, path)));
    return is_pageable ? WASTE_PAGEABLE_COPY : WASTE_SYNC;
}

static void charge_blocking(struct waste_book *book, const struct gap *gap, uint32_t cause,
                            uint32_t path, uint64_t ns)
{
    if (cause == GAP_ALLOCATION && book->is_preparing)
        return;
    charge(book, gap, (struct waste_key){kind_of_blocking(book, gap, cause, path), .path = path},
           ns);
}

/* Time in which nothing blocked: the host computed, or work was on its way to the device. */
static void charge_issuing(struct waste_book *book, struct lane *lane, const struct gap *gap)
{
    uint64_t ns = gap->end - gap->start, avoidable = MIN_OF(gap->avoidable_ns, ns);
    if (avoidable)
        charge_blocking(book, gap, gap->drain.cause, gap->drain.path, avoidable);

    const struct trace_work *next = gap->next;
    if (lane->was_tiny_kernel && lane->gap_ns < SHORT_GAP_NS && !next->graph &&
        (gap->cause != GAP_QUEUED || is_tiny_kernel(next))) {
        charge_per_call(book, lane, gap, WASTE_TINY_KERNELS, ns - avoidable);
    } else if (gap->cause == GAP_HOST) {
        uint32_t neighbour = gap->is_sampled ? next->span.path : gap->after;
        struct waste_key key = {WASTE_HOST, gap->path, neighbour, gap->is_sampled, 0};
        charge(book, gap, key, ns - avoidable)->shared_ns += avoidable;
    } else if (gap->cause == GAP_LAUNCH) {
        charge_per_call(book, lane, gap, WASTE_LAUNCH, ns - avoidable);
    }
}

static void charge_piece(struct waste_book *book, struct lane *lane, const struct gap *gap)
{
    uint64_t ns = gap->end - gap->start;
    if (lane->gap_ns < SHORT_GAP_NS && continues_small_copies(lane, gap->next))
        charge_per_call(book, lane, gap, WASTE_SMALL_COPIES, ns);
    else if (gap->cause == GAP_HOST || gap->cause == GAP_LAUNCH || gap->cause == GAP_QUEUED)
        charge_issuing(book, lane, gap);
    else
        charge_blocking(book, gap, gap->cause, gap->path, ns);
}

void waste_open(struct waste_book *book, const struct sweep *sweep)
{
    book->is_preparing = sweep->process->record->all.kernels > 0;
}

void waste_see_gap(struct waste_book *book, const struct sweep *sweep, const struct gap *gap)
{
    if (!gap->next || gap->is_start_up || !counts(sweep, gap->next))
        return;
    struct lane *lane = lane_of(book, gap->device);
    if (lane->gap != gap->number) {
        note_step(book, sweep);
        lane->gap = gap->number;
        lane->gap_ns = gap->next->span.start - gap->start;
        lane->recording_ns = MIN_OF(RECORDING_NS, lane->gap_ns / 2);
    }
    switch (gap->cause) {
    case GAP_HOST:
    case GAP_WAIT:
    case GAP_COPY:
    case GAP_ALLOCATION:
    case GAP_COMPILE:
    case GAP_FIRST_LAUNCH:
    case GAP_LAUNCH:
    case GAP_QUEUED:
        lane->loop_ns += gap->end - gap->start;
        book->held_up_ns += gap_held_up_ns(gap);
        charge_piece(book, lane, gap);
        break;
    case GAP_STREAM_WAIT:
    case GAP_OTHER_PROCESS:
        lane->loop_ns += gap->end - gap->start;
        break;
    default:
        break;
    }
}

uint64_t shape_blocks(const struct launch_shape *shape)
{
    const uint32_t *grid = shape->grid;
    bool is_known = grid[0] != NONE32 && grid[1] != NONE32 && grid[2] != NONE32;
    return is_known ? (uint64_t)grid[0] * grid[1] * grid[2] : NONE64;
}

static enum waste_kind kind_of_kernel(const struct run *run, const struct trace_work *work,
                                      uint32_t device)
{
    uint64_t blocks = shape_blocks(&work->shape);
    if (duration_of(work) < TINY_KERNEL_NS || device == NONE32 || blocks == NONE64)
        return WASTE_NONE;
    const struct device_limits *limits = &run->devices.items[device].limits;
    /* A processor that runs OpenCL has no warps, and is not filled in the same way. */
    if (!limits->units || limits->units == NONE64 || limits->warp_size == NONE64)
        return WASTE_NONE;
    if (blocks <= limits->units / 2)
        return WASTE_SMALL_GRID;
    /* A grid that fits at once would gain nothing from more room. */
    struct occupancy occupancy;
    bool is_low = occupancy_of(limits, &work->shape, &occupancy) &&
                  occupancy.share < LOW_OCCUPANCY && blocks / limits->units > occupancy.blocks;
    return is_low ? WASTE_LOW_OCCUPANCY : WASTE_NONE;
}

static enum waste_kind kind_of_copy(const struct lane *lane, const struct trace_work *work)
{
    if (is_large_copy_of(work, MEMORY_PAGEABLE))
        return WASTE_PAGEABLE_COPY;
    if (is_large_copy_of(work, MEMORY_PINNED))
        return WASTE_SERIAL_COPY;
    bool is_close = work->span.start < lane->frontier + SHORT_GAP_NS;
    return is_close && continues_small_copies(lane, work) ? WASTE_SMALL_COPIES : WASTE_NONE;
}

/* A trace lacks the link, so it is taken to be the chip's own: 16 lanes of PCI Express 4 or 5. */
uint32_t pinned_bytes_per_ns(const struct run *run, uint32_t device)
{
    enum {
        HOPPER_MAJOR = 9,
        EXPRESS_4 = 25,
        EXPRESS_5 = 50,
    };
    uint64_t major =
        device < run->devices.count ? run->devices.items[device].limits.compute_major : NONE64;
    return major != NONE64 && major >= HOPPER_MAJOR ? EXPRESS_5 : EXPRESS_4;
}

/* The part of a work's time that the fix would save. */
static double share_to_gain(const struct run *run, const struct waste *waste,
                            const struct trace_work *work)
{
    if (waste->key.kind != WASTE_PAGEABLE_COPY)
        return 1;
    uint64_t pinned_ns = work->bytes / pinned_bytes_per_ns(run, waste->device);
    uint64_t ns = duration_of(work);
    return ns > pinned_ns ? 1 - (double)pinned_ns / (double)ns : 0;
}

static void settle(struct waste_book *book, struct lane *lane, uint64_t until)
{
    until = MIN_OF(until, lane->frontier);
    if (lane->alone && until > lane->alone_from)
        book->list.items[lane->alone - 1].lost_ns +=
            (uint64_t)(lane->share * (double)(until - lane->alone_from));
}

/* Returns its place in the list from 1, or 0 if nothing is wrong with it. */
static uint32_t enter_work(struct waste_book *book, const struct run *run, const struct lane *lane,
                           const struct trace_work *work, uint32_t device)
{
    bool is_kernel = work->kind == WORK_KERNEL;
    enum waste_kind kind = is_kernel ? kind_of_kernel(run, work, device) : kind_of_copy(lane, work);
    if (kind == WASTE_NONE)
        return 0;
    struct waste *waste =
        waste_of(book, (struct waste_key){kind, work->span.path, .name = work->name});
    waste->count++;
    waste->bytes = sum_of(waste->bytes, is_kernel ? 0 : work->bytes);
    waste->work_ns += duration_of(work);
    waste->shape = work->shape;
    waste->device = device;
    if (kind == WASTE_PAGEABLE_COPY)
        map_put(&book->pageable_paths, work->span.path, true);
    return (uint32_t)(waste - book->list.items) + 1;
}

void waste_see_work(struct waste_book *book, const struct sweep *sweep,
                    const struct trace_work *work)
{
    const struct run *run = sweep->process->run;
    uint32_t device = process_queue_device(sweep->process, work->queue);
    struct lane *lane = lane_of(book, device);
    bool is_counted = select_time(run, work->span.start) && counts(sweep, work);
    note_step(book, sweep);
    book->is_preparing &= work->kind != WORK_KERNEL && work->kind != WORK_GRAPH;
    uint32_t place = is_counted ? enter_work(book, run, lane, work, device) : 0;
    if (is_counted && (work->kind == WORK_KERNEL || work->kind == WORK_GRAPH))
        book->kernel_ns += duration_of(work);

    settle(book, lane, work->span.start);
    if (work->span.end <= lane->frontier) {
        lane->alone_from = MAX_OF(lane->alone_from, work->span.end);
        return;
    }
    lane->alone = place;
    lane->alone_from = MAX_OF(work->span.start, lane->frontier);
    lane->share = place ? share_to_gain(run, &book->list.items[place - 1], work) : 0;
    lane->frontier = work->span.end;
    lane->was_tiny_kernel = is_tiny_kernel(work);
    lane->small_direction = is_small_copy(work) ? work->direction : DIRECTION_NONE;
    if (is_counted)
        lane->loop_ns += work->span.end - lane->alone_from;
}

void waste_see_step(struct waste_book *book, const struct sweep *sweep, const struct step *step)
{
    step_times_add(&book->step_times, sweep->process->run, &sweep->plan, step);
}

/* Copies can hide only behind as much time as the kernels take. */
static void limit_overlap(struct waste_book *book)
{
    uint64_t serial_ns = 0;
    for (size_t i = 0; i < book->list.count; i++)
        if (book->list.items[i].key.kind == WASTE_SERIAL_COPY)
            serial_ns += book->list.items[i].lost_ns;
    for (size_t i = 0; serial_ns > book->kernel_ns && i < book->list.count; i++) {
        struct waste *waste = &book->list.items[i];
        if (waste->key.kind == WASTE_SERIAL_COPY)
            waste->lost_ns =
                (uint64_t)((double)waste->lost_ns / (double)serial_ns * (double)book->kernel_ns);
    }
}

void waste_close(struct waste_book *book)
{
    for (size_t i = 0; i < book->lanes.count; i++) {
        struct lane *lane = &book->lanes.items[i];
        settle(book, lane, NONE64);
        book->loop_ns = sum_of(book->loop_ns, lane->loop_ns);
        book->longest_loop_ns = MAX_OF(book->longest_loop_ns, lane->loop_ns);
    }
    limit_overlap(book);
    book->usual = step_times_finish(&book->step_times);
}

void waste_book_deinit(struct waste_book *book)
{
    free(book->list.items);
    free(book->lanes.items);
    intern_deinit(&book->keys);
    map_deinit(&book->pageable_paths);
}
