/*
 * Compares every row of every function in the loaded libraries with libdw's reading of the file.
 * Libraries named on the command line are loaded and checked as well.
 */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <stdlib.h>

#include "agent/stack/cfi.h"
#include "base/alloc.h"
#include "symbols/elf_file.h"
#include "unit/unit.h"

static struct cfi_interpreter interpreter;

static bool same_cfa(const struct cfi_row *row, Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0)
        return false;
    if (row->cfa.recipe == CFI_IS_EXPRESSION)
        return operations[0].atom == *(const uint8_t *)row->cfa.operand;
    return count == 1 && operations[0].atom == DW_OP_bregx &&
           operations[0].number == row->cfa.operand && operations[0].number2 == row->cfa_offset;
}

static bool same_column(const struct cfi_column *column, Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return false;
    switch (column->recipe) {
    case CFI_UNCHANGED:
    case CFI_UNDEFINED:
        return count == 0 || number == MACHINE_SP;
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        return count > 0 && operations[0].atom == DW_OP_call_frame_cfa &&
               (count > 1 ? operations[1].number : 0) == column->operand;
    case CFI_IN_REGISTER:
        return count == 1 && operations[0].number == column->operand;
    default:
        return count > 0 && operations != room;
    }
}

static bool same_row(const struct loaded_object *object, uint64_t address, Dwarf_Frame *frame)
{
    struct frame_description description;
    if (!eh_frame_find(object, object->bias + address, &description))
        return false;
    const struct cfi_row *row = cfi_find_row(&interpreter, &description, object->bias + address);
    bool is_signal_frame;
    dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    bool is_same = row && row->is_signal_frame == is_signal_frame && same_cfa(row, frame);
    for (int i = 0; is_same && i < MACHINE_REGISTER_COUNT; i++)
        is_same = same_column(&row->columns[i], frame, i);
    return is_same;
}

static size_t check_code(const struct loaded_object *object, Dwarf_CFI *reference, uint64_t address,
                         uint64_t end)
{
    size_t rows = 0;
    for (uint64_t next; address < end; address = next) {
        AUTO_FREE Dwarf_Frame *frame = NULL;
        struct frame_description description;
        next = address + 1;
        if (dwarf_cfi_addrframe(reference, address, &frame) != 0) {
            assert_false(eh_frame_find(object, object->bias + address, &description));
            continue;
        }
        dwarf_frame_info(frame, NULL, &next, NULL);
        if (!same_row(object, address, frame) || !same_row(object, next - 1, frame))
            fail_msg("%s differs at 0x%" PRIx64, object->name, address);
        rows++;
    }
    return rows;
}

static int check_object(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *rows)
{
    struct loaded_object object = loader_describe(info);
    Elf *elf = elf_file_open(object.name, NULL, 0);
    Dwarf_CFI *reference = elf ? dwarf_getcfi_elf(elf) : NULL;
    for (size_t i = 0; reference && i < object.segment_count; i++) {
        const Elf64_Phdr *segment = &object.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            *(size_t *)rows += check_code(&object, reference, segment->p_vaddr,
                                          segment->p_vaddr + segment->p_filesz);
    }
    dwarf_cfi_end(reference);
    elf_end(elf);
    return 0;
}

TEST(all_rows_equal_libdws)
{
    size_t rows = 0;
    dl_iterate_phdr(check_object, &rows);
    print_message("%zu rows\n", rows);
    assert_true(rows > 10000);
}

/* A copy of a loaded object, which a test can damage. */
struct image {
    struct loaded_object object;
    uint8_t *header;
    uint64_t function;
};

static struct image copy_library(void)
{
    void *library = dlopen(LIBRARY_FOLDER "/libunwind_optimized.so", RTLD_LAZY);
    struct image image = {.function = (uintptr_t)dlsym(library, "realigned_twice_over")};
    struct loaded_object *object = &image.object;
    assert_true(loader_find(image.function, object));
    uint8_t *copy = xcalloc(1, object->end - object->bias);
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD)
            memcpy(copy + segment->p_vaddr, (void *)(object->bias + segment->p_vaddr),
                   segment->p_filesz);
        if (segment->p_type == PT_GNU_EH_FRAME)
            image.header = copy + segment->p_vaddr;
    }
    image.function += (uintptr_t)copy - object->bias;
    object->bias = (uintptr_t)copy;
    return image;
}

TEST(a_header_without_a_table_is_enough)
{
    struct image image = copy_library();
    image.header[2] = image.header[3] = DW_EH_PE_omit;
    struct frame_description description;
    assert_true(eh_frame_find(&image.object, image.function + 1, &description));
    assert_int_equal(description.start, image.function);
    assert_false(eh_frame_find(&image.object, image.object.bias, &description));
    free((void *)image.object.bias);
}

TEST(damaged_tables_do_no_harm)
{
    enum {
        ROUNDS = 20000,
        DAMAGED_BYTES = 512
    };
    struct image image = copy_library();
    uint8_t original[DAMAGED_BYTES];
    memcpy(original, image.header, sizeof(original));
    uint64_t seed = 1;
    unsigned found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(image.header, original, sizeof(original));
        for (int i = 0; i < 8; i++)
            image.header[next_random(&seed) % DAMAGED_BYTES] = (uint8_t)next_random(&seed);
        uint64_t address = image.function + next_random(&seed) % 128;
        struct frame_description description;
        found += eh_frame_find(&image.object, address, &description) &&
                 cfi_find_row(&interpreter, &description, address);
    }
    assert_in_range(found, 1, ROUNDS - 1);
    free((void *)image.object.bias);
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        if (!dlopen(arguments[i], RTLD_LAZY)) {
            print_error("%s\n", dlerror());
            return 1;
        }
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_without_a_table_is_enough),
        cmocka_unit_test(damaged_tables_do_no_harm),
        cmocka_unit_test(all_rows_equal_libdws),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
