/* One frame of `kernpath top`. */
#pragma once

#include "analysis/live/tables.h"
#include "render/terminal.h"

enum top_view {
    /* Kernels and lines. */
    TOP_OVERVIEW,
    TOP_KERNELS,
    TOP_LINES,
    TOP_PATHS,
    TOP_VIEW_COUNT,
};

struct top_options {
    enum top_view view;
    enum live_order order;
    /* Since the start, and not the last few seconds. */
    bool shows_all;
    bool is_paused;
    /* How many rows of each table are scrolled past. */
    size_t first_row;
    struct terminal terminal;
    /* A screen's lines, of which the last names the keys. With 0, each table has `rows` rows. */
    size_t height, rows;
};

/*
 * Appends lines that end in a line break, and on a screen exactly as many as it has. Lowers
 * `first_row` if that lies past the tables' ends.
 */
void render_top(struct buffer *out, struct live *live, struct top_options *options);
