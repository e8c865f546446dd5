#include "analysis/step_marks.h"

#include <stdlib.h>

enum {
    MAX_MARKS = 1024,
};

void step_marks_deinit(struct step_marks *marks)
{
    free(marks->list.items);
}

static void thin_out(struct step_marks *marks)
{
    marks->list.count /= 2;
    marks->shift++;
    for (size_t i = 0; i < marks->list.count; i++)
        marks->list.items[i] = marks->list.items[2 * i];
}

void step_marks_see(struct step_marks *marks, const struct sweep *sweep,
                    const struct trace_work *work)
{
    const struct step *step = sweep->step;
    if (!step || (marks->steps && step->index == marks->index) || step->is_warm_up || !work->call)
        return;
    marks->index = step->index;
    uint64_t number = marks->steps++;
    if (number % (UINT64_C(1) << marks->shift))
        return;
    if (marks->list.count == MAX_MARKS)
        thin_out(marks);
    ARRAY_PUSH(&marks->list, (struct step_mark){work->call, number});
}
