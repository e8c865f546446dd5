/*
 * Gives sampled instructions their source lines, and puts in the trace what a report needs to show
 * them on another machine: each sampled cubin, and the source text near each sampled line.
 */
#pragma once

#include <stdint.h>

#include "trace/writer.h"

struct cubins;

struct cubins *cubins_create(struct trace_writer *writer);
void cubins_destroy(struct cubins *cubins);

/*
 * The path of FRAME_KERNEL frames, outermost first, for the instruction at `offset` in the function
 * with that symbol; 0 where the cubin does not say. `image` is read and stored the first time that
 * it is not empty for its `crc`, and is never needed again. A damaged cubin gives a notice.
 */
uint32_t cubins_locate(struct cubins *cubins, uint64_t crc, struct bytes image,
                       const char *function, uint64_t offset);

/* Puts it into the trace again, after a ring has deleted it. A failure's notice has `name`. */
void cubins_store(struct cubins *cubins, uint64_t crc, struct bytes image, const char *name);
