/*
 * The buffers that CUPTI fills with records. It reserves a record when work is issued and holds the
 * buffer until all of that work has ended, so the held buffers tell what is still running.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void cuda_buffers_init(void);

/* Returns NULL when memory ran out, or when `may_refuse` is set and the budget is spent. */
uint8_t *cuda_buffer_lend(bool may_refuse, size_t *size);

/* When a held buffer was lent, on the host clock. False for memory that is not ours. */
bool cuda_buffer_lent_at(const uint8_t *records, uint64_t *time);

void cuda_buffer_take_back(uint8_t *records);

/* When the oldest buffer with a record in it was lent, or NONE64. */
uint64_t cuda_buffers_held_since(void);
