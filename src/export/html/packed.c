#include "export/html/packed.h"

#include "base/alloc.h"
#include "export/deflate.h"

struct packer {
    struct deflater *deflater;
    struct packed *packed;
    size_t most_bytes, most_text;
};

void packed_deinit(struct packed *packed)
{
    buffer_deinit(&packed->bytes);
}

static bool fits(const struct packer *packer)
{
    return packer->packed->bytes.size <= packer->most_bytes &&
           packer->packed->text_size <= packer->most_text;
}

static ssize_t write_text(void *cookie, const char *text, size_t size)
{
    struct packer *packer = cookie;
    packer->packed->text_size += size;
    if (!fits(packer))
        return 0;
    deflater_add(packer->deflater, text, size);
    return (ssize_t)size;
}

static int finish(void *cookie)
{
    AUTO_FREE struct packer *packer = cookie;
    deflater_finish(packer->deflater);
    return fits(packer) ? 0 : EOF;
}

FILE *packed_open(struct packed *packed, size_t most_bytes, size_t most_text)
{
    packed->bytes.size = packed->text_size = 0;
    struct packer *packer = xmalloc(sizeof(*packer));
    enum deflate_level level = packed->is_tight ? DEFLATE_TIGHT : DEFLATE_QUICK;
    *packer = (struct packer){deflater_create(DEFLATE_GZIP, level, &packed->bytes), packed,
                              most_bytes, most_text};
    FILE *stream =
        fopencookie(packer, "w", (cookie_io_functions_t){.write = write_text, .close = finish});
    if (!stream)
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
