/* Reading x86-64 code. */
#include "agent/stack/machine.h"

#include <stddef.h>
#include <string.h>

uint64_t machine_locals_size(const uint8_t code[MACHINE_PROLOGUE_SIZE])
{
    /* mov %rsp,%rbp. Compilers put other work between it and sub $N,%rsp. */
    static const uint8_t set_frame_pointer[] = {0x48, 0x89, 0xe5};
    const size_t longest_sub = 7, reach = 48;
    const uint8_t *end = code + MACHINE_PROLOGUE_SIZE - longest_sub;
    const uint8_t *start =
        memmem(code, (size_t)(end - code), set_frame_pointer, sizeof(set_frame_pointer));
    for (const uint8_t *at = start; at && at < end && at < start + reach; at++) {
        if (at[0] != 0x48 || at[2] != 0xec)
            continue;
        uint32_t wide;
        memcpy(&wide, at + 3, sizeof(wide));
        if (at[1] == 0x83 || at[1] == 0x81)
            return at[1] == 0x83 ? at[3] : wide;
    }
    return 0;
}

bool machine_ends_in_call(const uint8_t code[MACHINE_CALL_SIZE])
{
    const uint8_t *end = code + MACHINE_CALL_SIZE;
    /* E8 and a distance; or FF, with 2 in the middle field of the next byte, and an operand. */
    bool is_call = end[-5] == 0xe8;
    for (ptrdiff_t size = 2; size <= MACHINE_CALL_SIZE; size++)
        is_call |= end[-size] == 0xff && (end[1 - size] >> 3 & 7) == 2;
    return is_call;
}
