/*
 * What a launch in torch.compile's generated code was made from. A comment above it lists the
 * model's variables and calls, and another may lead to the model's lines.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "trace/definitions.h"

/* It starts zeroed. */
struct inductor {
    /* From a file's string to its text; and a generated module's to its tracebacks. */
    struct map texts, tracebacks;
};

void inductor_deinit(struct inductor *inductor);

/*
 * `path` ends at a line of a file, which is a string's id. If that is one of Inductor's launches,
 * returns the path with the model's lines after it, or else with a note such as "[compiled from x,
 * gelu]". Otherwise returns `path`.
 */
uint32_t inductor_extend_path(struct inductor *inductor, struct definitions *definitions,
                              uint32_t path, uint32_t file, uint32_t line);
