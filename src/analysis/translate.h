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
    struct map frames, paths, kernel_names, instructions;
};

void translator_deinit(struct translator *translator);

uint32_t translate_path(struct translator *translator, uint32_t path);

/* From a kernel's symbol to its whole, demangled name. */
uint32_t translate_kernel_name(struct translator *translator, uint32_t symbol);

/* Both give 0 for what is not defined. An instruction's function stays a symbol. */
uint32_t translate_instruction(struct translator *translator, uint32_t id);
uint32_t translate_stall(struct translator *translator, uint32_t id);

/* All of them, since nothing refers to one. */
void translate_source_lines(struct translator *translator);

/* A key as `struct run` describes those of its totals. */
struct totals_key translate_key(struct translator *translator, const struct totals_key *key);
