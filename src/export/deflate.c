#include "export/deflate.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

enum {
    /* Added to the bits of the window. */
    GZIP_FLAG = 16,
    MEMORY_LEVEL = 8,
    /* zlib counts in 32 bits. */
    INPUT_PIECE_BYTES = 1 << 20,
    OUTPUT_PIECE_BYTES = 64 << 10,
};

struct deflater {
    z_stream zlib;
    struct buffer *out;
};

struct deflater *deflater_create(enum deflate_wrapper wrapper, enum deflate_level level,
                                 struct buffer *out)
{
    struct deflater *deflater = xmalloc(sizeof(*deflater));
    *deflater = (struct deflater){.out = out};
    int bits = MAX_WBITS + (wrapper == DEFLATE_GZIP ? GZIP_FLAG : 0);
    if (deflateInit2(&deflater->zlib, level, Z_DEFLATED, bits, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        out_of_memory();
    return deflater;
}

static void pump(struct deflater *deflater, int flush)
{
    do {
        deflater->zlib.next_out = buffer_reserve(deflater->out, OUTPUT_PIECE_BYTES);
        deflater->zlib.avail_out = OUTPUT_PIECE_BYTES;
        deflate(&deflater->zlib, flush);
        deflater->out->size += OUTPUT_PIECE_BYTES - deflater->zlib.avail_out;
    } while (!deflater->zlib.avail_out);
}

void deflater_add(struct deflater *deflater, const void *data, size_t size)
{
    deflater->zlib.next_in = data;
    for (size_t done = 0; done < size; done += INPUT_PIECE_BYTES) {
        deflater->zlib.avail_in = MIN_OF(size - done, INPUT_PIECE_BYTES);
        pump(deflater, Z_NO_FLUSH);
    }
}

void deflater_finish(struct deflater *deflater)
{
    pump(deflater, Z_FINISH);
    deflateEnd(&deflater->zlib);
    free(deflater);
}

void deflate_buffer(const struct buffer *plain, enum deflate_wrapper wrapper, struct buffer *out)
{
    struct deflater *deflater = deflater_create(wrapper, DEFLATE_QUICK, out);
    deflater_add(deflater, plain->data, plain->size);
    deflater_finish(deflater);
}
