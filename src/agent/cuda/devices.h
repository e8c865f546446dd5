/* The wire ids of devices and streams. These take a lock, so callers keep what they get. */
#pragma once

#include <stdint.h>

/* Asks the driver about a new device, which is safe only in a callback of an API call. */
uint32_t cuda_device_describe(uint32_t ordinal);

/* Takes CUPTI's ids. It never calls the driver: a device that is new here has no limits. */
uint32_t cuda_queue(uint32_t ordinal, uint32_t context, uint32_t stream);
