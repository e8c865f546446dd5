/* A loaded object that is nothing but .eh_frame_hdr and .eh_frame, after an offset to unwind at. */
#include "fuzz.h"

#include <unistd.h>

#include "agent/stack/cfi_step.h"

static void run(struct cursor input)
{
    static struct cfi_interpreter interpreter;
    static struct peeker peeker;
    uint64_t offset = cursor_u8(&input), base = (uintptr_t)input.position;
    const Elf64_Phdr segments[] = {
        {.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = cursor_left(&input)},
        {.p_type = PT_GNU_EH_FRAME},
    };
    struct loaded_object object = {"", base, base + cursor_left(&input), base, segments, 2};
    struct frame_description description;
    if (!eh_frame_find(&object, base + offset, &description))
        return;
    const struct cfi_row *row = cfi_find_row(&interpreter, &description, base + offset);
    if (!row)
        return;

    uint64_t stack[32] = {0};
    struct registers callee = {0}, caller;
    for (size_t i = 0; i < MACHINE_REGISTER_COUNT; i++)
        callee.values[i] = stack[i] = (uintptr_t)&stack[i];
    struct stack_memory memory;
    peeker.tid = (uint32_t)gettid();
    peeker_reset(&peeker);
    stack_memory_init_for_others(&memory, &peeker);
    cfi_step(row, &memory, &callee, &caller);
}

static void add_seeds(void)
{
    /* clang-format off */
    uint8_t seed[] = {
        /* The offset. The header, with a table of one row. */
        0x48, 1, 0x1b, 0x03, 0x3b, 16, 0, 0, 0, 1, 0, 0, 0, 0x40, 0, 0, 0, 44, 0, 0, 0,
        /* A CIE, as gcc writes it. */
        20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
        /* An FDE of 32 bytes of code at 0x40. */
        44, 0, 0, 0, 28, 0, 0, 0, 12, 0, 0, 0, 32, 0, 0, 0, 0,
        /* It pushes rbp, remembers that state and restores it. */
        0x41, 0x0e, 16, 0x86, 2, 0x0a, 0x41, 0x0b,
        /* The CFA of a PLT entry, and a register by an expression with a branch. */
        0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22,
        0x10, 3, 7, 0x76, 0, 0x12, 0x28, 0, 0, 0x06,
    };
    /* clang-format on */
    fuzz_add_seed(seed, sizeof(seed));
    /* With no table. */
    seed[3] = 0xff;
    fuzz_add_seed(seed, sizeof(seed));
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 60000,
                                        .largest_input = 512};
