/* Bytes worked out from Parquet's specification, for machines on which no engine can read ours. */
#include "export/sql/parquet_encodings.h"
#include "export/sql/thrift.h"
#include "unit/unit.h"

#define assert_bytes(out, ...)                                                                     \
    do {                                                                                           \
        const uint8_t expected[] = {__VA_ARGS__};                                                  \
        assert_int_equal((out).size, sizeof(expected));                                            \
        assert_memory_equal((out).data, expected, sizeof(expected));                               \
    } while (0)

TEST(runs_lie_between_packed_groups)
{
    const uint64_t values[] = {0, 1, 2, 3, 4, 5, 6, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 1};
    AUTO_BUFFER struct buffer out = {0};
    parquet_encode_runs(&out, values, ARRAY_LENGTH(values), 3);
    assert_bytes(out, 3, 0x88, 0xc6, 0xfa, 9 << 1, 7, 3, 1, 0, 0);
}

TEST(deltas_count_from_the_least)
{
    const uint64_t values[] = {7, 5, 3, 1, 2, 3, 4, 5};
    AUTO_BUFFER struct buffer out = {0};
    parquet_encode_deltas(&out, values, ARRAY_LENGTH(values));
    assert_bytes(out, 0x80, 1, 4, 8, 14, 3, 2, 0, 0, 0, 0xc0, 0x3f, 0, 0, 0, 0, 0, 0);
}

TEST(a_nested_structure_keeps_the_outer_ids)
{
    AUTO_BUFFER struct buffer out = {0};
    struct thrift thrift = {.out = &out};
    thrift_begin(&thrift, 2);
    thrift_i64(&thrift, 7, -1);
    thrift_end(&thrift);
    thrift_string(&thrift, 3, "a");
    thrift_list(&thrift, 5, THRIFT_I32, 15);
    assert_bytes(out, 0x2c, 0x76, 1, 0, 0x18, 1, 'a', 0x29, 0xf5, 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_lie_between_packed_groups),
        cmocka_unit_test(deltas_count_from_the_least),
        cmocka_unit_test(a_nested_structure_keeps_the_outer_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
