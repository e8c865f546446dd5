#include "unit/unit.h"

#include "agent/thread_clock.h"
#include "base/clock.h"

/* A counter of 2 GHz, read every 5 us for 50 ms. Returns the last time. */
static uint64_t learn(struct thread_clock *clock)
{
    uint64_t time = NS_PER_S;
    while (time < NS_PER_S + 50 * NS_PER_MS) {
        time += 5 * NS_PER_US;
        thread_clock_anchor(clock, 2 * time - 40, time, 2 * time + 40);
    }
    return time;
}

TEST(a_steady_counter_carries_the_time_on)
{
    struct thread_clock clock = {0};
    uint64_t time = learn(&clock);
    assert_int_equal(thread_clock_at(&clock, 2 * time + 3000), time + 1500);
    assert_int_equal(thread_clock_at(&clock, 2 * time + 1000), time + 1500);
}

TEST(a_counter_that_jumps_is_not_trusted)
{
    for (int64_t jump = -2000; jump <= 2000; jump += 4000) {
        struct thread_clock clock = {0};
        uint64_t time = learn(&clock) + 5 * NS_PER_US, ticks = 2 * time + (uint64_t)jump;
        thread_clock_anchor(&clock, ticks, time, ticks);
        assert_int_equal(clock.trusted_ticks, 0);
    }
}

TEST(an_interrupted_reading_is_no_anchor)
{
    struct thread_clock clock = {0};
    uint64_t time = learn(&clock) + 5 * NS_PER_US;
    thread_clock_anchor(&clock, 2 * time - 5000, time, 2 * time + 5000);
    assert_int_equal(clock.trusted_ticks, 0);
}

TEST(it_stays_within_a_microsecond_of_the_host_clock)
{
    struct thread_clock clock = {0};
    for (int i = 0; i < 1000000; i++) {
        uint64_t before = clock_now(), time = thread_clock_now(&clock);
        assert_in_range(time, before - NS_PER_US, clock_now() + NS_PER_US);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_counter_carries_the_time_on),
        cmocka_unit_test(a_counter_that_jumps_is_not_trusted),
        cmocka_unit_test(an_interrupted_reading_is_no_anchor),
        cmocka_unit_test(it_stays_within_a_microsecond_of_the_host_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
