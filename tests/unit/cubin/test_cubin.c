/* Damaged cubins. What whole ones say is checked against NVIDIA's tools in e2e/test_cubins.py. */
#include "unit/unit.h"

#include <stdlib.h>

#include "base/system.h"
#include "symbols/cubin.h"
#include "symbols/cubin_elf.h"

enum {
    MUTANTS = 5000,
    MOST_CHANGES = 4,
    INSTRUCTION_SIZE = 16,
    LONGEST_KERNEL = 4096,
};

static void read_or_skip(const char *path, struct buffer *image)
{
    if (!system_read_regular_file(path, SIZE_MAX, image)) {
        print_message("%s was not built: nvcc is missing\n", path);
        skip();
    }
}

/* How many instructions have lines, or -1 for an error. */
static int count_lines(const uint8_t *image, size_t size, const char *kernel)
{
    /* Exactly as large as the image, and gone before the lookups, so that ASan sees a stray read.
     */
    uint8_t *copy = memcpy(xmalloc(size), image, size);
    struct cubin *cubin;
    struct error *error = cubin_create(copy, size, &cubin);
    free(copy);
    if (error) {
        assert_null(cubin);
        error_destroy(error);
        return -1;
    }
    int found = 0;
    for (uint64_t offset = 0; offset < LONGEST_KERNEL; offset += INSTRUCTION_SIZE) {
        const struct cubin_frame *frames;
        size_t count = cubin_lookup(cubin, kernel, offset, &frames);
        for (size_t i = 0; i < count; i++)
            assert_true(strlen(frames[i].function) < size && strlen(frames[i].file) < 2 * size);
        found += count > 0;
    }
    cubin_destroy(cubin);
    return found;
}

/* Half of the changes go to the line table, which is a small part of the file. */
static void mutate(const char *path, const char *kernel)
{
    AUTO_BUFFER struct buffer image = {0};
    read_or_skip(path, &image);
    int whole = count_lines(image.data, image.size, kernel);
    assert_true(whole > 0);
    CLEANUP(cubin_elf_deinit) struct cubin_elf elf = {0};
    assert_ok(cubin_elf_init(&elf, image.data, image.size));
    Elf64_Shdr lines = elf.sections.items[cubin_elf_find_section(&elf, ".debug_line")];

    AUTO_FREE uint8_t *mutant = xmalloc(image.size);
    int refused = 0;
    for (uint64_t seed = 0, round = 0; round < MUTANTS; round++) {
        memcpy(mutant, image.data, image.size);
        for (uint64_t left = 1 + next_random(&seed) % MOST_CHANGES; left; left--) {
            uint64_t at = round % 2 ? lines.sh_offset + next_random(&seed) % lines.sh_size
                                    : next_random(&seed) % image.size;
            mutant[at] = (uint8_t)next_random(&seed);
        }
        refused += count_lines(mutant, image.size, kernel) < 0;
    }
    assert_in_range(refused, MUTANTS / 20, MUTANTS - MUTANTS / 20);
}

TEST(changed_bytes_give_an_error_or_lines)
{
    mutate(CUBINS "/sm_80.cubin", "_Z6secondPfPKfi");
    mutate(CUBINS "/callees.cubin", "_Z6callerPfi");
}

TEST(a_cut_cubin_gives_an_error_or_all_its_lines)
{
    AUTO_BUFFER struct buffer image = {0};
    read_or_skip(CUBINS "/sm_90.cubin", &image);
    int whole = count_lines(image.data, image.size, "first");
    assert_int_equal(count_lines(image.data, image.size / 2, "first"), -1);
    for (size_t size = 1; size < image.size; size++) {
        int found = count_lines(image.data, size, "first");
        assert_true(found == -1 || found == whole);
    }
}

TEST(an_unknown_function_has_no_lines)
{
    AUTO_BUFFER struct buffer image = {0};
    read_or_skip(CUBINS "/sm_90.cubin", &image);
    assert_int_equal(count_lines(image.data, image.size, "fourth"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changed_bytes_give_an_error_or_lines),
        cmocka_unit_test(a_cut_cubin_gives_an_error_or_all_its_lines),
        cmocka_unit_test(an_unknown_function_has_no_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
