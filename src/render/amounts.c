#include "render/amounts.h"

#include <math.h>

#include "base/clock.h"

#define PERCENT_WIDTH 6
#define EIGHTHS 8

struct amount amount_duration(const struct terminal *terminal, uint64_t ns)
{
    return amount_time(ns, terminal->unicode);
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
