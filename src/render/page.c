#include "render/page.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/fold.h"
#include "base/escape.h"
#include "render/amounts.h"
#include "render/signature.h"

#define PACKAGES "-packages/"
/* A function wider than this loses its template arguments. */
#define FUNCTION_WIDTH 32
#define PATH_INDENT 4

void page_put_line(const struct page *page, struct buffer *line)
{
    while (line->size && line->data[line->size - 1] == ' ')
        line->size--;
    fprintf(page->stream, "%s\n", buffer_text(line));
    line->size = 0;
}

/* After a comma in the second half, for a list, or else at the last space. */
static size_t first_line_size(const char *text, size_t width, bool is_list)
{
    size_t size = text_prefix_size(text, width), best = size;
    for (size_t at = 1; text[size] && at <= size; at++) {
        bool has_comma = is_list && best < size && best > size / 2 && text[best - 1] == ',';
        if (text[at] == ' ' && (!has_comma || text[at - 1] == ','))
            best = at;
    }
    return best;
}

static void put_wrapped(const struct page *page, enum style style, size_t indent, bool is_list,
                        const char *text)
{
    AUTO_BUFFER struct buffer line = {0};
    while (*text) {
        size_t size = first_line_size(text, page->terminal->width - indent, is_list);
        AUTO_FREE char *part = xstrndup(text, size);
        append_spaces(&line, indent);
        terminal_append(page->terminal, &line, style, part);
        page_put_line(page, &line);
        text += size + strspn(text + size, " ");
    }
}

void page_put_paragraph(const struct page *page, enum style style, const char *text)
{
    put_wrapped(page, style, 0, true, text);
}

void page_put_indented(const struct page *page, enum style style, size_t indent, const char *text)
{
    put_wrapped(page, style, indent, false, text);
}

void page_append_text(const struct page *page, struct buffer *out, enum style style,
                      const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    escape_printable(&printable, text, !page->terminal->unicode);
    terminal_append(page->terminal, out, style, buffer_text(&printable));
}

/* A package's file goes by its path in the package, and any other by its name. */
static const char *short_file(const struct page *page, const char *file)
{
    const char *packages = strstr(file, PACKAGES);
    if (packages)
        return packages + strlen(PACKAGES);
    return page->options->full ? file : base_name(file);
}

static void append_location(const struct page *page, struct buffer *out,
                            const struct stack_frame *frame)
{
    if (frame->file) {
        page_append_text(page, out, STYLE_PLAIN, short_file(page, frame->file));
        if (frame->line != NONE32)
            buffer_printf(out, ":%" PRIu32, frame->line);
    } else if (frame->module) {
        page_append_text(page, out, STYLE_PLAIN, base_name(frame->module));
        if (!frame->function && frame->offset != NONE64)
            buffer_printf(out, "+0x%" PRIx64, frame->offset);
    }
}

static void append_function(const struct page *page, struct buffer *out,
                            const struct stack_frame *frame)
{
    AUTO_BUFFER struct buffer name = {0};
    page_append_text(page, &name, STYLE_PLAIN, frame->function);
    if (frame->kind != FRAME_NATIVE || page->options->full || name.size <= FUNCTION_WIDTH)
        buffer_append_text(out, buffer_text(&name));
    else
        signature_hide_arguments(out, buffer_text(&name), terminal_ellipsis(page->terminal));
}

static void append_code(const struct page *page, struct buffer *out,
                        const struct stack_frame *frame, size_t width)
{
    AUTO_BUFFER struct buffer location = {0};
    AUTO_BUFFER struct buffer function = {0};
    append_location(page, &location, frame);
    if (frame->function)
        append_function(page, &function, frame);
    else if (!location.size)
        buffer_append_text(&function, "[unknown]");

    size_t reserved = MIN_OF(text_width(buffer_text(&function)) + 1, width / 3);
    terminal_cut_start(page->terminal, &location, width - reserved);
    terminal_cut(page->terminal, &function, width - text_width(buffer_text(&location)) - 1);
    terminal_append(page->terminal, out, frame->file ? STYLE_LOCATION : STYLE_DIM,
                    buffer_text(&location));
    buffer_append_text(out, location.size && function.size ? " " : "");
    buffer_append_text(out, buffer_text(&function));
}

void page_append_frame(const struct page *page, struct buffer *out, const struct stack_frame *frame,
                       size_t width)
{
    width = page->options->full ? SIZE_MAX : width;
    if (frame_is_code(frame)) {
        append_code(page, out, frame, width);
        return;
    }
    bool is_landmark = frame->kind == FRAME_REGION || frame->kind == FRAME_GRAPH;
    enum style style = is_landmark                     ? STYLE_LANDMARK
                       : frame->kind == FRAME_OPERATOR ? STYLE_OPERATOR
                                                       : STYLE_DIM;
    AUTO_FREE char *name =
        xasprintf(is_landmark ? "[%s]" : "%s", frame->function ? frame->function : "");
    AUTO_BUFFER struct buffer text = {0};
    page_append_text(page, &text, style, name);
    terminal_cut(page->terminal, &text, width);
    buffer_append_text(out, buffer_text(&text));
}

void append_right(struct buffer *line, const char *text, size_t width)
{
    append_spaces(line, width - MIN_OF(width, text_width(text)));
    buffer_append_text(line, text);
    append_spaces(line, COLUMN_GAP);
}

const char *page_arrow(const struct page *page, bool to_caller)
{
    if (page->terminal->unicode)
        return to_caller ? " ‹ " : " › ";
    return to_caller ? " < " : " > ";
}

void page_put_path(const struct page *page, uint32_t path)
{
    AUTO_STACK struct stack stack = {0};
    AUTO_FOLDER struct folder folder = {0};
    stack_read(&stack, page->run->definitions, path);
    if (!page->options->full)
        fold_stack(&folder, &stack);

    const char *arrow = page_arrow(page, true);
    size_t width = page->terminal->width;
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = stack.frames.count; i-- > 0;) {
        AUTO_BUFFER struct buffer frame = {0};
        buffer_append_text(&frame, line.size ? arrow : "");
        page_append_frame(page, &frame, &stack.frames.items[i],
                          width - PATH_INDENT - text_width(arrow));
        bool fits = text_width(buffer_text(&line)) + text_width(buffer_text(&frame)) <= width;
        if (line.size && (!fits || page->options->full))
            page_put_line(page, &line);
        append_spaces(&line, line.size ? 0 : PATH_INDENT);
        buffer_append_text(&line, buffer_text(&frame));
    }
    if (line.size)
        page_put_line(page, &line);
}

size_t page_row_limit(const struct page *page, const struct schema *schema)
{
    if (page->options->top)
        return page->options->top;
    return page->options->full ? SIZE_MAX : schema->text_rows;
}

void page_put_rest(const struct page *page, const struct schema *schema, size_t count)
{
    if (!count)
        return;
    AUTO_FREE char *text =
        xasprintf("%s %s more %s%s", terminal_ellipsis(page->terminal), amount_count(count).text,
                  count == 1 ? schema->noun : schema->nouns,
                  page->options->is_brief ? "" : " (--top 0 shows all)");
    page_put_paragraph(page, STYLE_DIM, text);
}
