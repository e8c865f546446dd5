/* zlib's compression, into memory. */
#pragma once

#include "base/buffer.h"

enum deflate_wrapper {
    DEFLATE_ZLIB,
    DEFLATE_GZIP,
};

/* zlib's levels. Higher ones take much longer and gain little. */
enum deflate_level {
    DEFLATE_QUICK = 1,
    DEFLATE_TIGHT = 4,
};

struct deflater;

/* It appends to `out`, which is whole after deflater_finish(). */
struct deflater *deflater_create(enum deflate_wrapper wrapper, enum deflate_level level,
                                 struct buffer *out);
void deflater_add(struct deflater *deflater, const void *data, size_t size);
/* Also frees it. */
void deflater_finish(struct deflater *deflater);

/* All three at once, quickly. */
void deflate_buffer(const struct buffer *plain, enum deflate_wrapper wrapper, struct buffer *out);
