#include "export/deflate.h"

#include <zlib.h>

#include "base/alloc.h"

enum {
    /* Added to the bits of the window. */
    GZIP_FLAG = 16,
    MEMORY_LEVEL = 8,
    PIECE_BYTES = 1 << 20,
};

void deflate_buffer(const struct buffer *plain, enum deflate_wrapper wrapper, struct buffer *out)
{
    z_stream stream = {.next_in = plain->data};
    int bits = MAX_WBITS + (wrapper == DEFLATE_GZIP ? GZIP_FLAG : 0);
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, bits, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        out_of_memory();
    for (int status = Z_OK; status == Z_OK;) {
        size_t left = plain->size - stream.total_in;
        stream.avail_in = MIN_OF(left, PIECE_BYTES);
        stream.next_out = buffer_reserve(out, PIECE_BYTES);
        stream.avail_out = PIECE_BYTES;
        status = deflate(&stream, left > PIECE_BYTES ? Z_NO_FLUSH : Z_FINISH);
        out->size += PIECE_BYTES - stream.avail_out;
    }
    deflateEnd(&stream);
}
