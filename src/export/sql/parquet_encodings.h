/* Parquet's encodings of integers, as its Encodings.md defines them. */
#pragma once

#include "base/buffer.h"

/* The bits that `largest` needs. */
unsigned parquet_bit_width(uint64_t largest);

/* Lowest bit first, and padded with zeros to `padded_count`, a multiple of 8. */
void parquet_pack_bits(struct buffer *out, const uint64_t *values, size_t count,
                       size_t padded_count, unsigned width);

/* RLE: runs of one value, and packed bits between them. */
void parquet_encode_runs(struct buffer *out, const uint64_t *values, size_t count, unsigned width);

/* DELTA_BINARY_PACKED, of one value or more that lie less than PARQUET_DELTA_RANGE apart. */
void parquet_encode_deltas(struct buffer *out, const uint64_t *values, size_t count);
#define PARQUET_DELTA_RANGE (UINT64_C(1) << 54)
