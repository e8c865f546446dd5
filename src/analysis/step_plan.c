/*
 * A loop shows as kinds of work, by name and call path, that come back at regular distances through
 * most of a run. The kind that came first among them is the first in the loop's body, and opens
 * each step. That makes a model's forward pass the step, and not each of its layers, since the
 * embedding comes before them; and work in only some steps, which comes later, just another shape.
 *
 * An excerpt begins anywhere, most likely among the layers, so there the first kind proves nothing.
 * Its step is the innermost loop that trades data with the host, or else the outermost steady one.
 *
 * Start-up has loops too. Those that libraries run are known by their call paths. The rest show by
 * running no kernel, and ending before the first one.
 */
#include "analysis/step.h"

#include <stdlib.h>

#include "analysis/ranks/turns.h"
#include "analysis/recorded.h"
#include "analysis/set_up.h"
#include "analysis/step_cutter.h"

enum {
    LEAST_STEPS = 3,
    /* What a launch weighs beside its time on the device, since it costs the host about as much. */
    LAUNCH_WEIGHT_NS = 5000,
    /* Neighbouring distances within this factor are regular. */
    REGULAR_FACTOR = 3,
    /* A kind is regular, or even steady, if so many rounds pass for each that is not. */
    REGULAR_ROUNDS = 4,
    STEADY_ROUNDS = 16,
    /* The least rounds of an inner loop. */
    INNER_ROUNDS = 16,
    /* Warm-up is looked for in so many steps. */
    TRIAL_STEPS = 64,
};

/* Of the widest loop's weight; of the process's, to be the main loop; of a loop's kinds or time. */
#define WIDE_SHARE 0.7
#define MAIN_SHARE 0.5
#define SLIGHT_SHARE 0.05
/* Counts within this factor are alike, and a step this much above the later ones is warming up. */
#define ALIKE_FACTOR 1.1
#define WARM_UP_FACTOR 1.25
/* How much other work may come before set-up, against its weight. */
#define SET_UP_SLACK 0.25

struct kind {
    uint64_t key, count, gpu_ns;
    uint32_t device, queue;
    bool sets_up, is_transfer, is_nccl;
    /* Distances count the device's kernels, copies and replays. */
    uint64_t last_place, last_distance, irregular;
    /* The weight of all work before its first time, and before its last; the most between two. */
    uint64_t first_weight, last_weight, longest_break;
};

struct census {
    const struct step_plan *plan;
    /* In the order in which they first came. */
    ARRAY(struct kind) kinds;
    struct map places, set_up_verdicts;
    /* Of the work so far that sets nothing up, and of the rest. */
    uint64_t weight, set_up_weight;
    /* The weight before the first kernel, or NONE64. */
    uint64_t first_kernel_weight;
    /* The end of the last work that set up, while there was hardly any other. */
    uint64_t set_up_until;
    /* By queue id. NCCL's kernels are left out: waiting for other ranks makes no queue main. */
    ARRAY(uint64_t) queue_ns;
};

static void count_again(struct kind *kind, uint64_t place, uint64_t weight)
{
    uint64_t distance = place - kind->last_place, last = kind->last_distance;
    if (kind->count++) {
        kind->irregular +=
            last && (distance > last * REGULAR_FACTOR || last > distance * REGULAR_FACTOR);
        kind->last_distance = distance;
        kind->longest_break = MAX_OF(kind->longest_break, weight - kind->last_weight);
    }
    kind->last_place = place;
    kind->last_weight = weight;
}

static struct kind *kind_of(struct census *census, const struct definitions *definitions,
                            const struct trace_work *work, uint32_t device)
{
    uint64_t key = step_key(census->plan, work), index = map_get(&census->places, key + device);
    if (!index) {
        bool sets_up = path_sets_up(definitions, work->span.path, &census->set_up_verdicts);
        bool is_transfer = work->kind == WORK_COPY && !work->graph &&
                           (work->direction == DIRECTION_HOST_TO_DEVICE ||
                            work->direction == DIRECTION_DEVICE_TO_HOST);
        bool is_nccl = is_nccl_kernel(definitions_string(definitions, work->name));
        ARRAY_PUSH(&census->kinds, (struct kind){.key = key,
                                                 .device = device,
                                                 .sets_up = sets_up,
                                                 .is_transfer = is_transfer,
                                                 .is_nccl = is_nccl,
                                                 .first_weight = census->weight});
        index = census->kinds.count;
        map_put(&census->places, key + device, index);
    }
    return &census->kinds.items[index - 1];
}

static uint64_t weight_of(const struct trace_work *work)
{
    return sum_of(work->span.end - work->span.start, LAUNCH_WEIGHT_NS);
}

static void count_set_up(struct census *census, const struct trace_work *work)
{
    census->set_up_weight = sum_of(census->set_up_weight, weight_of(work));
    if ((double)census->weight <= (double)census->set_up_weight * SET_UP_SLACK)
        census->set_up_until = work->span.end;
}

/* Such as the upload of a model's weights, which is no step and no part of the loop's share. */
static void forget_preparation(struct census *census)
{
    uint64_t prepared = 0;
    for (size_t i = 0; census->first_kernel_weight != NONE64 && i < census->kinds.count; i++) {
        struct kind *kind = &census->kinds.items[i];
        if (kind->last_weight < census->first_kernel_weight) {
            prepared = sum_of(prepared, sum_of(kind->gpu_ns, kind->count * LAUNCH_WEIGHT_NS));
            kind->count = 0;
        }
    }
    census->weight -= MIN_OF(prepared, census->weight);
}

static void take_census(struct open_process *process, struct census *census)
{
    size_t devices = process->run->devices.count;
    uint32_t wanted = process->run->filter.device;
    AUTO_FREE uint64_t *places = xcalloc(devices + 1, sizeof(*places));
    CLEANUP(step_parts_deinit) struct step_parts parts;
    step_parts_init(&parts, process->definitions);
    ARRAY_EXTEND(&census->queue_ns, process->queue_devices.count);

    struct trace_query query = {.kinds = 1U << TRACE_WORK, .to = NONE64, .skips_shapes = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        const struct trace_work *work = &event->work;
        uint32_t device = process_queue_device(process, work->queue);
        if (work->span.state != EVENT_DONE || (wanted != NONE32 && device != wanted))
            continue;
        struct kind *kind = kind_of(census, process->definitions, work, device);
        if (kind->sets_up)
            count_set_up(census, work);
        if (kind->sets_up || (census->plan->ignores_names && !work->span.path))
            continue;
        if (work->kind == WORK_KERNEL || work->graph)
            census->first_kernel_weight = MIN_OF(census->first_kernel_weight, census->weight);
        uint64_t duration = work->span.end - work->span.start;
        if (step_parts_begins(&parts, work))
            count_again(kind, ++places[MIN_OF(device, devices)], census->weight);
        kind->gpu_ns += duration;
        kind->queue = work->graph ? NONE32 : work->queue;
        census->queue_ns.items[work->queue] += work->graph || kind->is_nccl ? 0 : duration;
        census->weight = sum_of(census->weight, weight_of(work));
    }
    trace_scan_destroy(scan);
    forget_preparation(census);
}

/*
 * The weight of the rounds that it opens, the last included. The longest counts as a usual one, or
 * what runs only before and after a loop would seem to span it.
 */
static double width_of(const struct kind *kind)
{
    if (kind->count < LEAST_STEPS)
        return 0;
    double between = (double)(kind->last_weight - kind->first_weight - kind->longest_break);
    return between * (double)kind->count / (double)(kind->count - 2);
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The kinds that run through about as much of the process as any does. */
struct loop {
    ARRAY(const struct kind *) kinds;
    /* Their counts, sorted. */
    ARRAY(uint64_t) counts;
    double gpu_ns;
    uint64_t busiest_queue_ns;
    /* A kind that comes more often is part of an inner loop. */
    uint64_t most_rounds;
};

static void find_loop(const struct census *census, struct loop *loop)
{
    double widest = 0;
    for (size_t i = 0; i < census->kinds.count; i++)
        widest = MAX_OF(widest, width_of(&census->kinds.items[i]));
    widest = MIN_OF(widest, (double)census->weight);
    for (size_t i = 0; widest > 0 && i < census->kinds.count; i++) {
        const struct kind *kind = &census->kinds.items[i];
        if (width_of(kind) < widest * WIDE_SHARE)
            continue;
        ARRAY_PUSH(&loop->kinds, kind);
        ARRAY_PUSH(&loop->counts, kind->count);
        loop->gpu_ns += (double)kind->gpu_ns;
        if (kind->queue != NONE32)
            loop->busiest_queue_ns =
                MAX_OF(loop->busiest_queue_ns, census->queue_ns.items[kind->queue]);
    }
    if (loop->counts.count)
        qsort(loop->counts.items, loop->counts.count, sizeof(uint64_t), compare_numbers);
}

static size_t counts_below(const struct loop *loop, double limit)
{
    size_t low = 0, high = loop->counts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((double)loop->counts.items[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * Not so for the shuffle at the top of each epoch, which comes first and stands alone, nor for one
 * kernel that has an inner loop to itself.
 */
static bool is_substantial(const struct loop *loop, const struct kind *kind)
{
    double count = (double)kind->count;
    size_t alike = counts_below(loop, count * ALIKE_FACTOR + 1.5) -
                   counts_below(loop, count / ALIKE_FACTOR - 1);
    bool is_inner = kind->count >= INNER_ROUNDS * loop->counts.items[0];
    return (double)alike >= (double)loop->kinds.count * SLIGHT_SHARE &&
           (alike > 1 || (!is_inner && (double)kind->gpu_ns >= loop->gpu_ns * SLIGHT_SHARE));
}

static bool is_regular(const struct kind *kind, uint64_t rounds_per_lapse)
{
    return kind->irregular <= 1 + kind->count / rounds_per_lapse;
}

static uint64_t rounds_of_excerpt(const struct loop *loop)
{
    uint64_t trading = 0, outermost = NONE64;
    for (size_t i = 0; i < loop->kinds.count; i++) {
        const struct kind *kind = loop->kinds.items[i];
        if (!is_regular(kind, STEADY_ROUNDS) || !is_substantial(loop, kind))
            continue;
        trading = MAX_OF(trading, kind->is_transfer ? kind->count : 0);
        outermost = MIN_OF(outermost, kind->count);
    }
    return trading ? trading : outermost;
}

/* A side queue, as one that fetches the next batch, keeps no order with the main one. */
static int merit_of(const struct census *census, const struct loop *loop, const struct kind *kind)
{
    bool is_main =
        kind->queue == NONE32 || census->queue_ns.items[kind->queue] >= loop->busiest_queue_ns / 2;
    bool is_outer = (double)kind->count <= (double)loop->most_rounds * ALIKE_FACTOR + 1;
    return is_main * 8 + is_regular(kind, REGULAR_ROUNDS) * 4 + is_substantial(loop, kind) * 2 +
           is_outer;
}

static void choose_anchor(struct open_process *process, struct step_plan *plan)
{
    struct census census = {.plan = plan, .first_kernel_weight = NONE64};
    struct loop loop = {0};
    take_census(process, &census);
    find_loop(&census, &loop);
    loop.most_rounds =
        recorded_begins_anywhere(process->record) ? rounds_of_excerpt(&loop) : NONE64;
    plan->start_up_until = census.set_up_until;
    int best = -1;
    for (size_t i = 0; i < loop.kinds.count; i++) {
        const struct kind *kind = loop.kinds.items[i];
        int merit = merit_of(&census, &loop, kind);
        if (merit <= best)
            continue;
        best = merit;
        plan->anchor = kind->key;
        plan->device = kind->device;
        plan->count = kind->count;
        plan->is_main_loop = width_of(kind) >= (double)census.weight * MAIN_SHARE;
    }
    free(loop.kinds.items);
    free(loop.counts.items);
    free(census.kinds.items);
    free(census.queue_ns.items);
    map_deinit(&census.places);
    map_deinit(&census.set_up_verdicts);
}

static void count_regions(struct open_process *process, struct step_plan *plan)
{
    struct trace_query query = {.kinds = 1U << TRACE_REGION, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        plan->count += step_region_is(process->definitions, event->span.region, plan->region);
    trace_scan_destroy(scan);
    plan->is_main_loop = true;
}

struct trial {
    struct step steps[TRIAL_STEPS];
    size_t count;
};

static bool keep_step(const struct step *step, void *context)
{
    struct trial *trial = context;
    trial->steps[trial->count++] = *step;
    return trial->count < TRIAL_STEPS;
}

/* The first step, and those right after it that are slower than most of the later half. */
static size_t count_warm_up(const struct trial *trial)
{
    uint64_t later[TRIAL_STEPS];
    size_t half = trial->count / 2, later_count = trial->count - half;
    for (size_t i = 0; i < later_count; i++)
        later[i] = step_duration(&trial->steps[half + i]);
    qsort(later, later_count, sizeof(*later), compare_numbers);
    size_t upper_quartile = later_count * 3 / 4;
    double limit = (double)later[upper_quartile] * WARM_UP_FACTOR;

    size_t count = MIN_OF(half, 1);
    while (count < half && (double)step_duration(&trial->steps[count]) > limit)
        count++;
    return count;
}

static struct step_plan plan_steps(struct open_process *process, const char *region,
                                   const struct intervals *windows)
{
    struct step_plan plan = {.region = region};
    struct trial trial = {0};
    if (region)
        count_regions(process, &plan);
    else
        choose_anchor(process, &plan);
    if (!region && !plan.count) {
        plan.ignores_names = true;
        choose_anchor(process, &plan);
    }
    if (plan.count)
        step_cutter_scan(process, &plan, windows, keep_step, &trial);
    if (!trial.count)
        return (struct step_plan){.region = region, .start_up_until = plan.start_up_until};

    const struct step *first_steady = &trial.steps[count_warm_up(&trial)];
    plan.warm_up = first_steady->index;
    if (plan.is_main_loop)
        plan.start_up_until = first_steady->start;
    return plan;
}

struct step_plan step_plan_make(struct open_process *process, const char *region,
                                const struct intervals *windows)
{
    /* A profile knows its steps, and seldom has enough of them to be found. */
    if (!region && process->record->lacks_results) {
        struct step_plan plan = plan_steps(process, REGION_PROFILER_STEP, windows);
        if (plan.count > 1)
            return plan;
    }
    return plan_steps(process, region, windows);
}
