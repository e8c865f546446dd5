/*
 * The code that torch.compile generates names no lines of the model. But a comment above each
 * launch lists the model's variables and calls that the kernel was made from.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"

/* It starts zeroed. */
struct inductor {
    /* From a file's string to its text. */
    struct map texts;
};

void inductor_deinit(struct inductor *inductor);

/*
 * A new string, such as "x, gelu", for a line of a file; NULL unless that is one of Inductor's
 * launches. `file` is the id of `path`.
 */
char *inductor_find_sources(struct inductor *inductor, uint32_t file, const char *path,
                            uint32_t line);
