/* Where `trace` prints: stderr or a file, which the program and other wrappers may write to too. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "render/terminal.h"

/* It starts zeroed. */
struct outlet {
    /* NULL for stderr. */
    char *path;
    int descriptor;
    struct terminal terminal;
    /* A write of more than this may be split by another process's. */
    size_t atomic_size;
    /* A write has failed, which has been said, and nothing more is written. */
    bool has_failed;
};

/* `pattern` is as in trace/directory_pattern.h, or NULL for stderr. */
struct error *outlet_init(struct outlet *outlet, const char *pattern);
void outlet_deinit(struct outlet *outlet);

/* Writes whole lines, for as long as that takes, and empties the buffer. SIGPIPE is blocked. */
void outlet_write(struct outlet *outlet, struct buffer *lines);
