/* A cubin's instructions as text. Only NVIDIA's nvdisasm can decode them, so this runs it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct sass_instruction {
    /* A symbol, and the bytes from its start. */
    const char *function;
    uint64_t offset;
    /* The result, which the caller frees; NULL where the cubin has no instruction. */
    char *text;
};

/* On PATH, else in the CUDA toolkit; NULL if it is not installed. The caller frees it. */
char *sass_find_disassembler(void);

/* Runs `disassembler` once, for a bounded time, on the functions that the instructions lie in. */
struct error *sass_disassemble(const char *disassembler, const void *image, size_t size,
                               struct sass_instruction *instructions, size_t count);
