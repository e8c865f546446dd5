/* A diff as text, as Markdown for a pull request, and as JSON. The caller checks the stream. */
#pragma once

#include "analysis/diff/diff.h"
#include "render/text.h"

/* These two show only the rows that changed, and at most `options->top` of each table. */
void render_diff_text(FILE *stream, const struct diff *diff, const struct text_options *options);
void render_diff_markdown(FILE *stream, const struct diff *diff,
                          const struct text_options *options);

void render_diff_json(FILE *stream, const struct diff *diff);
