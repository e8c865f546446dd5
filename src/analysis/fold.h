/* Tells the user's own frames from those of frameworks, runtimes and compilers. */
#pragma once

#include "analysis/stack.h"

/*
 * Keeps the frames that a user thinks in: their own, the outermost operator under each of those,
 * regions, graph boundaries and notes on what is missing. A stack that had frames keeps some.
 */
void stack_fold(struct stack *stack);

/* Keeps the one frame that best says where the call was made: the user's innermost. */
void stack_fold_to_line(struct stack *stack);
