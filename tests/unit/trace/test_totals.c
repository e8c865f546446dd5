#include "fixture.h"

#include <stdlib.h>

static int compare_values(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

TEST(merged_quantiles_are_within_one_percent)
{
    uint64_t seed = 0, values[1000];
    for (unsigned least_shift = 0; least_shift < 64; least_shift++) {
        struct histogram halves[2] = {0};
        for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
            uint64_t shift = least_shift + next_random(&seed) % (64 - least_shift);
            values[i] = i == 0 ? UINT64_MAX : next_random(&seed) >> shift;
            histogram_add(&halves[i % 2], values[i]);
        }
        histogram_merge(&halves[0], &halves[1]);
        qsort(values, ARRAY_LENGTH(values), sizeof(*values), compare_values);
        for (size_t rank = 0; rank <= ARRAY_LENGTH(values); rank++) {
            uint64_t exact = values[rank ? rank - 1 : 0];
            uint64_t found = histogram_quantile(&halves[0], (double)rank / 1000);
            assert_in_range(MAX_OF(found, exact) - MIN_OF(found, exact), 0, exact / 100);
        }
        histogram_deinit(&halves[0]);
        histogram_deinit(&halves[1]);
    }
    assert_int_equal(histogram_quantile(&(struct histogram){0}, 0.5), NONE64);
}

static void add_work(struct totals *totals, struct trace_span span, uint64_t bytes)
{
    struct trace_event event = {.kind = TRACE_WORK,
                                .work = {.span = span, .bytes = bytes, .queue = 1}};
    totals_add(totals, &event);
}

TEST(only_executions_count_and_only_timed_ones_have_time)
{
    struct totals *totals = totals_create();
    add_work(totals, (struct trace_span){.start = 10, .end = 40}, 100);
    add_work(totals, (struct trace_span){.start = 50, .end = 55}, NONE64);
    for (uint32_t event_state = EVENT_UNFINISHED; event_state <= EVENT_CARRIED; event_state++) {
        struct trace_span span = {.start = 60, .end = NONE64, .state = event_state};
        add_work(totals, span, 1);
        totals_add(totals, &(struct trace_event){.kind = TRACE_REGION, .span = span});
    }
    totals_add(totals, &(struct trace_event){.kind = TRACE_FREE});

    size_t count;
    const struct totals_row *rows = totals_rows(totals, &count);
    assert_int_equal(count, 2);
    assert_int_equal(totals_event_count(totals), 6);
    assert_int_equal(rows[0].count, 3);
    assert_int_equal(rows[0].timed, 2);
    assert_int_equal(rows[0].total_ns, 35);
    assert_int_equal(rows[0].min_ns, 5);
    assert_int_equal(rows[0].max_ns, 30);
    assert_int_equal(rows[0].bytes, 101);
    assert_int_equal(rows[1].key.event_kind, TRACE_REGION);
    assert_int_equal(rows[1].count, 2);
    assert_int_equal(rows[1].timed, 0);
    assert_int_equal(rows[1].min_ns, NONE64);
    assert_int_equal(rows[1].bytes, NONE64);
    totals_destroy(totals);
}

TEST(busy_buckets_hold_the_time_that_falls_in_them)
{
    struct totals *totals = totals_create();
    struct trace_span spans[200];
    uint64_t seed = 0, total = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(spans); i++) {
        /* Ever farther from the first, on both sides. */
        uint64_t distance = next_random(&seed) % (UINT64_C(1) << (10 + i / 8));
        uint64_t start = i % 2 ? BASE_TIME + distance : BASE_TIME - distance;
        spans[i] = (struct trace_span){.start = start, .end = start + distance / 7};
        add_work(totals, spans[i], NONE64);
        total += distance / 7;
    }
    struct busy_buckets busy = totals_busy(totals, 1);
    assert_in_range(busy.count, 256, 512);
    for (size_t bucket = 0; bucket < busy.count; bucket++) {
        uint64_t from = busy.start + bucket * busy.bucket_ns, to = from + busy.bucket_ns, sum = 0;
        for (const struct trace_span *span = spans; span < spans + ARRAY_LENGTH(spans); span++) {
            if (span->start < to && span->end > from)
                sum += MIN_OF(span->end, to) - MAX_OF(span->start, from);
        }
        assert_int_equal(busy.busy_ns[bucket], sum);
        total -= sum;
    }
    assert_int_equal(total, 0);
    assert_int_equal(totals_busy(totals, 2).count, 0);
    totals_destroy(totals);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_quantiles_are_within_one_percent),
        cmocka_unit_test(only_executions_count_and_only_timed_ones_have_time),
        cmocka_unit_test(busy_buckets_hold_the_time_that_falls_in_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
