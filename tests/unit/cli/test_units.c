#include "unit/unit.h"

#include "base/units.h"

typedef bool parser(const char *text, uint64_t *value);

static uint64_t value_of(parser *parse, const char *text)
{
    uint64_t value;
    assert_true(parse(text, &value));
    return value;
}

TEST(times_are_exact)
{
    assert_int_equal(value_of(units_parse_time, "250ns"), 250);
    assert_int_equal(value_of(units_parse_time, "1.5us"), 1500);
    assert_int_equal(value_of(units_parse_time, ".3ms"), 300000);
    assert_int_equal(value_of(units_parse_time, "2"), 2000000000);
    assert_int_equal(value_of(units_parse_time, "0.5min"), 30000000000);
    assert_int_equal(value_of(units_parse_time, "1h"), 3600000000000);
    assert_int_equal(value_of(units_parse_time, "1790000000.000000001s"), 1790000000000000001);
}

TEST(sizes_are_powers_of_1024)
{
    assert_int_equal(value_of(units_parse_size, "512"), 512);
    assert_int_equal(value_of(units_parse_size, "64M"), 64 << 20);
    assert_int_equal(value_of(units_parse_size, "1.5gib"), UINT64_C(3) << 29);
}

TEST(bad_text_and_overflow_are_refused)
{
    const char *texts[] = {"",    ".",  "-1", "+1",   " 1",  "1 ",
                           "1e3", "1x", "s",  "1..2", "nan", "18446744073709551616"};
    uint64_t value;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        assert_false(units_parse_count(texts[i], &value));
        assert_false(units_parse_time(texts[i], &value));
        assert_false(units_parse_size(texts[i], &value));
    }
    assert_int_equal(value_of(units_parse_count, "18446744073709551615"), UINT64_MAX);
    assert_false(units_parse_time("18446744073.8s", &value));
    assert_false(units_parse_size("16777216T", &value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_exact),
        cmocka_unit_test(sizes_are_powers_of_1024),
        cmocka_unit_test(bad_text_and_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
