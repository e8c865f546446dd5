#include "unit/unit.h"

#include <stdlib.h>

#include "agent/opencl/device_clock.h"
#include "base/clock.h"

#define EPOCH_OFFSET INT64_C(1798000000000000000)

/* A device whose true times are known. */
struct simulation {
    struct device_clock clock;
    uint64_t seed, now;
    int64_t offset, parts_per_million;
    bool stamps_queueing;
};

static struct simulation simulate(int64_t offset, int64_t parts_per_million)
{
    return (struct simulation){.now = 5000 * NS_PER_S,
                               .offset = offset,
                               .parts_per_million = parts_per_million,
                               .stamps_queueing = true};
}

static uint64_t device_time(const struct simulation *simulation, uint64_t host)
{
    return host + simulation->offset + (int64_t)host * simulation->parts_per_million / 1000000;
}

/* Runs a command `delay` after a call of up to `call_ns`. Returns how far off it was placed. */
static uint64_t run(struct simulation *simulation, uint64_t call_ns, uint64_t delay)
{
    uint64_t begin = simulation->now;
    uint64_t queued = begin + next_random(&simulation->seed) % call_ns;
    uint64_t start = queued + delay, end = start + 3000;
    struct command_times times = {
        .queued = simulation->stamps_queueing ? device_time(simulation, queued) : 0,
        .start = device_time(simulation, start),
        .end = device_time(simulation, end),
        .call_begin = begin,
        .call_end = begin + call_ns,
        .seen = end + call_ns + 50 * NS_PER_MS,
    };
    uint64_t placed = device_clock_place(&simulation->clock, &times, 0);
    assert_true(placed >= begin);
    assert_true(placed + (times.end - times.start) <= times.seen);
    simulation->now += call_ns + NS_PER_MS;
    return llabs((int64_t)(placed - start));
}

TEST(any_offset_is_found_to_within_the_call)
{
    const int64_t offsets[] = {0, 139000000, -139000000, EPOCH_OFFSET, -4000 * (int64_t)NS_PER_S};
    for (size_t i = 0; i < sizeof(offsets) / sizeof(offsets[0]); i++) {
        struct simulation simulation = simulate(offsets[i], 0);
        for (int command = 0; command < 3000; command++)
            assert_in_range(run(&simulation, 4000, 10000), 0, 4100);
    }
}

TEST(a_slow_call_does_not_spoil_what_quick_ones_taught)
{
    struct simulation simulation = simulate(EPOCH_OFFSET, 0);
    for (int command = 0; command < 200; command++)
        run(&simulation, 4000, 10000);
    assert_in_range(run(&simulation, 80 * NS_PER_MS, 10000), 0, 200);
}

TEST(drift_is_followed_through_a_long_wait_in_the_queue)
{
    for (int64_t drift = -500; drift <= 500; drift += 250) {
        struct simulation simulation = simulate(EPOCH_OFFSET, drift);
        for (int command = 0; command < 5000; command++)
            assert_in_range(run(&simulation, 4000, 10000), 0, 4100);
        assert_in_range(run(&simulation, 4000, 2 * NS_PER_S), 0, 15000);
    }
}

TEST(a_step_of_the_device_clock_is_not_taken_for_drift)
{
    struct simulation simulation = simulate(EPOCH_OFFSET, 0);
    for (int command = 0; command < 6000; command++) {
        if (command % 1500 == 700)
            simulation.offset += (command % 3000 == 700 ? 60 : -90) * (int64_t)NS_PER_S;
        assert_in_range(run(&simulation, 4000, 100 * NS_PER_MS), 0, 4500);
    }
}

TEST(without_a_time_of_queueing_the_quickest_start_is_the_error)
{
    struct simulation simulation = simulate(EPOCH_OFFSET, 0);
    simulation.stamps_queueing = false;
    run(&simulation, 1, 7000);
    assert_int_equal(run(&simulation, 1, 900000), 7000);
}

TEST(a_command_follows_its_predecessor_but_ends_before_it_was_seen)
{
    struct device_clock clock = {0};
    struct command_times times = {.queued = 100,
                                  .start = 200,
                                  .end = 300,
                                  .call_begin = 1000,
                                  .call_end = 1050,
                                  .seen = 2000};
    assert_int_equal(device_clock_place(&clock, &times, 0), 1100);
    assert_int_equal(device_clock_place(&clock, &times, 1500), 1500);
    assert_int_equal(device_clock_place(&clock, &times, 1950), 1900);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_offset_is_found_to_within_the_call),
        cmocka_unit_test(a_slow_call_does_not_spoil_what_quick_ones_taught),
        cmocka_unit_test(drift_is_followed_through_a_long_wait_in_the_queue),
        cmocka_unit_test(a_step_of_the_device_clock_is_not_taken_for_drift),
        cmocka_unit_test(without_a_time_of_queueing_the_quickest_start_is_the_error),
        cmocka_unit_test(a_command_follows_its_predecessor_but_ends_before_it_was_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
