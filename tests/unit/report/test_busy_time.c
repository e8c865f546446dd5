#include <stdlib.h>

#include "analysis/live/busy_time.h"
#include "unit/unit.h"

enum {
    COUNT = 200000,
    STEP = 10,
    LATENESS = 500,
    LENGTH = COUNT * STEP + 2 * LATENESS,
};

static uint64_t count_set(const bool *ticks, uint64_t from, uint64_t to)
{
    uint64_t count = 0;
    for (uint64_t tick = from; tick < to; tick++)
        count += ticks[tick];
    return count;
}

TEST(work_out_of_order_counts_once)
{
    AUTO_FREE bool *ticks = xcalloc(LENGTH, sizeof(*ticks));
    struct busy_time busy = {0};
    uint64_t seed = 1;
    for (uint64_t now = 1; now < (uint64_t)COUNT * STEP; now += STEP) {
        uint64_t start = now + next_random(&seed) % LATENESS;
        uint64_t end = start + next_random(&seed) % (next_random(&seed) % 100 ? STEP : LATENESS);
        memset(ticks + start, true, end - start);
        busy_time_add(&busy, (struct interval){start, end}, now - MIN_OF(now - 1, LATENESS));
        if (now > LATENESS && next_random(&seed) % 1000 == 0)
            assert_int_equal(busy_time_between(&busy, now - LATENESS, now),
                             count_set(ticks, now - LATENESS, now));
    }
    assert_int_equal(busy_time_between(&busy, 0, LENGTH), count_set(ticks, 0, LENGTH));
    assert_true(busy.summed_ns > 0 && !busy.is_too_low);

    busy_time_add(&busy, (struct interval){1, LENGTH}, 0);
    assert_true(busy.is_too_low);
    assert_int_equal(busy_time_between(&busy, LENGTH - LATENESS, LENGTH), LATENESS);
    busy_time_deinit(&busy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(work_out_of_order_counts_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
