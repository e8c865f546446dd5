#include "export/protobuf.h"

void protobuf_close_long(struct buffer *out, size_t start)
{
    size_t size = out->size - start;
    uint8_t encoded[PROTOBUF_LONGEST_VARINT];
    size_t length = (size_t)(protobuf_encode(encoded, size) - encoded);
    buffer_reserve(out, length);
    memmove(out->data + start - 1 + length, out->data + start, size);
    memcpy(out->data + start - 1, encoded, length);
    out->size += length - 1;
}
