/* Amounts as a terminal shows them. */
#pragma once

#include "analysis/amount.h"
#include "render/terminal.h"

struct amount amount_duration(const struct terminal *terminal, uint64_t ns);

/* An instant, as "12.345678". */
void append_seconds(struct buffer *out, uint64_t ns);

/* The share, and a bar of `bar_width` columns unless that is 0. */
void append_share(const struct terminal *terminal, struct buffer *out, double share,
                  size_t bar_width);

/* The columns that append_share() fills. */
size_t share_width(size_t bar_width);
