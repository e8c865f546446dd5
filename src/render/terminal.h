/* What a stream can show, and the measuring and cutting of text for it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

/* Tables are laid out for no fewer columns. */
#define TERMINAL_LEAST_WIDTH 40

struct terminal {
    size_t width;
    bool color, unicode;
};

/* From the stream and from COLUMNS, NO_COLOR, TERM and the locale's variables. */
struct terminal terminal_detect(FILE *stream);
struct terminal terminal_detect_on(int descriptor);

enum style {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_BOLD,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_BAR,
    STYLE_LOCATION,
    STYLE_OPERATOR,
    STYLE_LANDMARK,
};

/* For what is appended until STYLE_PLAIN is set. */
void terminal_set_style(const struct terminal *terminal, struct buffer *out, enum style style);

/* In all that follows, `text` is printable already: see escape.h. */
void terminal_append(const struct terminal *terminal, struct buffer *out, enum style style,
                     const char *text);

const char *terminal_ellipsis(const struct terminal *terminal);

/* In columns. Styles take none. */
size_t text_width(const char *text);

/* How many bytes of the text fit in `width` columns. */
size_t text_prefix_size(const char *text, size_t width);

/* If `text` is wider than `width`, its end gives way to an ellipsis. */
void terminal_cut(const struct terminal *terminal, struct buffer *text, size_t width);

/* The same, but its start gives way. For text without styles. */
void terminal_cut_start(const struct terminal *terminal, struct buffer *text, size_t width);

void append_spaces(struct buffer *out, size_t count);
