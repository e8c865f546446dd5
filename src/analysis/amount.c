#include "analysis/amount.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/macros.h"
#include "base/vocabulary.h"

static PRINTF_LIKE(1, 2) struct amount amount_of(const char *format, ...)
{
    struct amount amount;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(amount.text, sizeof(amount.text), format, arguments);
    va_end(arguments);
    return amount;
}

struct amount amount_count(uint64_t count)
{
    if (count == NONE64)
        return amount_of(NOT_MEASURED);
    if (count < 1000)
        return amount_of("%" PRIu64, count);
    return amount_of("%s,%03" PRIu64, amount_count(count / 1000).text, count % 1000);
}

/* `units` ends with NULL. Values in the first are whole numbers. */
static struct amount scaled(uint64_t whole, double step, const char *const *units)
{
    if (whole == NONE64)
        return amount_of(NOT_MEASURED);
    if (whole < 1000)
        return amount_of("%" PRIu64 " %s", whole, *units);
    double value = (double)whole;
    for (; value >= 999.5 && units[1]; units++)
        value /= step;
    if (value >= 999.5)
        return amount_of("%s %s", amount_count((uint64_t)llround(value)).text, *units);
    return amount_of("%.*f %s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, *units);
}

struct amount amount_time(uint64_t ns, bool unicode)
{
    return scaled(ns, 1000, (const char *const[]){"ns", unicode ? "µs" : "us", "ms", "s", NULL});
}

struct amount amount_bytes(uint64_t bytes)
{
    return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

struct amount amount_rate(uint64_t bytes_per_second)
{
    return scaled(bytes_per_second, 1000,
                  (const char *const[]){"B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL});
}

struct amount amount_real(double value)
{
    if (!isfinite(value))
        return amount_of(NOT_MEASURED);
    if (value < 999.5 || value >= (double)INT64_MAX)
        return amount_of("%.3g", value);
    return scaled((uint64_t)llround(value), 1000,
                  (const char *const[]){"", "k", "M", "G", "T", "P", "E", NULL});
}

struct amount amount_share(double share)
{
    if (!isfinite(share))
        return amount_of(NOT_MEASURED);
    if (share <= 0 || share >= 1)
        return amount_of("%.0f%%", MIN_OF(share, 99) * 100);
    if (share < 0.001)
        return amount_of("<0.1%%");
    return amount_of("%.1f%%", MIN_OF(share, 0.999) * 100);
}
