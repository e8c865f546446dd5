#include "agent/cuda/held.h"

#include <stdatomic.h>
#include <string.h>

#include "base/macros.h"

#define INCOMPLETE (UINT32_C(1) << 31)

enum {
    MAX_KINDS = 128
};

/* Add a release only after tests/e2e/test_death.py has passed with it on a GPU. */
bool cuda_held_is_readable(void)
{
    /* 12.8, 12.9 Update 1, 13.0, 13.0 Update 1, 13.1 Update 1. */
    static const uint32_t versions[] = {26, 28, 130000, 130001, 130101};
    for (size_t i = 0; i < ARRAY_LENGTH(versions); i++)
        if (cupti.version == versions[i])
            return true;
    return false;
}

/* CUPTI steps only over complete records, so it is shown a buffer in which every word is the kind.
 */
static size_t measure(uint32_t kind)
{
    _Alignas(8) uint32_t words[2 * CUDA_LARGEST_RECORD / sizeof(uint32_t)];
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        words[i] = kind;
    CUpti_Activity *record = (void *)words;
    if (cupti.ActivityGetNextRecord((uint8_t *)words, sizeof(words), &record) != CUPTI_SUCCESS)
        return 0;
    size_t size = (size_t)((uint8_t *)record - (uint8_t *)words);
    return size <= CUDA_LARGEST_RECORD ? size : 0;
}

/* 0 for what is no kind. */
static size_t size_of(uint32_t kind)
{
    static _Atomic size_t sizes[MAX_KINDS];
    if (!kind || kind >= MAX_KINDS)
        return 0;
    if (!sizes[kind])
        sizes[kind] = measure(kind);
    return sizes[kind];
}

static uint32_t kind_at(const struct cuda_loan *loan, size_t offset)
{
    const uint32_t *word = (const void *)(loan->records + offset);
    return offset + sizeof(*word) <= loan->size ? __atomic_load_n(word, __ATOMIC_ACQUIRE) : 0;
}

bool cuda_held_next(struct cuda_loan *loan, struct cuda_held_record *record)
{
    record->offset += record->size;
    uint32_t word = kind_at(loan, record->offset), kind = word & ~INCOMPLETE;
    record->size = size_of(kind);
    size_t end = record->offset + record->size;
    if (!record->size || end > loan->size)
        return false;

    /* Release 12 goes on writing to a held buffer, so its last record is whole only later. */
    bool is_whole = end <= loan->seen_size || kind_at(loan, end);
    loan->seen_size = MAX_OF(loan->seen_size, end);
    if (!is_whole)
        return false;
    record->is_complete = word == kind;
    memcpy(&record->copy, loan->records + record->offset, record->size);
    record->copy.any.kind = kind;
    return true;
}

void cuda_blockage_add(struct cuda_blockage *blockage, pthread_t writer,
                       const struct wire_work *work)
{
    size_t i = 0;
    while (i < blockage->count && !pthread_equal(blockage->blockers[i].thread, writer))
        i++;
    if (i == blockage->count && i < CUDA_MAX_BLOCKED_THREADS) {
        blockage->blockers[i].thread = writer;
        blockage->blockers[i].queue = work->queue;
        blockage->count++;
    }
    bool is_hidden = i == CUDA_MAX_BLOCKED_THREADS || blockage->blockers[i].queue != work->queue;
    if (is_hidden && (!blockage->hidden || work->correlation < blockage->hidden))
        blockage->hidden = work->correlation;
}
