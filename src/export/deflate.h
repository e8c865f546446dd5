/* zlib's compression, of whole buffers. */
#pragma once

#include "base/buffer.h"

enum deflate_wrapper {
    DEFLATE_ZLIB,
    DEFLATE_GZIP,
};

/* Appends `plain` to `out`, at the fastest level. */
void deflate_buffer(const struct buffer *plain, enum deflate_wrapper wrapper, struct buffer *out);
