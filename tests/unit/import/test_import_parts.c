#include <stdio.h>
#include <stdlib.h>

#include "base/vocabulary.h"
#include "import/sorter.h"
#include "import/torch/fields.h"
#include "unit/unit.h"

static int compare_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void expect_next(const void *item, void *context)
{
    const uint64_t **next = context;
    assert_int_equal(*(const uint64_t *)item, *(*next)++);
}

TEST(a_sorter_agrees_with_qsort_whatever_its_runs)
{
    static const size_t counts[] = {0, 1, 128, 129, 256, 3000}, runs[] = {1, 7, 128, 300, 5000};
    static uint64_t numbers[3000];
    uint64_t seed = 1;
    for (size_t c = 0; c < ARRAY_LENGTH(counts); c++) {
        for (size_t r = 0; r < ARRAY_LENGTH(runs); r++) {
            struct sorter *sorter =
                sorter_create(sizeof(*numbers), runs[r], compare_numbers, P_tmpdir);
            for (size_t i = 0; i < counts[c]; i++) {
                numbers[i] = next_random(&seed) % 1000;
                assert_ok(sorter_add(sorter, &numbers[i]));
            }
            qsort(numbers, counts[c], sizeof(*numbers), compare_numbers);
            const uint64_t *next = numbers;
            assert_ok(sorter_visit(sorter, expect_next, (void *)&next));
            assert_int_equal(next - numbers, counts[c]);
            sorter_destroy(sorter);
        }
    }
}

TEST(a_sorter_with_no_folder_says_so)
{
    struct sorter *sorter = sorter_create(sizeof(uint64_t), 1, compare_numbers, "/nowhere");
    assert_ok(sorter_add(sorter, &(uint64_t){1}));
    struct error *error = sorter_add(sorter, &(uint64_t){2});
    assert_non_null(error);
    error_destroy(error);
    sorter_destroy(sorter);
}

TEST(decimals_are_exact)
{
    static const struct {
        const char *text;
        uint64_t thousandths;
    } cases[] = {
        {"0", 0},
        {"10.0", 10000},
        {"1695835542514261.001", 1695835542514261001},
        {"1.695835542514261e+15", 1695835542514261000},
        {"0.0004", 0},
        {"0.0005", 1},
        {"2.9999999", 3000},
        {"12e-3", 12},
        {"5E-4", 1},
        {"5e-5", 0},
        {"0e999999999999999999999", 0},
        {"1e99", NONE64},
        {"99999999999999999999999", NONE64},
        {"-1", NONE64},
        {"0x10", NONE64},
        {"", NONE64},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_int_equal(decimal_parse(cases[i].text, 3), cases[i].thousandths);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sorter_agrees_with_qsort_whatever_its_runs),
        cmocka_unit_test(a_sorter_with_no_folder_says_so),
        cmocka_unit_test(decimals_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
