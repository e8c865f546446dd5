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

/* Pads what was appended from `start` on to `width`, with at least one space before it. */
static void align_right(struct buffer *out, size_t start, size_t width)
{
    size_t size = out->size - start, padding = width > size ? width - size : 1;
    buffer_reserve(out, padding);
    memmove(out->data + start + padding, out->data + start, size);
    memset(out->data + start, ' ', padding);
    out->size += padding;
}

static void append_duration(struct buffer *out, uint64_t ns)
{
    uint64_t unit = ns < NS_PER_MS ? NS_PER_US : ns < NS_PER_S ? NS_PER_MS : NS_PER_S;
    buffer_append_decimal(out, ns / unit, 1);
    buffer_append_byte(out, '.');
    buffer_append_decimal(out, ns % unit * 1000 / unit, 3);
    buffer_append_text(out, unit == NS_PER_US ? "us" : unit == NS_PER_MS ? "ms" : "s");
}

static void append_columns(const struct call_page *page, const struct logged_call *call,
                           struct buffer *out)
{
    const struct trace_span *span = &call->row->span;
    terminal_set_style(&page->options.terminal, out, STYLE_DIM);
    size_t start = out->size;
    append_seconds(out, since_start(page, span->start));
    align_right(out, start, TIME_WIDTH);

    start = out->size;
    buffer_append_decimal(out, call->pid, 1);
    buffer_append_byte(out, '/');
    if (call->tid != NONE32)
        buffer_append_decimal(out, call->tid, 1);
    else
        buffer_append_text(out, NOT_MEASURED);
    align_right(out, start, THREAD_WIDTH);
    terminal_set_style(&page->options.terminal, out, STYLE_PLAIN);

    start = out->size;
    if (span->state == EVENT_DONE)
        append_duration(out, span->end - span->start);
    else
        buffer_append_text(out, NOT_MEASURED);
    align_right(out, start, DURATION_WIDTH);
    append_spaces(out, GAP + (size_t)call->level * INDENT);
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

static void text_line(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    append_columns(page, call, out);
    terminal_set_style(&page->options.terminal, out, call->level ? STYLE_BAR : STYLE_BOLD);
    escape_printable(out, call->name, false);
    terminal_set_style(&page->options.terminal, out, STYLE_PLAIN);
    buffer_append_byte(out, '(');
    if (!logged_call_arguments(call, ARGUMENTS_TEXT, out))
        buffer_append_text(out, "...");
    buffer_append_byte(out, ')');
    append_outcome(page, call, out);
    buffer_append_byte(out, '\n');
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
    buffer_append_text(out, ",\"args\":");
    if (!logged_call_arguments(call, ARGUMENTS_JSON, out))
        buffer_append_text(out, "null");
    buffer_append_text(out, ",\"returned\":");
    if (!arguments_append_returned(call->arguments, call->definitions, call->row, ARGUMENTS_JSON,
                                   out))
        buffer_append_text(out, "null");
    json_text(out, ",\"result\":", call->result);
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
