/* Tells the user's own frames from those of frameworks, runtimes and compilers. */
#pragma once

#include "analysis/stack.h"
#include "base/map.h"

/* Installed Python packages, with commas between, whose frames count as the user's own. */
#define OWN_PACKAGES_VARIABLE "KERNPATH_OWN_PACKAGES"

/* Remembers what it has judged of one run's frames. It starts zeroed. */
struct folder {
    struct map standings;
};

void folder_deinit(struct folder *folder);
#define AUTO_FOLDER CLEANUP(folder_deinit)

/*
 * Keeps the frames that a user thinks in: their own, the outermost operator under each of those,
 * regions, graph boundaries and notes on what is missing. A stack that had frames keeps some.
 */
void fold_stack(struct folder *folder, struct stack *stack);

/* For each frame, whether fold_stack() would keep it. The caller frees the list. */
bool *fold_marks(struct folder *folder, const struct stack *stack);

/* Which frame fold_to_line() would keep, of a stack that has some. */
size_t fold_line_place(const struct stack *stack, const bool *marks);

/* Keeps the one frame that best says where the call was made: the user's innermost. */
void fold_to_line(struct folder *folder, struct stack *stack);

/* That frame as a path of its own, with no flags, so that a line is one however it was reached. */
uint32_t fold_line_path(struct folder *folder, struct definitions *definitions, uint32_t path);

/* Whether that frame is a function whose source is unknown. False for the path 0. */
bool fold_lacks_source(struct folder *folder, struct definitions *definitions, uint32_t path);

/*
 * The package that the user's line calls and that is folded away, unless it is a known framework;
 * else NULL. The name is safe to print. The caller frees it.
 */
char *fold_hidden_package(struct folder *folder, const struct stack *stack);

/*
 * The start of a chain of inlined calls in a kernel, up to the user's innermost frame. A chain that
 * lies wholly in libraries stays whole. `path` is well formed and not 0.
 */
uint32_t fold_kernel_path(const struct definitions *definitions, uint32_t path);
