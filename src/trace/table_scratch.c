#include "trace/table.h"

#include "base/hash.h"

void table_scratch_deinit(struct table_scratch *scratch)
{
    for (size_t i = 0; i < FORMAT_MAX_COLUMNS; i++) {
        buffer_deinit(&scratch->values[i]);
        buffer_deinit(&scratch->links[i]);
    }
    buffer_deinit(&scratch->slots);
    buffer_deinit(&scratch->residuals);
}

void table_scratch_begin(struct table_scratch *scratch, size_t row_count)
{
    scratch->row_count = row_count;
    for (size_t i = 0; i < FORMAT_MAX_COLUMNS; i++)
        scratch->links[i].size = 0;
}

static uint64_t *reserve_numbers(struct buffer *buffer, size_t count)
{
    uint64_t *numbers = (void *)buffer_reserve(buffer, (count + 1) * sizeof(*numbers));
    numbers[0] = 0;
    return numbers + 1;
}

uint64_t *table_scratch_values(struct table_scratch *scratch, size_t position)
{
    return reserve_numbers(&scratch->values[position], scratch->row_count);
}

uint64_t *table_scratch_residuals(struct table_scratch *scratch)
{
    return reserve_numbers(&scratch->residuals, scratch->row_count);
}

const uint32_t *table_scratch_links(struct table_scratch *scratch, size_t position)
{
    struct buffer *cached = &scratch->links[position];
    if (cached->size)
        return (void *)cached->data;
    size_t count = scratch->row_count;
    uint32_t *links = (void *)buffer_reserve(cached, count * sizeof(*links));
    cached->size = count * sizeof(*links);

    /* An open hash table of the last row that had each number. */
    size_t slot_count = 2;
    while (slot_count < 2 * count)
        slot_count *= 2;
    uint32_t *slots = (void *)buffer_reserve(&scratch->slots, slot_count * sizeof(*slots));
    memset(slots, 0, slot_count * sizeof(*slots));

    const uint64_t *keys = table_scratch_values(scratch, position);
    for (uint32_t row = 0; row < count; row++) {
        size_t slot = hash_mix(0, keys[row]) & (slot_count - 1);
        while (slots[slot] && keys[slots[slot] - 1] != keys[row])
            slot = (slot + 1) & (slot_count - 1);
        links[row] = slots[slot];
        slots[slot] = row + 1;
    }
    return links;
}
