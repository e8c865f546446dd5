#include "unit/unit.h"

#include "base/vocabulary.h"
#include "collector/schedule.h"

TEST(a_timed_window_is_the_last)
{
    struct schedule schedule = {.start = 100, .duration = 50};
    assert_false(schedule_advance(&schedule, 99));
    assert_int_equal(schedule_next_change(&schedule, 99), 100);
    assert_true(schedule_advance(&schedule, 100));
    assert_true(schedule_advance(&schedule, 149));
    assert_int_equal(schedule_next_change(&schedule, 149), 150);
    assert_false(schedule_advance(&schedule, 150));
    assert_true(schedule.is_over);
    schedule_take_order(&schedule, CONTROL_START, 160);
    assert_false(schedule_advance(&schedule, 160));
    assert_int_equal(schedule_next_change(&schedule, 160), NONE64);
}

TEST(on_demand_each_start_gets_the_duration)
{
    struct schedule schedule = {.start = NONE64, .duration = 50, .is_on_demand = true};
    for (uint64_t start = 100; start < 400; start += 100) {
        assert_false(schedule_advance(&schedule, start));
        schedule_take_order(&schedule, CONTROL_START, start);
        assert_true(schedule_advance(&schedule, start + 49));
        assert_false(schedule_advance(&schedule, start + 50));
    }
    assert_false(schedule.is_over);
}

TEST(a_stop_cancels_the_delay_and_is_not_the_end)
{
    struct schedule schedule = {.start = 100, .duration = 50};
    schedule_take_order(&schedule, CONTROL_STOP, 10);
    assert_false(schedule_advance(&schedule, 120));
    assert_false(schedule_advance(&schedule, 1000));
    assert_false(schedule.is_over);
}

TEST(a_huge_duration_does_not_wrap)
{
    struct schedule schedule = {.start = 100, .duration = NONE64 - 1};
    assert_true(schedule_advance(&schedule, 1000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timed_window_is_the_last),
        cmocka_unit_test(on_demand_each_start_gets_the_duration),
        cmocka_unit_test(a_stop_cancels_the_delay_and_is_not_the_end),
        cmocka_unit_test(a_huge_duration_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
