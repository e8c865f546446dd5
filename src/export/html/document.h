/* The page around its data: the bundle of web/ that the build has put into the program. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/* cmake/embed_page.cmake defines these two. Both are empty in a build without esbuild. */
struct bundled_file {
    const char *text;
    uint8_t sha256[32];
};

extern const struct bundled_file bundled_script, bundled_style;

/* Fails if this build has no page. */
struct error *document_check(void);

/* What comes before the data, and after. Only a page that `is_served` may ask its server. */
void document_append_start(struct buffer *out, bool is_served);
void document_append_end(struct buffer *out);
