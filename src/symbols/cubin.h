/* Source lines for the instructions of a cubin, the ELF file that holds an NVIDIA GPU's code. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct cubin;

/*
 * Keeps nothing of `image`. A cubin without line information is no error. For a Triton kernel it
 * also reads Triton's cache.
 */
struct error *cubin_create(const void *image, size_t size, struct cubin **cubin);
void cubin_destroy(struct cubin *cubin);

struct cubin_frame {
    /* Not demangled; "" when unknown. */
    const char *function;
    const char *file;
    /* The size that the file had when it was compiled, or 0. */
    uint64_t file_size;
    uint32_t line;
};

/*
 * The frames at `offset` from the symbol `function`, outermost first; all but the first were
 * inlined. Returns their count, 0 when no line is known. They are valid until the next call, and
 * their texts as long as the cubin.
 */
size_t cubin_lookup(struct cubin *cubin, const char *function, uint64_t offset,
                    const struct cubin_frame **frames);
