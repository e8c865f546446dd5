/* Collectives, from the ranges that NCCL pushes around each of its functions. */
#pragma once

#include <stdint.h>

#include "agent/nvtx/abi.h"

/* Once: makes the counts usable in a forked child. */
void nccl_start(void);

void nccl_note_domain(uint32_t domain, const char *name);

/* For each push, and for each pop with payloads, whose `name` is NULL. From outside the agent. */
void nccl_note_range(uint32_t domain, const char *name, struct nvtx_payloads payloads);
