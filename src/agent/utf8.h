/* For the program's wide strings. The C library's conversions would depend on its locale. */
#pragma once

#include <stdint.h>

enum {
    UTF8_MAX_LENGTH = 4,
};

/* Returns the end of what it wrote. */
static inline char *utf8_put(char *out, uint32_t code)
{
    static const uint8_t lead[UTF8_MAX_LENGTH] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}
