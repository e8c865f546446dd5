#include "export/sql/parquet_encodings.h"

#include "export/sql/thrift.h"

enum {
    /* Bits are packed for so many values at a time. */
    GROUP = 8,
    BLOCK = 128,
    MINIBLOCK = 32,
};

unsigned parquet_bit_width(uint64_t largest)
{
    return largest ? 64 - (unsigned)__builtin_clzll(largest) : 0;
}

/* Up to 7 bits wait for the next value, so a width is at most 56. */
void parquet_pack_bits(struct buffer *out, const uint64_t *values, size_t count,
                       size_t padded_count, unsigned width)
{
    size_t size = padded_count / GROUP * width;
    uint8_t *next = buffer_reserve(out, size);
    uint64_t waiting = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < padded_count; i++) {
        waiting |= (i < count ? values[i] : 0) << bits;
        for (bits += width; bits >= 8; bits -= 8, waiting >>= 8)
            *next++ = (uint8_t)waiting;
    }
    out->size += size;
}

static void append_packed(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
    size_t padded_count = ROUND_UP(count, GROUP);
    if (!count)
        return;
    buffer_append_uleb(out, padded_count / GROUP << 1 | 1);
    parquet_pack_bits(out, values, count, padded_count, width);
}

static void append_run(struct buffer *out, uint64_t value, size_t count, unsigned width)
{
    buffer_append_uleb(out, count << 1);
    for (unsigned bit = 0; bit < width; bit += 8)
        buffer_append_byte(out, (uint8_t)(value >> bit));
}

/* Only the last packed values may be padded, so a run starts only after whole groups. */
void parquet_encode_runs(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
    size_t written = 0;
    for (size_t at = 0; at < count;) {
        size_t end = at + 1;
        while (end < count && values[end] == values[at])
            end++;
        if (end - at < GROUP) {
            at += GROUP;
            continue;
        }
        append_packed(out, values + written, at - written, width);
        append_run(out, values[at], end - at, width);
        at = written = end;
    }
    append_packed(out, values + written, count - written, width);
}

/* `values` has one more than `count`: the last one of the block before. */
static void append_block(struct buffer *out, const uint64_t *values, size_t count)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = MIN_OF(least, (int64_t)(values[i + 1] - values[i]));
    uint64_t deltas[BLOCK], used_bits[BLOCK / MINIBLOCK] = {0};
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i + 1] - values[i] - (uint64_t)least;
        used_bits[i / MINIBLOCK] |= deltas[i];
    }

    append_zigzag(out, least);
    for (size_t i = 0; i < ARRAY_LENGTH(used_bits); i++)
        buffer_append_byte(out, (uint8_t)parquet_bit_width(used_bits[i]));
    for (size_t at = 0; at < count; at += MINIBLOCK)
        parquet_pack_bits(out, deltas + at, count - at, MINIBLOCK,
                          parquet_bit_width(used_bits[at / MINIBLOCK]));
}

void parquet_encode_deltas(struct buffer *out, const uint64_t *values, size_t count)
{
    buffer_append_uleb(out, BLOCK);
    buffer_append_uleb(out, BLOCK / MINIBLOCK);
    buffer_append_uleb(out, count);
    append_zigzag(out, (int64_t)values[0]);
    for (size_t at = 1; at < count; at += BLOCK)
        append_block(out, values + at - 1, MIN_OF(count - at, BLOCK));
}
