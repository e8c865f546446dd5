/* A report for people. */
#pragma once

#include "render/report.h"
#include "render/terminal.h"

struct text_options {
    struct terminal terminal;
    /* Rows of each table, or lines of a tree: 0 for the view's own limit, SIZE_MAX for all. */
    size_t top;
    /* Whole names, every frame and more columns, however wide that gets. */
    bool full;
    bool bottom_up;
    /* Leaves out tables that are details, and advice on the options of `report`. */
    bool is_brief;
};

void render_text(FILE *stream, const struct report *report, const struct text_options *options);

struct page;

/* A report's first line, of a page that has its run and terminal. The caller frees it. */
char *text_headline(const struct page *page, const struct health *health);
