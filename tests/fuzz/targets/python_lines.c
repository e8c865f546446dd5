/* A line table in each of CPython's formats, after a first line and an offset. */
#include "fuzz.h"

#include "agent/stack/python_lines.h"

static void run(struct cursor input)
{
    uint32_t first_line = cursor_u32(&input), offset = cursor_u32(&input);
    for (unsigned minor = 9; minor <= 11; minor++)
        python_line_at(minor, input, first_line, offset);
}

static void add_seeds(void)
{
    static const uint8_t seed[] = {1, 0, 0, 0, 40, 0, 0, 0, 0x80, 0, 0xd8, 4, 0xe8, 0x42, 1, 0xf8};
    fuzz_add_seed(seed, sizeof(seed));
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 20000,
                                        .largest_input = 256};
