/* What the specification gained after 1.4, under names that newer headers do not clash with. */
#pragma once

#include <level_zero/ze_api.h>

#define NEWER_TYPE_COUNTER_POOL ((ze_structure_type_t)0x00020014)
#define NEWER_TYPE_INIT_DRIVERS ((ze_structure_type_t)0x00020021)
#define NEWER_TYPE_COUNTER_EVENT ((ze_structure_type_t)0x0002003A)

enum {
    NEWER_DRIVER_GPU = 1 << 0,
    NEWER_QUEUE_IN_ORDER = 1 << 1,
    NEWER_LIST_IN_ORDER = 1 << 3,
    NEWER_POOL_MAPPED_TIMESTAMP = 1 << 3,
};

/* Flags of counter-based events. A pool's descriptor takes the first two. */
enum {
    NEWER_COUNTER_IMMEDIATE = 1 << 0,
    NEWER_COUNTER_REGULAR = 1 << 1,
    NEWER_COUNTER_HOST_VISIBLE = 1 << 2,
    NEWER_COUNTER_DEVICE_TIMESTAMP = 1 << 4,
    NEWER_COUNTER_HOST_TIMESTAMP = 1 << 5,
};

/* ze_init_driver_type_desc_t and ze_event_pool_counter_based_exp_desc_t. */
struct newer_flags_desc {
    ze_structure_type_t stype;
    const void *pNext;
    uint32_t flags;
};

struct newer_counter_event_desc {
    ze_structure_type_t stype;
    const void *pNext;
    uint32_t flags;
    ze_event_scope_flags_t signal, wait;
};

struct newer_group_size {
    uint32_t x, y, z;
};

/* zeInitDrivers */
typedef ze_result_t newer_init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                                       struct newer_flags_desc *desc);

/* zeCommandListHostSynchronize */
typedef ze_result_t newer_list_synchronize(ze_command_list_handle_t list, uint64_t timeout);

/* zeCommandListImmediateAppendCommandListsExp */
typedef ze_result_t newer_append_lists(ze_command_list_handle_t immediate, uint32_t count,
                                       ze_command_list_handle_t *lists, ze_event_handle_t signal,
                                       uint32_t wait_count, ze_event_handle_t *waits);

/* zeCommandListAppendLaunchKernelWithArguments */
typedef ze_result_t newer_launch_with_arguments(ze_command_list_handle_t list,
                                                ze_kernel_handle_t kernel, ze_group_count_t groups,
                                                struct newer_group_size size, void **arguments,
                                                const void *next, ze_event_handle_t signal,
                                                uint32_t wait_count, ze_event_handle_t *waits);

/* zeEventCounterBasedCreate, and Intel's zexCounterBasedEventCreate2. */
typedef ze_result_t newer_create_counter_event(ze_context_handle_t context,
                                               ze_device_handle_t device,
                                               const struct newer_counter_event_desc *desc,
                                               ze_event_handle_t *event);

/* zeCommandListBeginGraphCaptureExt and zeCommandListEndGraphCaptureExt */
typedef ze_result_t newer_begin_capture(ze_command_list_handle_t list, const void *next);
typedef ze_result_t newer_end_capture(ze_command_list_handle_t list, const void *next,
                                      void **graph);
