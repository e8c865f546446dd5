/* Gzip, as a browser unpacks it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

struct packed {
    struct buffer bytes;
    /* Before packing. */
    size_t text_size;
    /* Packs as tightly as is reasonable, rather than quickly. */
    bool is_tight;
};

void packed_deinit(struct packed *packed);

/* Empties `packed`, which is whole once the stream is closed. Past a limit, writing and closing
 * fail. */
FILE *packed_open(struct packed *packed, size_t most_bytes, size_t most_text);

void packed_set(struct packed *packed, const struct buffer *text);

void base64_append(struct buffer *out, const uint8_t *bytes, size_t size);
