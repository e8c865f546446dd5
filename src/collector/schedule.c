#include "collector/schedule.h"

#include "base/vocabulary.h"

void schedule_take_order(struct schedule *schedule, enum control_order order, uint64_t time)
{
    if (schedule->is_over || order == CONTROL_NO_ORDER)
        return;
    schedule->start = order == CONTROL_START ? time : NONE64;
    schedule->is_over = order == CONTROL_STOP_FOR_GOOD;
}

static uint64_t end_of_window(const struct schedule *schedule)
{
    bool has_end = schedule->duration && schedule->duration < NONE64 - schedule->start;
    return has_end ? schedule->start + schedule->duration : NONE64;
}

bool schedule_advance(struct schedule *schedule, uint64_t now)
{
    if (now >= end_of_window(schedule)) {
        schedule->start = NONE64;
        schedule->is_over = !schedule->is_on_demand;
    }
    return now >= schedule->start;
}

uint64_t schedule_next_change(const struct schedule *schedule, uint64_t now)
{
    return now < schedule->start ? schedule->start : end_of_window(schedule);
}
