#include "analysis/diff/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The least change that is called one: between sets of runs, between two runs, with no interval. */
#define LEAST_OF_SETS 0.01
#define LEAST_OF_TWO 0.02
#define LEAST_WITHOUT_INTERVAL 0.1

/* Two runs that did about the same work, in this many times more steps, were cut differently. */
#define OTHER_STEP_FACTOR 1.5
#define SAME_WORK_FACTOR 1.25

const char *metric_name(enum metric metric)
{
    static const char *const names[] = {"step", "gpu", "wall"};
    return names[metric];
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"same", "slower", "faster", "added", "removed", NULL};
    return names[verdict];
}

const char *gate_name(enum gate gate)
{
    static const char *const names[] = {NULL, "passed", "failed", "refused"};
    return names[gate];
}

bool diff_has_single_runs(const struct diff *diff)
{
    return diff->runs[SIDE_BASE] == 1 && diff->runs[SIDE_NEW] == 1;
}

enum verdict diff_judge(const struct diff *diff, struct change change)
{
    double least = isnan(change.low)            ? LEAST_WITHOUT_INTERVAL
                   : diff_has_single_runs(diff) ? LEAST_OF_TWO
                                                : LEAST_OF_SETS;
    if (change.value > least && !(change.low <= 0))
        return VERDICT_SLOWER;
    if (change.value < -least && !(change.high >= 0))
        return VERDICT_FASTER;
    return VERDICT_SAME;
}

static bool are_apart(double a, double b, double factor)
{
    return a > b * factor || b > a * factor;
}

static bool was_cut_otherwise(const struct profile *a, const struct profile *b)
{
    return are_apart(a->steps, b->steps, OTHER_STEP_FACTOR) &&
           are_apart(a->work_per_step, b->work_per_step, OTHER_STEP_FACTOR) &&
           !are_apart(a->steps * a->work_per_step, b->steps * b->work_per_step, SAME_WORK_FACTOR);
}

static enum metric choose_metric(struct diff *diff, const struct profiles sides[SIDE_COUNT])
{
    size_t with_steps = 0, all = sides[SIDE_BASE].count + sides[SIDE_NEW].count;
    bool agree = true, all_have_work = true;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side].count; i++) {
            with_steps += sides[side].items[i].has_main_loop;
            all_have_work &= sides[side].items[i].gpu.value > 0;
            agree &= !was_cut_otherwise(&sides[side].items[i], sides[SIDE_BASE].items);
        }
    }
    if (with_steps == all && agree)
        return METRIC_STEP;
    if (with_steps && all_have_work)
        warnings_add(&diff->shared->warnings, "other-steps", false,
                     "the runs do not show the same step, so their GPU time is compared instead. "
                     "Put a region around the step, and name it with --step.");
    return METRIC_GPU;
}

/* APIs tell different ratings of one GPU, so one that a side lacks is no difference. */
static void check_ratings(struct warnings *warnings, const struct profile *run,
                          const struct profile *first)
{
    for (size_t i = 0; i < RATING_COUNT; i++)
        if (*first->ratings[i] && *run->ratings[i] &&
            strcmp(first->ratings[i], run->ratings[i]) != 0)
            warnings_add(warnings, "other-clocks", true,
                         "the GPUs have one name, but are rated at %s in %s, and at %s in %s.",
                         first->ratings[i], first->trace, run->ratings[i], run->trace);
}

/* A new driver can be the very thing to be measured, so it only gets a warning. */
static void check_machine(struct warnings *warnings, const struct profile *run,
                          const struct profile *first)
{
    if (strcmp(run->devices, first->devices) != 0)
        warnings_add(warnings, "other-gpu", true, "%s ran on %s, and %s on %s.", first->trace,
                     first->devices, run->trace, run->devices);
    else
        check_ratings(warnings, run, first);
    if (run->driver && first->driver && strcmp(run->driver, first->driver) != 0)
        warnings_add(warnings, "other-driver", false,
                     "%s ran on the driver %s, and %s on %s, which may be the cause of a change.",
                     first->trace, first->driver, run->trace, run->driver);
    if (run->processes != first->processes)
        warnings_add(warnings, "other-processes", true,
                     "the number of processes that used a GPU is %zu in %s, and %zu in %s.",
                     first->processes, first->trace, run->processes, run->trace);
}

/* `first` is the first base run. */
static void check_run(struct diff *diff, const struct profile *run, const struct profile *first)
{
    struct warnings *warnings = &diff->shared->warnings;
    if (run->flaws)
        warnings_add(warnings, "incomplete", true,
                     "%s is incomplete (%s); `kernpath report` on it says more.", run->trace,
                     run->flaws);
    if (run->mode && first->mode && strcmp(run->mode, first->mode) != 0)
        warnings_add(warnings, "other-mode", true,
                     "%s was recorded with %s, and %s with %s. Record both alike.", first->trace,
                     first->mode, run->trace, run->mode);
    if (run->gpu.value <= 0) {
        warnings_add(warnings, "empty", true,
                     "%s has no timeline of GPU work that passes the filters. Record a program "
                     "that uses the GPU, without --light or --counters.",
                     run->trace);
        return;
    }
    if (diff->metric == METRIC_STEP && !run->steps)
        warnings_add(warnings, "no-steps", true,
                     "%s has no steps. Name a region with --step, or use --metric gpu.",
                     run->trace);
    else if (diff->metric == METRIC_STEP && first->steps && was_cut_otherwise(run, first))
        warnings_add(warnings, "other-steps", true,
                     "%s and %s do not show the same step. Name a region with --step, or use "
                     "--metric gpu.",
                     first->trace, run->trace);
    else if (diff->metric != METRIC_STEP && run->is_excerpt)
        warnings_add(warnings, "excerpt", true,
                     "%s holds only a stretch of its run, whose length does not depend on the "
                     "program's speed. Compare steps, or record whole runs.",
                     run->trace);
    if (first->gpu.value > 0)
        check_machine(warnings, run, first);
}

/* Also with no interval, since a gate that cannot see the noise must not pass for that. */
static bool exceeds_limit(const struct diff *diff)
{
    return diff->change.value > diff->limit && !(diff->change.low <= 0);
}

static enum gate decide_gate(const struct diff *diff, bool allows_mismatch)
{
    if (isnan(diff->limit))
        return GATE_NONE;
    if (!diff->is_comparable && !allows_mismatch)
        return GATE_REFUSED;
    return exceeds_limit(diff) ? GATE_FAILED : GATE_PASSED;
}

static void compare_metric(struct diff *diff, const struct profiles sides[SIDE_COUNT])
{
    struct series *figures[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        bool is_known = true;
        figures[side] = xcalloc(sides[side].count, sizeof(struct series));
        for (size_t i = 0; i < sides[side].count; i++) {
            const struct profile *run = &sides[side].items[i];
            figures[side][i] = diff->metric == METRIC_STEP  ? run->step
                               : diff->metric == METRIC_GPU ? run->gpu
                                                            : run->wall;
            is_known &= figures[side][i].value > 0;
            diff->steps[side] += run->steps / (double)sides[side].count;
        }
        diff->ns[side] =
            is_known ? whole_ns(series_mean(figures[side], sides[side].count)) : NONE64;
    }
    if (diff->ns[SIDE_BASE] != NONE64 && diff->ns[SIDE_NEW] != NONE64) {
        diff->change = series_compare(figures[SIDE_BASE], diff->runs[SIDE_BASE], figures[SIDE_NEW],
                                      diff->runs[SIDE_NEW]);
        diff->verdict = exceeds_limit(diff) ? VERDICT_SLOWER : diff_judge(diff, diff->change);
    }
    free(figures[SIDE_BASE]);
    free(figures[SIDE_NEW]);
}

struct diff diff_make(struct run *shared, const struct profiles sides[SIDE_COUNT],
                      const struct diff_options *options)
{
    struct diff diff = {
        .shared = shared,
        .runs = {sides[SIDE_BASE].count, sides[SIDE_NEW].count},
        .change = {NAN, NAN, NAN},
        .verdict = VERDICT_UNKNOWN,
        .is_comparable = true,
        .limit = options->limit,
    };
    diff.metric = options->metric == METRIC_DEFAULT ? choose_metric(&diff, sides) : options->metric;
    diff.scale = diff.metric == METRIC_STEP ? PER_STEP : PER_RUN;
    for (size_t side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < sides[side].count; i++)
            check_run(&diff, &sides[side].items[i], sides[SIDE_BASE].items);
    for (size_t i = 0; i < shared->warnings.list.count; i++)
        diff.is_comparable &= !shared->warnings.list.items[i].incomplete;

    compare_metric(&diff, sides);
    diff.gate = decide_gate(&diff, options->allows_mismatch);
    if (diff.gate == GATE_PASSED && diff.change.high > diff.limit)
        warnings_add(&shared->warnings, "inconclusive", false,
                     "the runs are too noisy to rule out a slowdown above the limit. Record "
                     "longer runs, or more of them.");
    diff.table = diff_tabulate(&diff, sides);
    return diff;
}
