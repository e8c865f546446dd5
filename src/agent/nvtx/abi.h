/*
 * The part of NVTX's injection interface that the agent uses, declared here so that it builds with
 * no CUDA toolkit. A test compares it with the toolkit's headers.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    NVTX_ABI_CALLBACKS_TABLE = 1
};

enum nvtx_module {
    NVTX_ABI_CORE = 1,
    NVTX_ABI_CORE2 = 5,
};

enum nvtx_core_slot {
    NVTX_ABI_MARK_EX = 1,
    NVTX_ABI_MARK_A,
    NVTX_ABI_MARK_W,
    NVTX_ABI_START_EX,
    NVTX_ABI_START_A,
    NVTX_ABI_START_W,
    NVTX_ABI_END,
    NVTX_ABI_PUSH_EX,
    NVTX_ABI_PUSH_A,
    NVTX_ABI_PUSH_W,
    NVTX_ABI_POP,
};

enum nvtx_core2_slot {
    NVTX_ABI_DOMAIN_MARK = 1,
    NVTX_ABI_DOMAIN_START,
    NVTX_ABI_DOMAIN_END,
    NVTX_ABI_DOMAIN_PUSH,
    NVTX_ABI_DOMAIN_POP,
    NVTX_ABI_REGISTER_A = 10,
    NVTX_ABI_REGISTER_W,
    NVTX_ABI_CREATE_DOMAIN_A,
    NVTX_ABI_CREATE_DOMAIN_W,
};

enum nvtx_message_type {
    NVTX_ABI_MESSAGE_NARROW = 1,
    NVTX_ABI_MESSAGE_WIDE,
    NVTX_ABI_MESSAGE_REGISTERED,
};

struct nvtx_attributes {
    uint16_t version, size;
    /* Category, colour and payload. */
    uint32_t unused[7];
    int32_t message_type;
    const void *message;
};

typedef void (*nvtx_function)(void);

struct nvtx_callbacks_table {
    size_t size;
    /* Gives the addresses of a module's function pointers. Returns 0 for an unknown module. */
    int (*get_slots)(enum nvtx_module module, nvtx_function ***slots, unsigned *count);
};

typedef const void *(*nvtx_table_getter)(uint32_t id);

/* Each library that uses NVTX calls it once, at its first use. Returns 0 to be left alone. */
int InitializeInjectionNvtx2(nvtx_table_getter get_table);
