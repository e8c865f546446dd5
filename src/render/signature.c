#include "render/signature.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* Past the bracket that closes the one at `text`, or at the end. */
static const char *skip_group(const char *text, char close)
{
    char open = *text;
    size_t depth = 0;
    do {
        depth += (*text == open) - (*text == close);
        text++;
    } while (*text && depth);
    return text;
}

static bool skip_word(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static bool ends_in_word(const struct buffer *out)
{
    return out->size && (isalnum(out->data[out->size - 1]) || out->data[out->size - 1] == '_');
}

/* A lambda goes by the function that holds it. Any other scope gives way to what is in it. */
static const char *enter_scope(struct buffer *name, const char *text)
{
    if (*text == '{')
        return skip_group(text, '}');
    if (skip_word(&text, "operator()"))
        return text;
    if (name->size && name->data[name->size - 1] == '>')
        buffer_append_text(name, "::");
    while (ends_in_word(name))
        name->size--;
    return text;
}

/* A type that was declared in a function goes by its own name. A lambda has only its scopes. */
static void compact_local_type(struct buffer *name, const char *text)
{
    for (long depth = 0; *text;) {
        if (*text == '(') {
            text = skip_group(text, ')');
            skip_word(&text, " const");
        } else if (depth == 0 && skip_word(&text, "::")) {
            if (*text == '{')
                buffer_append_text(name, "::");
            else if (!skip_word(&text, "operator()"))
                name->size = 0;
        } else {
            depth += (*text == '<') - (*text == '>');
            buffer_append_byte(name, (uint8_t)*text++);
        }
    }
}

void signature_compact(struct buffer *out, const char *signature)
{
    size_t length = strlen(signature);
    bool is_signature = length && signature[length - 1] == ')' && !strstr(signature, ") (");
    AUTO_BUFFER struct buffer name = {0};
    long depth = 0;
    for (const char *text = signature; is_signature && *text;) {
        if (*text == '(') {
            text = skip_group(text, ')');
            skip_word(&text, " const");
        } else if (skip_word(&text, "::")) {
            text = enter_scope(&name, text);
        } else if (*text == ' ' && (depth == 0 || text[1] == '>')) {
            /* Outside all brackets, a space ends the result type. */
            name.size = depth == 0 ? 0 : name.size;
            text++;
        } else {
            depth += (*text == '<') - (*text == '>');
            buffer_append_byte(&name, (uint8_t)*text++);
        }
    }
    if (!is_signature && (strstr(signature, ")::") || strstr(signature, "::{lambda(")))
        compact_local_type(&name, signature);
    buffer_append_text(out, name.size ? buffer_text(&name) : signature);
}

void signature_hide_arguments(struct buffer *out, const char *name, const char *filler)
{
    for (const char *text = name; *text;) {
        const char *end = *text == '<' && text > name ? skip_group(text, '>') : NULL;
        if (end && end[-1] == '>') {
            buffer_printf(out, "<%s>", filler);
            text = end;
        } else {
            buffer_append_byte(out, (uint8_t)*text++);
        }
    }
}
