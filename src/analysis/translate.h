/*
 * Carries ids from one process's definitions into the run's, where equal content has one id. Any
 * id is safe to pass. What comes out is well formed: every path has a frame, and a bounded depth.
 */
#pragma once

#include "base/map.h"
#include "trace/definitions.h"
#include "trace/totals.h"

/* Deeper paths end in a frame "[truncated]". */
#define MAX_PATH_DEPTH 2048

/* Zeroed, but for `from` and `to`. */
struct translator {
    const struct definitions *from;
    struct definitions *to;
    struct map frames, paths, kernel_names;
};

void translator_deinit(struct translator *translator);

uint32_t translate_path(struct translator *translator, uint32_t path);

/* From a kernel's symbol to its whole, demangled name. */
uint32_t translate_kernel_name(struct translator *translator, uint32_t symbol);

/* A key as `struct run` describes those of its totals. */
struct totals_key translate_key(struct translator *translator, const struct totals_key *key);
