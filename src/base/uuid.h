#pragma once

#include <stdint.h>
#include <stdio.h>

enum {
    UUID_BYTES = 16,
    /* With the NUL. */
    UUID_TEXT_SIZE = 37,
};

/* In the groups that nvidia-smi prints. */
static inline void uuid_format(const uint8_t *uuid, char text[UUID_TEXT_SIZE])
{
    for (int i = 0; i < UUID_BYTES; i++)
        text += sprintf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}
