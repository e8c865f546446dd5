/*
 * Physical memory that the program maps itself. It lives until its handle is released and its last
 * mapping is gone, in either order, and programs often release the handle first.
 *
 * Each function follows a call that succeeded, and emits the free if that call was the last.
 */
#pragma once

#include "agent/emit.h"

/* For the handle's creation, and for each time that it is retained again. */
void cuda_mapped_create(uint64_t handle);
void cuda_mapped_retain(uint64_t handle);
void cuda_mapped_release(struct agent_thread *thread, uint64_t handle);

void cuda_mapped_map(uint64_t address, uint64_t size, uint64_t handle);
/* The range can hold several mappings. */
void cuda_mapped_unmap(struct agent_thread *thread, uint64_t address, uint64_t size);
