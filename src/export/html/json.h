/* Compact JSON. Each json_put_*() adds a comma and one more key to an object. */
#pragma once

#include <inttypes.h>

#include "render/report.h"

static inline void json_put_text(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, ",\"%s\":", key);
    json_append_text(out, text);
}

static inline void json_put_number(struct buffer *out, const char *key, uint64_t number)
{
    buffer_printf(out, ",\"%s\":", key);
    json_append_number(out, number);
}

static inline void json_put_instant(struct buffer *out, const struct run *run, const char *key,
                                    uint64_t time)
{
    buffer_printf(out, ",\"%s\":%" PRId64, key,
                  run->base_time == NONE64 ? 0 : (int64_t)(time - run->base_time));
}

static inline uint64_t widen(uint32_t number)
{
    return number == NONE32 ? NONE64 : number;
}

/* Before each item of a list. */
static inline void json_separate(struct buffer *out, size_t index)
{
    if (index)
        buffer_append_byte(out, ',');
}
