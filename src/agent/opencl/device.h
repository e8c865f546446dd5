/* Devices, defined on first use. Call these from inside the agent. */
#pragma once

#include <stdint.h>

#include "agent/opencl/api.h"
#include "agent/opencl/device_clock.h"

/* Never freed. */
struct opencl_device {
    cl_device_id handle;
    uint32_t id;
    /* Owned by whoever is collecting (pending.c). */
    struct device_clock clock;
    struct opencl_device *older;
};

/* A sub-device counts as the device that it is part of. NULL when memory ran out. */
struct opencl_device *opencl_device_of(cl_device_id handle);

/* The id of `device`, or if that is NULL, of the context's only device. Else 0. */
uint32_t opencl_device_id(cl_context context, cl_device_id device);
