/* Splits whole numbers in proportion, without losing or gaining one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `value * part / whole`, rounded down. `part` is at most `whole`, which is not 0. */
static inline uint64_t fraction_of(uint64_t value, uint64_t part, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)value * part / whole);
}

/* The parts add up to `total`, and each is within 1 of its share. With no weight, all are 0. */
void apportion(uint64_t total, const uint64_t *weights, size_t count, uint64_t *parts);

/*
 * The same, and takes the parts off `quotas`. When amounts that add up to the quotas are dealt one
 * after another, each quota is met exactly, however small the amounts are.
 */
void apportion_from(uint64_t total, uint64_t *quotas, size_t count, uint64_t *parts);
