/* Allocations, and what a copy or a fill is. */
#pragma once

#include "agent/level_zero/call.h"

void l0_after_alloc_device(struct l0_call *call);
void l0_after_alloc_shared(struct l0_call *call);
void l0_after_alloc_host(struct l0_call *call);
void l0_after_physical_create(struct l0_call *call);
/* For a physical allocation's end too. */
void l0_after_free(struct l0_call *call);
void l0_after_free_with_policy(struct l0_call *call);

void l0_describe_copy(const struct l0_call *call, struct wire_work *work);
void l0_describe_region_copy(const struct l0_call *call, struct wire_work *work);
void l0_describe_copy_from_context(const struct l0_call *call, struct wire_work *work);
void l0_describe_fill(const struct l0_call *call, struct wire_work *work);
/* An image's bytes are not known. */
void l0_describe_image_copy(const struct l0_call *call, struct wire_work *work);
void l0_describe_image_read(const struct l0_call *call, struct wire_work *work);
void l0_describe_image_write(const struct l0_call *call, struct wire_work *work);
