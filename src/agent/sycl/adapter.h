/* The SYCL runtime's calls to its adapter. All but the last function are XPTI callbacks. */
#pragma once

#include "base/xpti.h"

/* For ur.call. */
void sycl_adapter_hear_ur(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                          uint64_t instance, const void *data);

/* Also for ur.call: passes each call on to the subscribers of sycl.pi. */
void sycl_adapter_republish(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                            uint64_t instance, const void *data);

/* For sycl.pi, which has names alone, and for sycl.pi.debug, which repeats it with results. */
void sycl_adapter_hear_pi(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                          uint64_t instance, const void *data);
void sycl_adapter_hear_pi_debug(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                                uint64_t instance, const void *data);

/* From now on, sycl.pi.debug stands for both. */
void sycl_adapter_expect_pi_results(void);
