#include "render/amounts.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/vocabulary.h"

#define PERCENT_WIDTH 6
#define EIGHTHS 8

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

struct amount amount_duration(const struct terminal *terminal, uint64_t ns)
{
    const char *const units[] = {"ns", terminal->unicode ? "µs" : "us", "ms", "s", NULL};
    return scaled(ns, 1000, units);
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

void append_seconds(struct buffer *out, uint64_t ns)
{
    buffer_append_decimal(out, ns / NS_PER_S, 1);
    buffer_append_byte(out, '.');
    buffer_append_decimal(out, ns % NS_PER_S / NS_PER_US, 6);
}

size_t share_width(size_t bar_width)
{
    return PERCENT_WIDTH + (bar_width ? 1 + bar_width : 0);
}

void append_share(const struct terminal *terminal, struct buffer *out, double share,
                  size_t bar_width)
{
    static const char *const blocks[EIGHTHS + 1] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    buffer_printf(out, "%*s", PERCENT_WIDTH, amount_share(share).text);
    if (!bar_width)
        return;

    double filled = isfinite(share) ? MIN_OF(share, 1) * (double)bar_width : 0;
    AUTO_BUFFER struct buffer bar = {0};
    for (long eighths = lround(filled * EIGHTHS); eighths > 0; eighths -= EIGHTHS) {
        if (terminal->unicode)
            buffer_append_text(&bar, blocks[MIN_OF(eighths, EIGHTHS)]);
        else if (eighths >= EIGHTHS / 2)
            buffer_append_byte(&bar, '#');
    }
    buffer_append_byte(out, ' ');
    terminal_append(terminal, out, STYLE_BAR, buffer_text(&bar));
    append_spaces(out, bar_width - text_width(buffer_text(&bar)));
}
