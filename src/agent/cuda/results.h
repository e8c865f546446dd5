#pragma once

#include <stdint.h>

#include "agent/cuda/library.h"

/* The name of a result of the driver or the runtime, as a string's id. */
uint32_t cuda_result_name(CUpti_CallbackDomain domain, uint32_t result);
