#include "render/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/system.h"
#include "base/units.h"

#define DEFAULT_WIDTH 100
#define MAX_WIDTH 1000
#define RESET "\033[0m"

static size_t detect_width(int descriptor)
{
    struct winsize size;
    const char *variable = system_variable("COLUMNS");
    uint64_t width;
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col)
        width = size.ws_col;
    else if (!variable || !units_parse_count(variable, &width) || !width)
        width = DEFAULT_WIDTH;
    return MIN_OF(MAX_OF(width, TERMINAL_LEAST_WIDTH), MAX_WIDTH);
}

/* By name: containers often name a locale that they have not installed. */
static bool detect_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *locale = system_variable(variables[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct terminal terminal_detect(FILE *stream)
{
    return terminal_detect_on(fileno(stream));
}

struct terminal terminal_detect_on(int descriptor)
{
    return (struct terminal){
        .width = detect_width(descriptor),
        .color = system_takes_escapes(descriptor) && !system_variable("NO_COLOR"),
        .unicode = detect_unicode(),
    };
}

void terminal_set_style(const struct terminal *terminal, struct buffer *out, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",       [STYLE_DIM] = "2",       [STYLE_BOLD] = "1",
        [STYLE_GOOD] = "1;32",     [STYLE_BAD] = "1;31",    [STYLE_BAR] = "34",
        [STYLE_LOCATION] = "1;36", [STYLE_OPERATOR] = "33", [STYLE_LANDMARK] = "35",
    };
    if (!terminal->color)
        return;
    buffer_append_text(out, "\033[");
    buffer_append_text(out, codes[style]);
    buffer_append_byte(out, 'm');
}

void terminal_append(const struct terminal *terminal, struct buffer *out, enum style style,
                     const char *text)
{
    bool is_styled = style != STYLE_PLAIN && *text;
    if (is_styled)
        terminal_set_style(terminal, out, style);
    buffer_append_text(out, text);
    if (is_styled)
        terminal_set_style(terminal, out, STYLE_PLAIN);
}

const char *terminal_ellipsis(const struct terminal *terminal)
{
    return terminal->unicode ? "…" : "...";
}

/* Returns the size of the character or style at `text`. */
static size_t measure_next(const char *text, size_t *width)
{
    if (*text == '\033') {
        *width = 0;
        size_t size = strcspn(text, "m");
        return size + (text[size] != '\0');
    }
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text,
                                             (utf8proc_ssize_t)strnlen(text, 4), &character);
    *width = size > 0 ? (size_t)utf8proc_charwidth(character) : 1;
    return size > 0 ? (size_t)size : 1;
}

size_t text_width(const char *text)
{
    size_t total = 0;
    for (size_t width; *text; total += width)
        text += measure_next(text, &width);
    return total;
}

size_t text_prefix_size(const char *text, size_t width)
{
    size_t size = 0;
    while (text[size]) {
        size_t next_width, next_size = measure_next(text + size, &next_width);
        if (next_width > width)
            break;
        width -= next_width;
        size += next_size;
    }
    return size;
}

static size_t width_beside_ellipsis(const struct terminal *terminal, size_t width)
{
    return width - MIN_OF(width, text_width(terminal_ellipsis(terminal)));
}

void terminal_cut(const struct terminal *terminal, struct buffer *text, size_t width)
{
    if (text_width(buffer_text(text)) <= width)
        return;
    text->size = text_prefix_size(buffer_text(text), width_beside_ellipsis(terminal, width));
    if (memchr(text->data, '\033', text->size))
        buffer_append_text(text, RESET);
    buffer_append_text(text, terminal_ellipsis(terminal));
}

void terminal_cut_start(const struct terminal *terminal, struct buffer *text, size_t width)
{
    const char *rest = buffer_text(text);
    size_t left = text_width(rest);
    if (left <= width)
        return;
    for (size_t next_width; left > width_beside_ellipsis(terminal, width); left -= next_width)
        rest += measure_next(rest, &next_width);
    struct buffer cut = {0};
    buffer_printf(&cut, "%s%s", terminal_ellipsis(terminal), rest);
    buffer_deinit(text);
    *text = cut;
}

void append_spaces(struct buffer *out, size_t count)
{
    memset(buffer_reserve(out, count), ' ', count);
    out->size += count;
}
