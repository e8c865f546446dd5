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

struct nvtx_payload {
    uint64_t schema;
    size_t size;
    const void *data;
};

/* Not NVTX's own: it passes the two apart. */
struct nvtx_payloads {
    const struct nvtx_payload *items;
    size_t count;
};

#define NVTX_ABI_EXTENDED_PAYLOAD UINT32_C(0xdfbd0009)

struct nvtx_attributes {
    uint16_t version, size;
    /* Category and colour. */
    uint32_t unused[3];
    /* The next two hold only with NVTX_ABI_EXTENDED_PAYLOAD. */
    uint32_t payload_type, payload_count;
    const struct nvtx_payload *payloads;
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

enum {
    NVTX_ABI_PAYLOAD_MODULE = 2,
    /* The upper byte of `compatibility`. */
    NVTX_ABI_PAYLOAD_MAJOR = 1,
};

enum nvtx_payload_slot {
    NVTX_ABI_REGISTER_SCHEMA,
    NVTX_ABI_PAYLOAD_MARK = 2,
    NVTX_ABI_PAYLOAD_PUSH,
    NVTX_ABI_PAYLOAD_POP,
    NVTX_ABI_PAYLOAD_START,
    NVTX_ABI_PAYLOAD_END,
};

enum nvtx_entry_flag {
    NVTX_ABI_ENTRY_POINTER = 1 << 1,
    NVTX_ABI_ENTRY_RELATIVE = 3 << 2,
    /* These bits hold one of the three values that follow, or that of a zero-terminated array. */
    NVTX_ABI_ENTRY_ARRAY = 7 << 4,
    NVTX_ABI_ARRAY_FIXED = 1 << 4,
    /* `length` is the index of the entry that holds the length, or of the payload that does. */
    NVTX_ABI_ARRAY_BY_ENTRY = 3 << 4,
    NVTX_ABI_ARRAY_BY_PAYLOAD = 4 << 4,
    NVTX_ABI_ENTRY_MESSAGE = 1 << 10,
};

enum nvtx_entry_type {
    NVTX_ABI_TYPE_TEXT = 75,
    NVTX_ABI_TYPE_UTF8,
    NVTX_ABI_TYPE_REGISTERED = 80,
};

struct nvtx_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length, offset;
    const void *unused[2];
};

enum nvtx_schema_field {
    NVTX_ABI_SCHEMA_NAME = 1 << 1,
    NVTX_ABI_SCHEMA_COUNT = 1 << 5,
    NVTX_ABI_SCHEMA_PACKING = 1 << 7,
    NVTX_ABI_SCHEMA_ID = 1 << 8,
};

/* The types after this one are unions. */
enum {
    NVTX_ABI_SCHEMA_DYNAMIC = 2
};

#define NVTX_ABI_FIRST_DYNAMIC_ID (UINT64_C(1) << 32)

struct nvtx_schema {
    /* Which members are set. */
    uint64_t fields;
    const char *name;
    uint64_t type, flags;
    const struct nvtx_entry *entries;
    size_t count, size, packing;
    uint64_t id;
};

struct nvtx_segment {
    size_t id, count;
    nvtx_function *slots;
};

struct nvtx_extension {
    uint16_t version, size, module, compatibility;
    size_t count;
    struct nvtx_segment *segments;
};

/* Like InitializeInjectionNvtx2(), at a library's first use of each extension. */
int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension);
