#include "agent/cuda/correlation.h"

#include <stdatomic.h>

#include "wire/records.h"

/* How far ids may run ahead of `recent`, and how far they do before a call moves it. */
#define MAX_LEAD (UINT64_C(1) << 29)
#define STEP (UINT64_C(1) << 16)

/* The wide id of a recent call. It is seldom written, so threads do not fight over its line. */
static _Atomic uint64_t recent = UINT64_C(1) << 32;

static uint64_t widen(uint32_t id, uint64_t anchor)
{
    uint64_t highest = anchor + MAX_LEAD;
    return highest - (uint32_t)((uint32_t)highest - id);
}

uint64_t cuda_correlation_of_call(uint32_t id)
{
    uint64_t anchor = atomic_load_explicit(&recent, memory_order_relaxed);
    uint64_t wide = widen(id, anchor);
    if (wide > anchor + STEP)
        atomic_store_explicit(&recent, wide, memory_order_relaxed);
    return id ? wire_correlation(SOURCE_CUDA, wide) : 0;
}

uint64_t cuda_correlation_of_work(uint32_t id)
{
    uint64_t anchor = atomic_load_explicit(&recent, memory_order_relaxed);
    return id ? wire_correlation(SOURCE_CUDA, widen(id, anchor)) : 0;
}
