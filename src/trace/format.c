#include "trace/format.h"

#include <string.h>
#include <xxhash.h>

#include "base/cursor.h"

static const uint8_t segment_magic[] = {0x89, 'K', 'P', 'A', 'T', 'H', '\r', '\n'};

uint64_t format_checksum(const void *data, size_t size)
{
    return XXH64(data, size, 0);
}

uint8_t *format_put(uint8_t *bytes, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        *bytes++ = (uint8_t)(value >> (8 * i));
    return bytes;
}

/* Both headers end in four bytes of the checksum of the rest. */
static void seal(uint8_t *header, size_t size)
{
    size -= sizeof(uint32_t);
    format_put(header + size, format_checksum(header, size), sizeof(uint32_t));
}

static bool is_sealed(const uint8_t *header, size_t size)
{
    size -= sizeof(uint32_t);
    struct cursor stored = cursor_over(header + size, sizeof(uint32_t));
    return cursor_u32(&stored) == (uint32_t)format_checksum(header, size);
}

void segment_header_encode(uint8_t bytes[SEGMENT_HEADER_SIZE])
{
    uint8_t *next = mempcpy(bytes, segment_magic, sizeof(segment_magic));
    next = format_put(next, FORMAT_MAJOR, sizeof(uint16_t));
    format_put(next, FORMAT_MINOR, sizeof(uint16_t));
    seal(bytes, SEGMENT_HEADER_SIZE);
}

bool segment_header_parse(const uint8_t bytes[SEGMENT_HEADER_SIZE], uint16_t *major)
{
    struct cursor cursor = cursor_over(bytes, SEGMENT_HEADER_SIZE);
    cursor_take(&cursor, sizeof(segment_magic));
    *major = cursor_u16(&cursor);
    return memcmp(bytes, segment_magic, sizeof(segment_magic)) == 0 &&
           is_sealed(bytes, SEGMENT_HEADER_SIZE);
}

void chunk_header_encode(const struct chunk_header *header, uint8_t bytes[CHUNK_HEADER_SIZE])
{
    uint8_t *next = mempcpy(bytes, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
    next = format_put(next, header->kind, sizeof(header->kind));
    next = format_put(next, header->compression, sizeof(header->compression));
    next = format_put(next, header->rows, sizeof(header->rows));
    next = format_put(next, header->stored_size, sizeof(header->stored_size));
    next = format_put(next, header->raw_size, sizeof(header->raw_size));
    next = format_put(next, header->from, sizeof(header->from));
    next = format_put(next, header->to, sizeof(header->to));
    format_put(next, header->checksum, sizeof(header->checksum));
    seal(bytes, CHUNK_HEADER_SIZE);
}

bool chunk_header_parse(const uint8_t bytes[CHUNK_HEADER_SIZE], struct chunk_header *header)
{
    if (memcmp(bytes, CHUNK_MAGIC, CHUNK_MAGIC_SIZE) != 0 || !is_sealed(bytes, CHUNK_HEADER_SIZE))
        return false;
    struct cursor cursor = cursor_over(bytes, CHUNK_HEADER_SIZE);
    cursor_take(&cursor, CHUNK_MAGIC_SIZE);
    header->kind = cursor_u16(&cursor);
    header->compression = cursor_u16(&cursor);
    header->rows = cursor_u32(&cursor);
    header->stored_size = cursor_u32(&cursor);
    header->raw_size = cursor_u32(&cursor);
    header->from = cursor_u64(&cursor);
    header->to = cursor_u64(&cursor);
    header->checksum = cursor_u64(&cursor);
    return header->rows <= FORMAT_MAX_ROWS && header->stored_size <= FORMAT_MAX_PAYLOAD &&
           header->raw_size <= FORMAT_MAX_PAYLOAD;
}
