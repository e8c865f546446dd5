#include <stdbool.h>

#include "symbols/range_table.h"
#include "unit/unit.h"

static bool holds(const struct range *range, uint64_t address)
{
    return address >= range->start && address < range->start + range->size;
}

TEST(an_address_is_found_exactly_when_a_range_holds_it)
{
    uint64_t seed = 1;
    for (size_t count = 0; count < 200; count++) {
        struct range ranges[200];
        struct range_table table = {0};
        for (size_t i = 0; i < count; i++) {
            ranges[i].start = 1 + next_random(&seed) % 1000;
            ranges[i].size = next_random(&seed) % 40;
            range_table_add(&table, ranges[i].start, ranges[i].size, (uint32_t)i);
        }
        range_table_sort(&table);
        for (uint64_t address = 0; address < 1100; address++) {
            bool is_held = false;
            for (size_t i = 0; i < count; i++)
                is_held |= holds(&ranges[i], address);
            const struct range *found = range_table_find(&table, address);
            assert_true(found ? holds(&ranges[found->value], address) : !is_held);
        }
        range_table_deinit(&table);
    }
}

TEST(discarded_code_holds_no_address)
{
    struct range_table table = {0};
    range_table_add(&table, 0, 0x2000, 1);
    range_table_add(&table, UINT64_MAX, 0x2000, 2);
    range_table_sort(&table);
    assert_null(range_table_find(&table, 0x1000));
    assert_null(range_table_find(&table, UINT64_MAX));
    range_table_deinit(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_found_exactly_when_a_range_holds_it),
        cmocka_unit_test(discarded_code_holds_no_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
