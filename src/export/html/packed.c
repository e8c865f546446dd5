#include "export/html/packed.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

enum {
    PIECE_BYTES = 64 << 10,
    /* What zlib adds to the window's size to ask for gzip's header. */
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    TIGHT_LEVEL = 4,
};

struct packer {
    z_stream zlib;
    struct packed *packed;
    size_t most_bytes, most_text;
};

void packed_deinit(struct packed *packed)
{
    buffer_deinit(&packed->bytes);
}

static void pump(struct packer *packer, int flush)
{
    struct buffer *out = &packer->packed->bytes;
    do {
        packer->zlib.next_out = buffer_reserve(out, PIECE_BYTES);
        packer->zlib.avail_out = PIECE_BYTES;
        deflate(&packer->zlib, flush);
        out->size += PIECE_BYTES - packer->zlib.avail_out;
    } while (!packer->zlib.avail_out);
}

static ssize_t write_text(void *cookie, const char *text, size_t size)
{
    struct packer *packer = cookie;
    packer->packed->text_size += size;
    if (packer->packed->text_size > packer->most_text ||
        packer->packed->bytes.size > packer->most_bytes)
        return 0;
    packer->zlib.next_in = (const Bytef *)text;
    packer->zlib.avail_in = (uInt)size;
    pump(packer, Z_NO_FLUSH);
    return (ssize_t)size;
}

static int finish(void *cookie)
{
    struct packer *packer = cookie;
    pump(packer, Z_FINISH);
    deflateEnd(&packer->zlib);
    bool fits = packer->packed->bytes.size <= packer->most_bytes &&
                packer->packed->text_size <= packer->most_text;
    free(packer);
    return fits ? 0 : EOF;
}

FILE *packed_open(struct packed *packed, size_t most_bytes, size_t most_text)
{
    packed->bytes.size = packed->text_size = 0;
    struct packer *packer = xmalloc(sizeof(*packer));
    *packer = (struct packer){.packed = packed, .most_bytes = most_bytes, .most_text = most_text};
    FILE *stream =
        fopencookie(packer, "w", (cookie_io_functions_t){.write = write_text, .close = finish});
    if (!stream || deflateInit2(&packer->zlib, packed->is_tight ? TIGHT_LEVEL : Z_BEST_SPEED,
                                Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    return stream;
}

void packed_set(struct packed *packed, const struct buffer *text)
{
    FILE *stream = packed_open(packed, SIZE_MAX, SIZE_MAX);
    fwrite(text->data, 1, text->size, stream);
    fclose(stream);
}

void base64_append(struct buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        size_t count = MIN_OF(size - i, 3);
        uint32_t bits = 0;
        for (size_t j = 0; j < count; j++)
            bits |= (uint32_t)bytes[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            buffer_append_byte(out, j <= count ? digits[bits >> (18 - 6 * j) & 63] : '=');
    }
}
