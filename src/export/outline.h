/* Call paths as exports show them: the frames that a user thinks in, each with a title. */
#pragma once

#include "analysis/fold.h"
#include "base/buffer.h"

/*
 * Reads a well-formed path, and leaves out library frames unless `is_full`. A frame
 * "[caller inferred]" follows those that were not seen on the launching thread's own stack.
 */
void outline_read(struct stack *stack, struct folder *folder, const struct definitions *definitions,
                  uint32_t path, bool is_full);

/* Printable, and never empty: "forward", "libfoo.so+0x1f0" or "[a region]". */
void outline_append_name(struct buffer *out, const struct stack_frame *frame);

/* The name, then any place: "forward (model.py:12)". With `is_full` the file has its folders. */
void outline_append_title(struct buffer *out, const struct stack_frame *frame, bool is_full);
