/*
 * What the source needs from specifications newer than the oldest headers that it builds with, 1.5
 * in level-zero 1.8. The prefix keeps these from clashing with newer headers. tools/api_tables
 * reads this file too: it drops the prefix, and takes what the headers lack.
 */
#pragma once

#include <level_zero/ze_api.h>

enum {
    NEWER_ZE_RESULT_EXP_ERROR_OPERANDS_INCOMPATIBLE = 0x7ff00004,
    NEWER_ZE_RESULT_EXP_RTAS_BUILD_RETRY = 0x7ff00005,
    NEWER_ZE_RESULT_EXP_RTAS_BUILD_DEFERRED = 0x7ff00006,
    NEWER_ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE = 0x7800001c,
    NEWER_ZE_RESULT_EXT_RTAS_BUILD_RETRY = 0x7800001d,
    NEWER_ZE_RESULT_EXT_RTAS_BUILD_DEFERRED = 0x7800001e,
    NEWER_ZE_RESULT_ERROR_ADDRESS_NOT_FOUND = 0x78000021,
    NEWER_ZE_RESULT_QUERY_TRUE = 0x78000022,
    NEWER_ZE_RESULT_QUERY_FALSE = 0x78000023,

    NEWER_ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC = 0x20014,
    NEWER_ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC = 0x20016,
    NEWER_ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC = 0x20021,
    NEWER_ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC = 0x2003a,

    NEWER_ZE_COMMAND_QUEUE_FLAG_IN_ORDER = 1 << 1,
    NEWER_ZE_COMMAND_LIST_FLAG_IN_ORDER = 1 << 3,
    NEWER_ZE_COMMAND_LIST_FLAG_EXP_CLONEABLE = 1 << 4,
    NEWER_ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP = 1 << 3,
    NEWER_ZE_INIT_DRIVER_TYPE_FLAG_GPU = 1 << 0,
    NEWER_ZE_INIT_DRIVER_TYPE_FLAG_NPU = 1 << 1,
    NEWER_ZE_EVENT_COUNTER_BASED_FLAG_IMMEDIATE = 1 << 0,
    NEWER_ZE_EVENT_COUNTER_BASED_FLAG_NON_IMMEDIATE = 1 << 1,
    NEWER_ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE = 1 << 2,
    NEWER_ZE_EVENT_COUNTER_BASED_FLAG_IPC = 1 << 3,
    NEWER_ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP = 1 << 4,
    NEWER_ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP = 1 << 5,
};

typedef uint32_t newer_ze_init_driver_type_flags_t;
typedef uint32_t newer_ze_event_counter_based_flags_t;

typedef struct {
    ze_structure_type_t stype;
    const void *pNext;
    newer_ze_init_driver_type_flags_t flags;
} newer_ze_init_driver_type_desc_t;

typedef struct {
    ze_structure_type_t stype;
    const void *pNext;
    newer_ze_event_counter_based_flags_t flags;
    ze_event_scope_flags_t signal, wait;
} newer_ze_event_counter_based_desc_t;

typedef struct {
    uint32_t groupSizeX, groupSizeY, groupSizeZ;
} newer_ze_group_size_t;

/* These are never defined: they give the table its parameters. */
#define NEWER_EVENTS                                                                               \
    ze_event_handle_t hSignalEvent, uint32_t numWaitEvents, const ze_event_handle_t *phWaitEvents

ze_result_t newer_zeInitDrivers(uint32_t *pCount, ze_driver_handle_t *phDrivers,
                                const newer_ze_init_driver_type_desc_t *desc);
ze_result_t newer_zeDeviceSynchronize(ze_device_handle_t hDevice);
ze_result_t newer_zeCommandListHostSynchronize(ze_command_list_handle_t hCommandList,
                                               uint64_t timeout);
ze_result_t newer_zeEventCounterBasedCreate(ze_context_handle_t hContext,
                                            ze_device_handle_t hDevice,
                                            const newer_ze_event_counter_based_desc_t *desc,
                                            ze_event_handle_t *phEvent);
ze_result_t newer_zeCommandListAppendLaunchKernelWithArguments(
    ze_command_list_handle_t hCommandList, ze_kernel_handle_t hKernel, ze_group_count_t groupCounts,
    newer_ze_group_size_t groupSizes, const void *pArguments, const void *pNext, NEWER_EVENTS);
ze_result_t newer_zeCommandListImmediateAppendCommandListsExp(
    ze_command_list_handle_t hCommandListImmediate, uint32_t numCommandLists,
    const ze_command_list_handle_t *phCommandLists, NEWER_EVENTS);
