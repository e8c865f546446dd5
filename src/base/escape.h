/* Makes any bytes from a traced program safe for where they are going. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Only bytes that are not UTF-8 change: each becomes U+FFFD. */
void escape_utf8(struct buffer *out, const char *text);

/* With its quotes. Bytes that are not UTF-8 become U+FFFD. */
void escape_json(struct buffer *out, const char *text);

/* A whole number with all its digits, any other with nine, and null for NaN or an infinity. */
void escape_json_real(struct buffer *out, double value);

/*
 * Writes what is not printable, or not UTF-8, as \n, \x1b or \u202e. With `ascii`, also all that
 * is not ASCII.
 */
void escape_printable(struct buffer *out, const char *text, bool ascii);

/* One field: printable, quoted where it must be, and never a spreadsheet's formula. */
void escape_csv(struct buffer *out, const char *text);

/* One word for a POSIX shell, with its quotes. */
void escape_shell(struct buffer *out, const char *text);
