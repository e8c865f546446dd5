/* Kernels' names and group sizes, and what a launch is. */
#pragma once

#include "agent/level_zero/call.h"

/* A string id, or 0 for a handle that is no kernel. */
uint32_t l0_kernel_name(ze_kernel_handle_t handle);

void l0_after_kernel_create(struct l0_call *call);
void l0_after_set_group_size(struct l0_call *call);
void l0_before_kernel_destroy(struct l0_call *call);

void l0_describe_launch(const struct l0_call *call, struct wire_work *work);
void l0_describe_launch_with_sizes(const struct l0_call *call, struct wire_work *work);
/* Its group counts are in the device's memory. */
void l0_describe_indirect_launch(const struct l0_call *call, struct wire_work *work);
/* Several kernels, or a graph, behind one event. */
void l0_describe_batch(const struct l0_call *call, struct wire_work *work);
