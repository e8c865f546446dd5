#include "analysis/usual_step.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/recorded.h"
#include "analysis/select.h"
#include "analysis/step_cutter.h"

/* A class is a whole number of the histogram's buckets, so the median's has steps. */
#define CLASS_BITS 4

/* The duration with all but its leading bits cleared. */
static uint64_t class_of(uint64_t ns)
{
    int shift = 63 - __builtin_clzll(ns | 1 << CLASS_BITS) - CLASS_BITS;
    return ns >> shift << shift;
}

static void add_to_class(struct map *sums, uint64_t duration, uint64_t ns)
{
    if (ns)
        map_put(sums, class_of(duration), sum_of(map_get(sums, class_of(duration)), ns));
}

void step_times_add(struct step_times *times, const struct run *run, const struct step_plan *plan,
                    const struct step *step)
{
    if (!plan->is_main_loop || step->is_warm_up || !select_time(run, step->start))
        return;
    uint64_t duration = step_duration(step);
    times->min_ns = times->count++ ? MIN_OF(times->min_ns, duration) : duration;
    times->max_ns = MAX_OF(times->max_ns, duration);
    times->total_ns = sum_of(times->total_ns, duration);
    histogram_add(&times->durations, duration);
    add_to_class(&times->class_ns, duration, duration);
    add_to_class(&times->class_busy_ns, duration, step->busy_ns);
}

static struct usual_step describe(const struct step_times *times)
{
    uint64_t median_ns = quantile_within(&times->durations, 0.5, times->min_ns, times->max_ns);
    uint64_t class_ns = map_get(&times->class_ns, class_of(median_ns));
    uint64_t busy_ns = map_get(&times->class_busy_ns, class_of(median_ns));
    double idle_share = busy_ns < class_ns ? 1 - (double)busy_ns / (double)class_ns : 0;
    uint64_t idle_ns = (uint64_t)llround(idle_share * (double)median_ns);
    return (struct usual_step){times->count, median_ns, times->total_ns / times->count,
                               excess_of(median_ns, idle_ns)};
}

struct usual_step step_times_finish(struct step_times *times)
{
    struct usual_step usual = times->count ? describe(times) : (struct usual_step){0};
    histogram_deinit(&times->durations);
    map_deinit(&times->class_ns);
    map_deinit(&times->class_busy_ns);
    return usual;
}

struct search {
    const struct run *run;
    struct step_plan plan;
    struct step_times times;
};

static bool take_step(const struct step *step, void *context)
{
    struct search *search = context;
    step_times_add(&search->times, search->run, &search->plan, step);
    return true;
}

struct usual_step usual_step_find(struct open_process *process, const char *region)
{
    struct intervals recorded = recorded_windows(process);
    const struct intervals *windows = process->record->capture ? &recorded : NULL;
    struct search search = {.run = process->run, .plan = step_plan_make(process, region, windows)};
    if (search.plan.is_main_loop)
        step_cutter_scan(process, &search.plan, windows, take_step, &search);
    free(recorded.list.items);
    return step_times_finish(&search.times);
}

uint64_t usual_step_part(const struct usual_step *usual, uint64_t ns)
{
    return usual->count && ns / usual->count <= usual->median_ns ? ns / usual->count : NONE64;
}
