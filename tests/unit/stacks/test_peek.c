#include <sys/mman.h>
#include <unistd.h>

#include "agent/stack/peek.h"
#include "unit/unit.h"

static struct peeker *fresh_peeker(void)
{
    static struct peeker peeker;
    peeker.tid = (uint32_t)gettid();
    peeker_reset(&peeker);
    return &peeker;
}

TEST(reads_equal_the_memory_at_any_place_and_size)
{
    static uint8_t memory[1 << 16], copy[1 << 15];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(memory); i++)
        memory[i] = (uint8_t)next_random(&seed);
    struct peeker *peeker = fresh_peeker();
    for (int round = 0; round < 200; round++) {
        size_t start = next_random(&seed) % sizeof(copy), size = next_random(&seed) % sizeof(copy);
        peek(peeker, (uintptr_t)(memory + start), copy, size);
        assert_memory_equal(copy, memory + start, size);
    }
    assert_false(peeker->failed);
}

TEST(a_bad_address_reads_as_zero_until_a_reset)
{
    size_t page = (size_t)getpagesize();
    uint8_t *pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 7, page);
    assert_int_equal(munmap(pages + page, page), 0);
    uintptr_t last = (uintptr_t)pages + page - 1;
    const uintptr_t bad[] = {0, 8, last, UINTPTR_MAX - 2};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        struct peeker *peeker = fresh_peeker();
        assert_int_equal(peek_u8(peeker, last), 7);
        assert_int_equal(peek_word(peeker, bad[i]), 0);
        assert_int_equal(peek_u8(peeker, last), 0);
        assert_true(peeker->failed);
        assert_false(peeker->refused);
    }
    munmap(pages, page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_equal_the_memory_at_any_place_and_size),
        cmocka_unit_test(a_bad_address_reads_as_zero_until_a_reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
