/* Sizes of valid memory objects, in bytes. NONE64 if the runtime does not tell. */
#pragma once

#include <stdint.h>

#include "agent/opencl/api.h"

uint64_t opencl_object_size(cl_mem handle);

/* `region` is a width, a height and a depth in pixels. */
uint64_t opencl_image_region_size(cl_mem image, const size_t *region);
