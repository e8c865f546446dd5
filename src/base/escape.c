#include "base/escape.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

#define NOT_UTF8 (-1)

/* Takes one character off `text`, or one byte that starts none. */
static int32_t next_character(const char **text)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)*text,
                                             (utf8proc_ssize_t)strnlen(*text, 4), &character);
    *text += size > 0 ? size : 1;
    return size > 0 ? character : NOT_UTF8;
}

/* Format characters include those that reorder text and those that have no width. */
static bool is_printable(int32_t character)
{
    switch (utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return false;
    default:
        return true;
    }
}

/* Moves the printable ASCII at the start of `text`, up to a quote or a backslash, to `out`. */
static const char *take_plain(struct buffer *out, const char *text)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    buffer_append(out, text, (size_t)(end - text));
    return end;
}

void escape_utf8(struct buffer *out, const char *text)
{
    while (*(text = take_plain(out, text))) {
        const char *start = text;
        if (next_character(&text) == NOT_UTF8)
            buffer_append_text(out, "\xef\xbf\xbd");
        else
            buffer_append(out, start, (size_t)(text - start));
    }
}

void escape_json(struct buffer *out, const char *text)
{
    buffer_append_byte(out, '"');
    while (*(text = take_plain(out, text))) {
        const char *start = text;
        int32_t character = next_character(&text);
        if (character == NOT_UTF8)
            buffer_append_text(out, "\\ufffd");
        else if (character == '"' || character == '\\')
            buffer_printf(out, "\\%c", character);
        else if (character <= 0xffff && !is_printable(character))
            buffer_printf(out, "\\u%04x", (unsigned)character);
        else
            buffer_append(out, start, (size_t)(text - start));
    }
    buffer_append_byte(out, '"');
}

void escape_printable(struct buffer *out, const char *text, bool ascii)
{
    while (*(text = take_plain(out, text))) {
        const char *start = text;
        int32_t character = next_character(&text);
        if (character != NOT_UTF8 && is_printable(character) && (!ascii || character < 0x80))
            buffer_append(out, start, (size_t)(text - start));
        else if (character == '\n' || character == '\t')
            buffer_append_text(out, character == '\n' ? "\\n" : "\\t");
        else if (character < 0x80)
            buffer_printf(out, "\\x%02x", (unsigned char)*start);
        else
            buffer_printf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)character);
    }
}

void escape_csv(struct buffer *out, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first))
        buffer_append_byte(&printable, '\'');
    escape_printable(&printable, text, false);

    const char *field = buffer_text(&printable);
    /* Some spreadsheets split at a semicolon, and what follows it could be a formula. */
    if (!strpbrk(field, ",;\"")) {
        buffer_append_text(out, field);
        return;
    }
    buffer_append_byte(out, '"');
    for (; *field; field++) {
        if (*field == '"')
            buffer_append_byte(out, '"');
        buffer_append_byte(out, (uint8_t)*field);
    }
    buffer_append_byte(out, '"');
}

void escape_json_real(struct buffer *out, double value)
{
    if (!isfinite(value))
        buffer_append_text(out, "null");
    else if (value == floor(value) && fabs(value) < (double)UINT64_MAX)
        buffer_printf(out, "%.0f", value);
    else
        buffer_printf(out, "%.9g", value);
}

void escape_shell(struct buffer *out, const char *text)
{
    buffer_append_byte(out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buffer_append_text(out, "'\\''");
        else
            buffer_append_byte(out, (uint8_t)*text);
    }
    buffer_append_byte(out, '\'');
}
