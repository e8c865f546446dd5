/* Looks behind pointers that the driver has not yet checked, or never does. None can fault. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It is free for the thread's own stack, and costs a system call a page elsewhere. */
bool l0_is_readable(const void *pointer, size_t size);

/* Whether a structure of this type is among the extensions behind a descriptor's pNext. */
bool l0_chain_has(const void *next, uint32_t type);
