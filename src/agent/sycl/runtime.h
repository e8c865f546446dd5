/* The SYCL runtime's tasks and waits, as calls. */
#pragma once

#include "agent/thread.h"
#include "base/xpti.h"

/* The callback for the stream `sycl`. */
void sycl_runtime_hear(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                       uint64_t instance, const void *data);

/* Where the task was submitted that directly holds the thread's next call, or 0. */
uint32_t sycl_runtime_task_stack(const struct agent_thread *thread);

/* The task's enqueue has failed, so the runtime will throw and never end the task itself. */
void sycl_runtime_fail_task(struct agent_thread *thread, uint32_t result);
