#include "analysis/step_shapes.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/select.h"
#include "base/hash.h"

void step_shapes_deinit(struct step_shapes *shapes)
{
    for (size_t i = 0; i < shapes->shapes.count; i++) {
        struct shape *shape = &shapes->shapes.items[i];
        histogram_deinit(&shape->durations);
        free(shape->spending.ns.items);
        for (size_t slow = 0; slow < SLOW_STEPS_KEPT; slow++)
            free(shape->slowest[slow].spending.ns.items);
    }
    free(shapes->shapes.items);
    free(shapes->expenses.items);
    map_deinit(&shapes->indexes);
    free(shapes->open.ns.items);
    free(shapes->touched.items);
}

/* Forgets the step before, which may have been cut and so never have ended. */
static void follow(struct step_shapes *shapes, const struct step *step)
{
    if (step->index == shapes->open_index)
        return;
    for (size_t i = 0; i < shapes->touched.count; i++)
        shapes->open.ns.items[shapes->touched.items[i]] = 0;
    shapes->touched.count = 0;
    shapes->open_index = step->index;
    shapes->is_selected = false;
}

static void spend(struct step_shapes *shapes, uint64_t hash, const struct expense *expense,
                  uint64_t ns)
{
    uint64_t index = map_get(&shapes->indexes, hash);
    if (!index) {
        ARRAY_PUSH(&shapes->expenses, *expense);
        map_put(&shapes->indexes, hash, index = shapes->expenses.count);
        ARRAY_EXTEND(&shapes->open.ns, index);
    }
    if (ns && !shapes->open.ns.items[index - 1])
        ARRAY_PUSH(&shapes->touched, (uint32_t)index - 1);
    shapes->open.ns.items[index - 1] += ns;
}

void step_shapes_take_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                           const struct host_call *call)
{
    (void)call;
    struct step_shapes *shapes = state;
    if (!sweep->step)
        return;
    follow(shapes, sweep->step);
    shapes->is_selected = shapes->is_selected || select_work(sweep->process, work);
    struct expense expense = {.key = work_key(work), .cause = GAP_CAUSE_COUNT};
    spend(shapes, work_key_hash(work), &expense, work->span.end - work->span.start);
}

void step_shapes_take_gap(const struct sweep *sweep, void *state, const struct gap *gap)
{
    const struct step *step = sweep->step;
    if (!step || gap->end <= step->start)
        return;
    follow(state, step);
    spend(state, hash_mix(hash_mix(2, gap->path), gap->cause),
          &(struct expense){.key.path = gap->path, .cause = gap->cause},
          gap->end - MAX_OF(gap->start, step->start));
}

static struct shape *shape_of(struct step_shapes *shapes, const struct step *step)
{
    for (size_t i = 0; i < shapes->shapes.count; i++) {
        struct shape *shape = &shapes->shapes.items[i];
        if (i == MAX_SHAPES || shape->first.shape == step->shape)
            return shape;
    }
    ARRAY_PUSH(&shapes->shapes, (struct shape){.first = *step, .min_ns = NONE64});
    return &shapes->shapes.items[shapes->shapes.count - 1];
}

static void add_open_step(const struct step_shapes *shapes, struct spending *into)
{
    ARRAY_EXTEND(&into->ns, shapes->expenses.count);
    for (size_t i = 0; i < shapes->touched.count; i++)
        into->ns.items[shapes->touched.items[i]] += shapes->open.ns.items[shapes->touched.items[i]];
}

static void keep_if_slow(const struct step_shapes *shapes, struct shape *shape,
                         const struct step *step)
{
    size_t place = SLOW_STEPS_KEPT;
    while (place && step_duration(&shape->slowest[place - 1].step) < step_duration(step))
        place--;
    if (place == SLOW_STEPS_KEPT)
        return;
    free(shape->slowest[SLOW_STEPS_KEPT - 1].spending.ns.items);
    memmove(&shape->slowest[place + 1], &shape->slowest[place],
            (SLOW_STEPS_KEPT - 1 - place) * sizeof(struct slow_step));
    shape->slowest[place] = (struct slow_step){.step = *step};
    add_open_step(shapes, &shape->slowest[place].spending);
}

void step_shapes_take_step(const struct sweep *sweep, void *state, const struct step *step)
{
    struct step_shapes *shapes = state;
    if (step->is_warm_up || !shapes->is_selected || !select_time(sweep->process->run, step->start))
        return;
    struct shape *shape = shape_of(shapes, step);
    uint64_t duration = step_duration(step);
    shape->count++;
    shape->total_ns += duration;
    shape->min_ns = MIN_OF(shape->min_ns, duration);
    shape->max_ns = MAX_OF(shape->max_ns, duration);
    shape->busy_ns += step->busy_ns;
    shape->work_count += step->work_count;
    histogram_add(&shape->durations, duration);
    add_open_step(shapes, &shape->spending);
    keep_if_slow(shapes, shape, step);
}
