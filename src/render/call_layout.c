/* kernpath's own layouts: a line for each call, and a second one for a call that was seen to hang.
 */
#include "render/call_layout.h"

#include "base/clock.h"
#include "base/escape.h"
#include "render/amounts.h"
#include "render/page.h"

enum {
    TIME_WIDTH = 11,
    THREAD_WIDTH = 16,
    DURATION_WIDTH = 11,
    GAP = 2,
    CALL_COLUMN = TIME_WIDTH + THREAD_WIDTH + DURATION_WIDTH + GAP,
    /* Holds the columns with the longest numbers that there are. */
    COLUMNS_ROOM = 64,
    INDENT = 2,
    FRAME_WIDTH = 120,
};

void call_page_append_result(const struct call_page *page, const struct logged_call *call,
                             struct buffer *out)
{
    const struct terminal *terminal = &page->options.terminal;
    bool is_bad = call->row->span.state != EVENT_DONE || call->row->outcome == OUTCOME_FAILED;
    terminal_set_style(terminal, out, is_bad ? STYLE_BAD : STYLE_DIM);
    if (call->row->span.state != EVENT_DONE)
        buffer_append_text(out, NEVER_RETURNED);
    else
        escape_printable(out, call->result ? call->result : "void", false);
    terminal_set_style(terminal, out, STYLE_PLAIN);
}

void call_page_append_path(struct call_page *page, const struct logged_call *call, size_t indent,
                           struct buffer *out)
{
    if (!page->options.errors)
        return;
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, page->paths, call->path);
    fold_stack(&page->locations.folder, &stack);
    struct text_options options = {.terminal = page->options.terminal};
    struct page text_page = {.options = &options, .terminal = &options.terminal};
    for (size_t i = stack.frames.count; i-- > 0;) {
        append_spaces(out, indent);
        buffer_append_text(out, "at ");
        page_append_frame(&text_page, out, &stack.frames.items[i], FRAME_WIDTH);
        buffer_append_byte(out, '\n');
    }
}

static uint64_t since_start(const struct call_page *page, uint64_t time)
{
    return time - MIN_OF(time, page->options.base_time);
}

/*
 * The columns are aligned on the right, so they are written backwards, into a room full of spaces.
 * Each of these functions takes the first character so far, and returns the new one.
 */
static inline char *prepend_text(char *first, const char *text)
{
    for (size_t left = strlen(text); left > 0; left--)
        *--first = text[left - 1];
    return first;
}

static inline char *prepend_number(char *first, uint64_t number)
{
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return first;
}

/* The number's last digits go behind a point. */
static inline char *prepend_fixed(char *first, uint64_t number, unsigned decimals)
{
    for (; decimals; decimals--, number /= 10)
        *--first = (char)('0' + number % 10);
    return prepend_number(prepend_text(first, "."), number);
}

static char *prepend_duration(char *first, const struct trace_span *span)
{
    uint64_t ns = span->end - span->start;
    if (span->state != EVENT_DONE)
        return prepend_text(first, NOT_MEASURED);
    if (ns < NS_PER_MS)
        return prepend_fixed(prepend_text(first, "us"), ns, 3);
    if (ns < NS_PER_S)
        return prepend_fixed(prepend_text(first, "ms"), ns / NS_PER_US, 3);
    return prepend_fixed(prepend_text(first, "s"), ns / NS_PER_MS, 3);
}

static char *prepend_thread(char *first, const struct logged_call *call)
{
    first =
        call->tid != NONE32 ? prepend_number(first, call->tid) : prepend_text(first, NOT_MEASURED);
    return prepend_number(prepend_text(first, "/"), call->pid);
}

/* Widens the column that ends at `end`, by one space at least. */
static char *prepend_padding(char *first, char *end, size_t width)
{
    return MIN_OF(first - 1, end - width);
}

static void append_columns(const struct call_page *page, const struct logged_call *call,
                           struct buffer *out)
{
    const struct trace_span *span = &call->row->span;
    char room[COLUMNS_ROOM], *end = room + sizeof(room);
    memset(room, ' ', sizeof(room));
    char *duration = prepend_padding(prepend_duration(end - GAP, span), end - GAP, DURATION_WIDTH);
    char *thread = prepend_padding(prepend_thread(duration, call), duration, THREAD_WIDTH);
    char *time = prepend_fixed(thread, since_start(page, span->start) / NS_PER_US, 6);
    time = prepend_padding(time, thread, TIME_WIDTH);

    terminal_set_style(&page->options.terminal, out, STYLE_DIM);
    buffer_append(out, time, (size_t)(duration - time));
    terminal_set_style(&page->options.terminal, out, STYLE_PLAIN);
    buffer_append(out, duration, (size_t)(end - duration));
    if (call->level)
        append_spaces(out, (size_t)call->level * INDENT);
}

static void append_returned(const struct call_page *page, const struct logged_call *call,
                            struct buffer *out)
{
    size_t start = out->size;
    buffer_append_text(out, " = ");
    bool has_value = arguments_append_returned(call->arguments, call->definitions, call->row,
                                               ARGUMENTS_TEXT, out);
    if (call->result) {
        buffer_append_text(out, has_value ? " (" : "");
        call_page_append_result(page, call, out);
        buffer_append_text(out, has_value ? ")" : "");
    } else if (!has_value) {
        out->size = start;
    }
}

static void append_outcome(const struct call_page *page, const struct logged_call *call,
                           struct buffer *out)
{
    const struct terminal *terminal = &page->options.terminal;
    if (call->row->span.state == EVENT_OPEN) {
        terminal_append(terminal, out, STYLE_OPERATOR, " <running>");
    } else if (call->row->span.state != EVENT_DONE) {
        terminal_append(terminal, out, STYLE_BAD, " " NEVER_RETURNED);
    } else {
        append_returned(page, call, out);
        terminal_append(terminal, out, STYLE_OPERATOR, call->is_resumed ? " <resumed>" : "");
    }
}

static void append_call(const struct call_page *page, const struct logged_call *call,
                        struct buffer *out)
{
    terminal_set_style(&page->options.terminal, out, call->level ? STYLE_BAR : STYLE_BOLD);
    escape_printable(out, call->name, false);
    terminal_set_style(&page->options.terminal, out, STYLE_PLAIN);
    buffer_append_byte(out, '(');
    if (!logged_call_arguments(call, ARGUMENTS_TEXT, out))
        buffer_append_text(out, "...");
    buffer_append_byte(out, ')');
    append_outcome(page, call, out);
    buffer_append_byte(out, '\n');
}

static void text_line(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    uint32_t variant = call->level << 1 | call->is_resumed;
    struct buffer *text = call_memo_find(call->memo, call->row, variant);
    if (!text->size)
        append_call(page, call, text);
    append_columns(page, call, out);
    buffer_append(out, text->data, text->size);
    call_page_append_path(page, call, CALL_COLUMN + (call->level + 2) * (size_t)INDENT, out);
}

static void text_end(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    if (call->is_resumed)
        text_line(page, call, out);
}

const struct call_layout text_layout = {text_line, text_end};

static inline void json_number(struct buffer *out, const char *key, uint64_t number)
{
    buffer_append_text(out, key);
    if (number != NONE64)
        buffer_append_decimal(out, number, 1);
    else
        buffer_append_text(out, "null");
}

static inline void json_text(struct buffer *out, const char *key, const char *text)
{
    buffer_append_text(out, key);
    if (text)
        escape_json(out, text);
    else
        buffer_append_text(out, "null");
}

static void json_values(const struct logged_call *call, struct buffer *out)
{
    buffer_append_text(out, ",\"args\":");
    if (!logged_call_arguments(call, ARGUMENTS_JSON, out))
        buffer_append_text(out, "null");
    buffer_append_text(out, ",\"returned\":");
    if (!arguments_append_returned(call->arguments, call->definitions, call->row, ARGUMENTS_JSON,
                                   out))
        buffer_append_text(out, "null");
    json_text(out, ",\"result\":", call->result);
}

static void json_line(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    const struct trace_span *span = &call->row->span;
    json_text(out, "{\"source\":", source_name(call->source));
    json_text(out, ",\"name\":", call->name);
    json_number(out, ",\"pid\":", call->pid);
    json_number(out, ",\"tid\":", call->tid != NONE32 ? call->tid : NONE64);
    json_number(out, ",\"id\":\"", call->row->id);
    json_number(out, "\",\"depth\":", call->level);
    json_text(out, ",\"state\":", call_state_name(call->row));
    json_number(out, ",\"start_ns\":", since_start(page, span->start));
    json_number(out,
                ",\"end_ns\":", span->state == EVENT_DONE ? since_start(page, span->end) : NONE64);
    struct buffer *values = call_memo_find(call->memo, call->row, 0);
    if (!values->size)
        json_values(call, values);
    buffer_append(out, values->data, values->size);
    if (page->options.errors) {
        buffer_append_text(out, ",\"stack\":");
        json_append_path(out, page->paths, call->path, COLUMN_STACK);
    }
    buffer_append_text(out, "}\n");
}

static void json_end(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    if (call->is_resumed)
        json_line(page, call, out);
}

const struct call_layout json_layout = {json_line, json_end};
