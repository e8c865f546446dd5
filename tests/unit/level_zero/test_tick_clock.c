#include "agent/level_zero/tick_clock.h"
#include "base/clock.h"
#include "unit/unit.h"

enum {
    NS_PER_TICK = 40
};
#define SAMPLE_TIME (100000 * NS_PER_S)
#define PERIOD_NS ((UINT64_C(1) << 32) * NS_PER_TICK)

static struct tick_clock clock_at(uint64_t ticks)
{
    struct tick_clock clock;
    tick_clock_init(&clock, NS_PER_S / NS_PER_TICK, 32, 36);
    clock.sample_ticks = ticks;
    clock.sample_time = SAMPLE_TIME;
    return clock;
}

/* What an event says of a command that ended `ago` ticks before the sample. */
static struct interval stamps(const struct tick_clock *clock, uint64_t ago, uint64_t length)
{
    return (struct interval){(uint32_t)(clock->sample_ticks - ago - length),
                             (uint32_t)(clock->sample_ticks - ago)};
}

TEST(a_command_is_placed_exactly_wherever_the_ticks_wrap)
{
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        struct tick_clock clock = clock_at(next_random(&seed) >> 28);
        uint64_t ago = next_random(&seed) >> 34, length = next_random(&seed) >> 34;
        uint64_t end = SAMPLE_TIME - ago * NS_PER_TICK, start = end - length * NS_PER_TICK;
        struct interval bounds = {start - (next_random(&seed) >> 28), SAMPLE_TIME}, placed;
        assert_true(tick_clock_place(&clock, stamps(&clock, ago, length), bounds, &placed));
        assert_int_equal(placed.start, start);
        assert_int_equal(placed.end, end);
    }
}

TEST(a_command_that_may_have_outlasted_the_period_gets_no_times)
{
    struct tick_clock clock = clock_at(77);
    struct interval bounds = {SAMPLE_TIME - PERIOD_NS - NS_PER_S, SAMPLE_TIME}, placed;
    assert_false(tick_clock_place(&clock, stamps(&clock, 10, 1000), bounds, &placed));
}

TEST(times_from_before_the_submission_are_refused)
{
    struct tick_clock clock = clock_at(77);
    struct interval bounds = {SAMPLE_TIME - NS_PER_MS, SAMPLE_TIME}, placed;
    assert_false(
        tick_clock_place(&clock, stamps(&clock, NS_PER_S / NS_PER_TICK, 10), bounds, &placed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_is_placed_exactly_wherever_the_ticks_wrap),
        cmocka_unit_test(a_command_that_may_have_outlasted_the_period_gets_no_times),
        cmocka_unit_test(times_from_before_the_submission_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
