#pragma once

#include <stdint.h>

#include "agent/arguments/table.h"

/* The string id of a function's signature, which is defined on first use; 0 if it was lost. */
uint32_t signature_id(const struct api_table *table, const struct api_function *function);
