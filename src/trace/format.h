/* The framing of a segment file, and the format's limits. docs/trace-format.md is the full text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* A reader refuses a higher major version, and ignores the minor one. */
    FORMAT_MAJOR = 1,
    FORMAT_MINOR = 0,

    SEGMENT_HEADER_SIZE = 16,
    CHUNK_HEADER_SIZE = 48,
    /* The whole of a CHUNK_END, whose payload is two numbers. */
    SEGMENT_END_SIZE = CHUNK_HEADER_SIZE + 16,

    /* Of a payload, both as stored and decompressed. */
    FORMAT_MAX_PAYLOAD = 16 << 20,
    FORMAT_MAX_ROWS = 1 << 16,
    FORMAT_MAX_COLUMNS = 128,
    FORMAT_MAX_BYTES = 1 << 20,
    FORMAT_MAX_ID = 1 << 26,

    /*
     * A reader keeps all rows but events, and a few bytes of a file can stand for megabytes of
     * them. So a process may have this many bytes of them, and this many for each byte of its
     * files. A writer pads a segment that would compress better than that.
     */
    FORMAT_FREE_KEPT_BYTES = 128 << 20,
    FORMAT_KEPT_PER_BYTE = 256,
    /* The same for the highest id of the kinds by which analyses index their tables. */
    FORMAT_FREE_SPARSE_IDS = 1 << 18,
    FORMAT_SPARSE_IDS_PER_BYTE = 4,
};

/* Stored, as the enums below are: never renumber. */
enum chunk_kind {
    CHUNK_IDENTITY = 1,
    CHUNK_STATUS,
    CHUNK_LOSSES,
    CHUNK_NOTICES,
    CHUNK_PROPERTIES,
    CHUNK_TOTALS,
    CHUNK_BUSY,
    CHUNK_INDEX,
    CHUNK_END,
    CHUNK_SAMPLES,
    CHUNK_PADDING,
    /* Plus an enum trace_definition_kind. */
    CHUNK_DEFINITIONS = 0x100,
    /* Plus an enum trace_event_kind. */
    CHUNK_EVENTS = 0x200,
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZSTD,
};

enum encoding {
    ENCODING_CONSTANT,
    ENCODING_NUMBERS,
    ENCODING_BYTES,
};

#define CHUNK_MAGIC "\xc7kpc"
#define CHUNK_MAGIC_SIZE (sizeof(CHUNK_MAGIC) - 1)

struct chunk_header {
    uint16_t kind, compression;
    uint32_t rows, stored_size, raw_size;
    /* The least and the greatest time in a chunk of events; else 0. */
    uint64_t from, to;
    uint64_t checksum;
};

uint64_t format_checksum(const void *data, size_t size);

void segment_header_encode(uint8_t bytes[SEGMENT_HEADER_SIZE]);
/* False when it is damaged. */
bool segment_header_parse(const uint8_t bytes[SEGMENT_HEADER_SIZE], uint16_t *major);

void chunk_header_encode(const struct chunk_header *header, uint8_t bytes[CHUNK_HEADER_SIZE]);
/* False when it is damaged or breaks a limit. */
bool chunk_header_parse(const uint8_t bytes[CHUNK_HEADER_SIZE], struct chunk_header *header);

/* Writes the low `width` bytes, least first, and returns their end. */
uint8_t *format_put(uint8_t *bytes, uint64_t value, size_t width);

/* Numbers near zero on either side become small. */
static inline uint64_t zigzag(uint64_t value)
{
    return (value << 1) ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
    return (value >> 1) ^ -(value & 1);
}
