/*
 * With INDUCTOR_PROVENANCE=1, torch.compile gives each launch in its generated code a handle, and
 * stores the model's tracebacks under those handles in its cache of graphs.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct model_frame {
    char *file, *function;
    uint32_t line;
    /* The text that the line had when it was compiled, without its indent. */
    char *code;
};

/* Outermost first. */
struct traceback {
    ARRAY(struct model_frame) frames;
};

/* One for each place that a kernel was fused from. It starts zeroed. */
struct tracebacks {
    ARRAY(struct traceback) list;
};

void tracebacks_deinit(struct tracebacks *tracebacks);

/* The JSON of all tracebacks of a generated module, or "". The caller frees it. */
char *tracebacks_load(const char *module_path);

/* Adds those of one handle, such as "extern_kernels.mm:2". None if any of them is malformed. */
void tracebacks_parse(struct tracebacks *tracebacks, const char *json, const char *handle);
