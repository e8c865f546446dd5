/* NVTX's extended payloads: structures whose layout the program has registered as a schema. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/nvtx/abi.h"
#include "agent/nvtx/names.h"

/* The entries that NCCL's schemas can have. */
enum payload_field {
    PAYLOAD_COMMUNICATOR,
    PAYLOAD_RANKS,
    PAYLOAD_RANK,
    PAYLOAD_BYTES,
    PAYLOAD_PEER,
    PAYLOAD_FIELD_COUNT,
};

/* Once, before the first schema is registered: makes the table usable in a forked child. */
void payloads_start(void);

/* Returns the schema's id, or 0 if it was not kept. Call it from inside the agent. */
uint64_t payloads_register(uint32_t domain, const struct nvtx_schema *schema);

/* The entry that is flagged as the message, or else the schema's name, or else NULL. */
const char *payloads_message(uint32_t domain, struct nvtx_payloads payloads,
                             struct nvtx_text *text);

/* A field that none of the payloads has is NONE64. */
void payloads_read(uint32_t domain, struct nvtx_payloads payloads,
                   uint64_t fields[PAYLOAD_FIELD_COUNT]);
