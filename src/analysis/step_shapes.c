#include "analysis/step_shapes.h"

#include <stdlib.h>
#include <string.h>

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
    bill_deinit(&shapes->bill);
}

void step_shapes_take_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                           const struct host_call *call)
{
    (void)call;
    bill_add_work(&((struct step_shapes *)state)->bill, sweep, work);
}

void step_shapes_take_gap(const struct sweep *sweep, void *state, const struct gap *gap)
{
    bill_add_gap(&((struct step_shapes *)state)->bill, sweep, gap);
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
    const struct bill *bill = &shapes->bill;
    ARRAY_EXTEND(&into->ns, bill->expenses.count);
    for (size_t i = 0; i < bill->touched.count; i++)
        into->ns.items[bill->touched.items[i]] += bill->expenses.items[bill->touched.items[i]].ns;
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
    if (!bill_counts(&shapes->bill, sweep, step))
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
