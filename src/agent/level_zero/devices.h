/* Devices and sub-devices. Each is described when it is first used, and is never freed. */
#pragma once

#include "agent/level_zero/call.h"
#include "agent/level_zero/tick_clock.h"

struct l0_device {
    ze_device_handle_t handle;
    bool is_described;
    /* A sub-device has its parent's ordinal. */
    uint32_t id, ordinal;
    /* A bit for each queue group that can run kernels. */
    uint64_t compute_groups;
    struct tick_clock clock;
    uint64_t next_sample;
};

/* NULL for no handle, and when memory ran out. */
struct l0_device *l0_device_of(ze_device_handle_t handle);
uint32_t l0_device_id(ze_device_handle_t handle);

/* The device's clock, matched to the host's not long before `now`. */
const struct tick_clock *l0_device_clock(struct l0_device *device, uint64_t now);

void l0_after_device_get(struct l0_call *call);
void l0_after_sub_device_get(struct l0_call *call);
