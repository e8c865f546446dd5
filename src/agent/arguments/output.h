/* Bytes for a record, in a fixed room. What does not fit sets `is_full`: discard them then. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct output {
    uint8_t *position, *end;
    bool is_full;
};

static inline bool output_has_room(struct output *output, size_t size)
{
    if (LIKELY(output->end - output->position >= (ptrdiff_t)size))
        return true;
    output->is_full = true;
    return false;
}

static inline void output_uleb(struct output *output, uint64_t value)
{
    const size_t longest = 10;
    if (!output_has_room(output, longest))
        return;
    uint8_t *position = output->position;
    for (; value >= 0x80; value >>= 7)
        *position++ = (uint8_t)(value | 0x80);
    *position++ = (uint8_t)value;
    output->position = position;
}

static inline void output_signed(struct output *output, int64_t value)
{
    output_uleb(output, (uint64_t)value << 1 ^ -((uint64_t)value >> 63));
}
