/* The layouts that users of Intel's sycl-trace and of its sample XPTI collector know. */
#include "base/escape.h"
#include "render/call_layout.h"

enum {
    PI_NAME_WIDTH = 35,
    PATH_INDENT = 3,
};

static void pi_line(const struct logged_call *call, const char *edge, struct buffer *out)
{
    buffer_append_text(out, "SYCL_PI: ");
    size_t end = out->size + PI_NAME_WIDTH;
    escape_printable(out, call->name, false);
    append_spaces(out, end - MIN_OF(end, out->size));
    buffer_append_text(out, edge);
}

static void pi_begin(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    (void)page;
    pi_line(call, " BEGIN\n", out);
}

static void pi_end(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    (void)page;
    if (call->row->span.state == EVENT_DONE)
        pi_line(call, " END\n", out);
}

const struct call_layout pi_layout = {pi_begin, pi_end};

static void begin_line(const struct logged_call *call, struct buffer *out)
{
    for (unsigned level = 0; level < call->level; level++)
        buffer_append_text(out, "*  ");
}

static void append_origin(struct call_page *page, const struct logged_call *call,
                          struct buffer *out)
{
    const char *location = locations_find(&page->locations, page->paths, call->path);
    buffer_append_text(out, ":TID ");
    buffer_append_decimal(out, call->tid != NONE32 ? call->tid : 0, 1);
    buffer_append_byte(out, ':');
    escape_printable(out, location ? location : "<unknown>:0", false);
    buffer_append_text(out, "]\n");
    begin_line(call, out);
}

static const char *tag_of(enum api_layer layer)
{
    static const char *const tags[LAYER_COUNT] = {
        [LAYER_SYCL] = "SYCL",     [LAYER_UR] = "UR",   [LAYER_PI] = "PI",
        [LAYER_LEVEL_ZERO] = "L0", [LAYER_CUDA] = "CU", [LAYER_OPENCL] = "CL",
    };
    return tags[layer] ? tags[layer] : source_name(layer);
}

static void append_header(struct call_page *page, const struct logged_call *call,
                          struct buffer *out)
{
    enum call_format format = page->options.format;
    begin_line(call, out);
    buffer_append_text(out, format == CALL_FORMAT_CLASSIC ? "---> " : "[");
    if (format != CALL_FORMAT_CLASSIC)
        buffer_append_text(out, tag_of(call->layer));
    if (format == CALL_FORMAT_VERBOSE)
        append_origin(page, call, out);
    else if (format == CALL_FORMAT_COMPACT)
        buffer_append_text(out, "] ");
    escape_printable(out, call->name, false);
    buffer_append_text(out, "(\n");
}

/* The call's arguments as "name=value", each on a line. They last until the next use of the page.
 */
static char *list_arguments(struct call_page *page, const struct logged_call *call)
{
    struct buffer *lines = call_memo_find(call->memo, call->row, 0);
    if (!lines->size)
        logged_call_arguments(call, ARGUMENTS_LINES, lines);
    page->scratch.size = 0;
    buffer_append(&page->scratch, lines->data, lines->size);
    return page->scratch.size ? buffer_text(&page->scratch) : NULL;
}

static void append_argument_lines(struct call_page *page, const struct logged_call *call,
                                  struct buffer *out)
{
    for (char *rest = list_arguments(page, call); rest;) {
        begin_line(call, out);
        buffer_append_text(out, "   ");
        buffer_append_text(out, strsep(&rest, "="));
        buffer_append_text(out, ": ");
        buffer_append_text(out, rest ? strsep(&rest, "\n") : "");
        buffer_append_byte(out, '\n');
    }
}

/* As Unified Runtime prints them, with what a pointer leads to in parentheses. */
static void append_argument_list(struct call_page *page, const struct logged_call *call,
                                 struct buffer *out)
{
    buffer_append_text(out, page->options.format == CALL_FORMAT_CLASSIC ? "" : " ");
    for (char *rest = list_arguments(page, call); rest;) {
        bool is_target = *rest == '*';
        buffer_append_byte(out, '.');
        buffer_append_text(out, strsep(&rest, "=") + is_target);
        buffer_append_text(out, is_target ? " = (" : " = ");
        buffer_append_text(out, rest ? strsep(&rest, "\n") : "");
        buffer_append_text(out, is_target ? ")" : "");
        buffer_append_text(out, rest ? ", " : "");
    }
}

static void append_footer(struct call_page *page, const struct logged_call *call,
                          struct buffer *out)
{
    begin_line(call, out);
    if (call->layer == LAYER_UR) {
        append_argument_list(page, call, out);
        buffer_append_text(out, ")\n");
        begin_line(call, out);
    } else {
        buffer_append_text(out, ") ");
    }
    buffer_append_text(out, "---> ");
    call_page_append_result(page, call, out);
    buffer_append_byte(out, '\n');
    call_page_append_path(page, call, PATH_INDENT, out);
    begin_line(call, out);
    buffer_append_byte(out, '\n');
}

/* A driver's call stays in one piece, so that other threads' calls do not get between its lines. */
static bool encloses_lower_layers(const struct logged_call *call)
{
    return call->layer == LAYER_SYCL || call->layer == LAYER_UR || call->layer == LAYER_PI;
}

static void block_begin(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    append_header(page, call, out);
    if (call->layer != LAYER_UR)
        append_argument_lines(page, call, out);
    if (!encloses_lower_layers(call) && call->row->span.state != EVENT_OPEN)
        append_footer(page, call, out);
}

static void block_end(struct call_page *page, const struct logged_call *call, struct buffer *out)
{
    if (encloses_lower_layers(call) || call->is_resumed)
        append_footer(page, call, out);
}

const struct call_layout sycl_trace_layout = {block_begin, block_end};
