#pragma once

#include <stdint.h>

#include "agent/opencl/api.h"

/* A string, or 0 for a handle that is no kernel's. */
uint32_t opencl_kernel_name(cl_kernel kernel);
