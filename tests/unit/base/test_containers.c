#include "unit/unit.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/id_index.h"
#include "base/intern.h"
#include "base/map.h"

TEST(map_agrees_with_an_array)
{
    uint64_t expected[500] = {0}, seed = 1;
    struct map map = {0};
    for (int step = 0; step < 100000; step++) {
        uint64_t key = next_random(&seed) % ARRAY_LENGTH(expected);
        assert_int_equal(map_get(&map, key << 40), expected[key]);
        if (next_random(&seed) % 2) {
            expected[key] = next_random(&seed) | 1;
            map_put(&map, key << 40, expected[key]);
        } else {
            assert_int_equal(map_remove(&map, key << 40), expected[key]);
            expected[key] = 0;
        }
    }
    size_t position = 0, visited = 0, present = 0;
    for (const struct map_entry *entry; (entry = map_next(&map, &position)); visited++)
        assert_int_equal(entry->value, expected[entry->key >> 40]);
    for (size_t key = 0; key < ARRAY_LENGTH(expected); key++)
        present += expected[key] != 0;
    assert_int_equal(visited, present);
    assert_int_equal(map.count, present);
    map_deinit(&map);
}

TEST(intern_numbers_distinct_bytes_in_order)
{
    struct intern table = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < 1000; i++) {
            char text[16];
            size_t length = (size_t)snprintf(text, sizeof(text), "name %u", i);
            bool added;
            assert_int_equal(intern_add(&table, text, length, &added), i + 1);
            assert_int_equal(added, pass == 0);
            assert_string_equal(intern_get(&table, i + 1, NULL), text);
        }
    }
    assert_int_equal(intern_find(&table, "name 1\0", 7), 0);
    intern_deinit(&table);
}

/* All start at the last slot, so the search wraps; only their upper bits differ, and not always. */
static uint64_t clashing_hash(const void *unused, uint32_t id)
{
    (void)unused;
    return id % 3 << 24 | 0xffff;
}

TEST(an_index_offers_each_id_of_a_hash_and_no_other)
{
    struct id_index index = {0};
    for (uint32_t count = 0; count < 200; count++) {
        struct id_search search = id_index_search(&index, clashing_hash(NULL, 1));
        for (uint32_t id = 1; id <= count; id += 3)
            assert_int_equal(id_index_next(&index, &search), id);
        assert_int_equal(id_index_next(&index, &search), 0);
        /* The analyzer does not know that a failed assertion ends the test. */
        if (!id_index_make_room(&index, clashing_hash, NULL))
            abort();
        assert_int_equal(id_index_add(&index, clashing_hash(NULL, count + 1)), count + 1);
    }
    id_index_deinit(&index);
}

TEST(varints_come_back)
{
    AUTO_BUFFER struct buffer buffer = {0};
    for (int shift = 0; shift < 64; shift++)
        buffer_append_uleb(&buffer, UINT64_MAX >> shift);
    buffer_append(&buffer, "\xc0\xbb\x78", 3);

    struct cursor cursor = cursor_over(buffer.data, buffer.size);
    for (int shift = 0; shift < 64; shift++)
        assert_int_equal(cursor_uleb(&cursor), UINT64_MAX >> shift);
    assert_int_equal(cursor_sleb(&cursor), -123456);
    assert_false(cursor.failed);
    assert_int_equal(cursor_left(&cursor), 0);
}

TEST(a_cursor_fails_for_good_at_the_end)
{
    struct cursor cursor = cursor_over("\x01\x02\x03", 3);
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_int_equal(cursor_u16(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);

    cursor = cursor_over("abc", 3);
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);

    cursor = cursor_over("\x80\x80", 2);
    assert_int_equal(cursor_uleb(&cursor), 0);
    assert_true(cursor.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(intern_numbers_distinct_bytes_in_order),
        cmocka_unit_test(an_index_offers_each_id_of_a_hash_and_no_other),
        cmocka_unit_test(varints_come_back),
        cmocka_unit_test(a_cursor_fails_for_good_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
