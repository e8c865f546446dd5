/*
 * Kineto prints each event from a template:
 *
 *       {
 *         "ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 7, "tid": 7,
 *         "ts": 1.000, "dur": 2.000,
 *         "args": {
 *           "External id": 1
 *         }
 *       },
 *
 * Many versions put a name in as it is, and that of a Python frame can hold quotes, line breaks or
 * backslashes. The file is then no JSON, but the template still shows where the name ends.
 *
 * The arguments of operators and Python frames, and the arrows between events, are half of all
 * tokens. Nothing is read from them.
 */
#include "import/torch/layout.h"

#include <ctype.h>
#include <string.h>

#define EVENT_START "\n  {"
#define NAME_END "\", \"pid\": "

enum {
    /* A name's end is looked for so far. */
    LONGEST_NAME = 16 * 1024,
};

struct text {
    uint8_t *next, *end;
};

static inline bool take(struct text *text, const char *word)
{
    size_t length = strlen(word);
    bool is_there = (size_t)(text->end - text->next) >= length && !memcmp(text->next, word, length);
    text->next += is_there ? length : 0;
    return is_there;
}

static bool take_through(struct text *text, char letter)
{
    uint8_t *found = memchr(text->next, letter, (size_t)(text->end - text->next));
    text->next = found ? found + 1 : text->next;
    return found;
}

static bool starts_escape(const uint8_t *next, const uint8_t *end)
{
    if (end - next >= 6 && next[1] == 'u')
        return isxdigit(next[2]) && isxdigit(next[3]) && isxdigit(next[4]) && isxdigit(next[5]);
    return end - next >= 2 && next[1] && strchr("\"\\/bfnrt", next[1]);
}

static void mend(uint8_t *next, const uint8_t *end)
{
    for (; next < end; next++) {
        if (*next == '\\' && starts_escape(next, end))
            next++;
        else if (*next == '\\' || *next == '"' || *next < ' ')
            *next = *next == '\\' ? '/' : *next == '"' ? '\'' : ' ';
    }
}

/* Stops at the next event, in case this one has its keys in another order. */
static bool take_name(struct text *text)
{
    uint8_t *start = text->next;
    while (take_through(text, '"') && text->next - start < LONGEST_NAME && !take(text, "ph\": ")) {
        uint8_t *quote = text->next - 1;
        if (take(text, &NAME_END[1])) {
            mend(start, quote);
            return true;
        }
    }
    return false;
}

/* From within an event's first line: the one line of its arguments. */
static struct json_stretch find_arguments(struct text text)
{
    if (!take_through(&text, '\n') || !take(&text, "    \"ts\": ") || !take_through(&text, '\n') ||
        !take(&text, "    \"args\": {"))
        return (struct json_stretch){0};
    uint8_t *start = text.next;
    take(&text, "\r");
    if (!take(&text, "\n      \"") || !take_through(&text, '\n') || !take(&text, "    }"))
        return (struct json_stretch){0};
    return (struct json_stretch){start, text.next - 1};
}

/* From just after a brace. */
static struct json_stretch examine_event(struct text text)
{
    uint8_t *start = text.next;
    take(&text, "\r");
    if (!take(&text, "\n    \"ph\": \""))
        return (struct json_stretch){0};
    if (take(&text, "s\", \"id\": ") || take(&text, "f\", \"id\": ")) {
        bool is_flat = take_through(&text, '}') && !memchr(start, '{', (size_t)(text.next - start));
        return is_flat ? (struct json_stretch){start, text.next - 1} : (struct json_stretch){0};
    }
    bool is_of_host = take(&text, "X\", \"cat\": \"") &&
                      (take(&text, "cpu_op") || take(&text, "python_function") ||
                       take(&text, "user_annotation") || take(&text, "gpu_user_annotation"));
    if (!is_of_host || !take(&text, "\", \"name\": \"") || !take_name(&text))
        return (struct json_stretch){0};
    return find_arguments(text);
}

static struct json_stretch find_needless(struct json_stretch rest)
{
    struct text text = {rest.start, rest.end};
    while (take_through(&text, '{')) {
        struct json_stretch needless = examine_event(text);
        if (needless.start)
            return needless;
    }
    return (struct json_stretch){rest.end, rest.end};
}

const struct json_layout kineto_layout = {EVENT_START, find_needless};
