/* What the parts of a text report share. */
#pragma once

#include "analysis/amount.h"
#include "analysis/stack.h"
#include "render/text.h"

/* The spaces between two columns. */
#define COLUMN_GAP 2

struct page {
    FILE *stream;
    const struct run *run;
    const struct text_options *options;
    const struct terminal *terminal;
    /* A time was shown as NOT_MEASURED, which the page's end explains. */
    bool has_unmeasured;
};

/* Prints the line without its trailing spaces, and empties it. */
void page_put_line(const struct page *page, struct buffer *line);

/* Printable text, wrapped between words. */
void page_put_paragraph(const struct page *page, enum style style, const char *text);
void page_put_indented(const struct page *page, enum style style, size_t indent, const char *text);

/* Any text from a trace. */
void page_append_text(const struct page *page, struct buffer *out, enum style style,
                      const char *text);

/* A cell that is aligned to the right, and the gap after it. */
void append_right(struct buffer *line, const char *text, size_t width);

/* As "train.py:42 step". Unless the page is full, it is at most `width` columns wide. */
void page_append_frame(const struct page *page, struct buffer *out, const struct stack_frame *frame,
                       size_t width);

/* What stands between a frame and the one that it called, or the one that called it. */
const char *page_arrow(const struct page *page, bool to_caller);

/* A call path, indented and innermost first; nothing for 0. It is folded unless the page is full.
 */
void page_put_path(const struct page *page, uint32_t path);

size_t page_row_limit(const struct page *page, const struct schema *schema);

/* Says that `count` rows are not shown, unless that is 0. */
void page_put_rest(const struct page *page, const struct schema *schema, size_t count);

/* In its unit. */
struct amount page_counter_value(const struct page *page, const struct counter_sum *sum);

void page_put_counters(struct page *page, const struct table *table);
void page_put_findings(struct page *page, const struct table *table);
void page_put_listing(struct page *page, const struct table *table);
void page_put_steps(struct page *page, const struct table *table);
void page_put_table(struct page *page, const struct table *table);
void page_put_tree(struct page *page, const struct table *table);
