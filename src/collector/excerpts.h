/* Copies the source text near sampled lines into a trace. Zeroed, but for `writer`. */
#pragma once

#include "base/map.h"
#include "trace/writer.h"

struct excerpts {
    struct trace_writer *writer;
    /* From a path, as one of the trace's strings, to the file as it was when first asked for. */
    struct map files;
};

void excerpts_deinit(struct excerpts *excerpts);

/*
 * Does nothing for a file that cannot be read, or that no longer has `compiled_size` bytes, unless
 * that is 0. `path` is one of the trace's strings.
 */
void excerpts_add(struct excerpts *excerpts, uint32_t path, uint64_t compiled_size, uint32_t line);
