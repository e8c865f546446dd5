/* The driver, its devices and contexts. */
#include <stdio.h>
#include <string.h>

#include "double.h"

enum {
    MOST_DEVICES = 8,
    INTEL = 0x8086
};

static ze_driver_handle_t the_driver;
static ze_device_handle_t devices[MOST_DEVICES];

static const ze_driver_extension_properties_t extensions[] = {
    {"ZE_experimental_global_offset", ZE_MAKE_VERSION(1, 0)},
    {"ZE_experimental_event_pool_counter_based", ZE_MAKE_VERSION(1, 0)},
    {"ZE_experimental_immediate_command_list_append", ZE_MAKE_VERSION(1, 0)},
};

/* The API's way with arrays: a count of 0 asks how many there are. Returns how many to write. */
static uint32_t settle_count(uint32_t *count, const void *array, uint32_t available)
{
    bool is_asking = !*count || !array;
    *count = is_asking ? available : MIN_OF(*count, available);
    return is_asking ? 0 : *count;
}

static ze_result_t initialize(void)
{
    if (!settings.device_count)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    if (the_driver)
        return ZE_RESULT_SUCCESS;
    struct driver *driver = object_create(KIND_driver, sizeof *driver, NULL);
    the_driver = driver->object.handle;
    for (uint32_t i = 0; i < MOST_DEVICES; i++) {
        struct device *device = object_create(KIND_device, sizeof *device, NULL);
        device->index = i;
        devices[i] = device->object.handle;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeInit(ze_init_flags_t flags)
{
    ENTER();
    return flags == ZE_INIT_FLAG_VPU_ONLY ? ZE_RESULT_ERROR_UNINITIALIZED : initialize();
}

ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                         struct newer_flags_desc *desc)
{
    ENTER_AS("zeInitDrivers");
    TRY(initialize());
    if (settle_count(count, drivers, desc->flags & NEWER_DRIVER_GPU ? 1 : 0))
        *drivers = the_driver;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGet(uint32_t *pCount, ze_driver_handle_t *phDrivers)
{
    ENTER();
    if (!the_driver)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    if (settle_count(pCount, phDrivers, 1))
        *phDrivers = the_driver;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t hDriver, ze_api_version_t *version)
{
    ENTER();
    FIND(driver, driver, hDriver);
    *version = ZE_MAKE_VERSION(1, 15);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t hDriver,
                                  ze_driver_properties_t *pDriverProperties)
{
    ENTER();
    FIND(driver, driver, hDriver);
    /* 1.6.32000 in Intel's packing: the adapters turn features on by it. */
    ANSWER(ze_driver_properties_t, pDriverProperties, .driverVersion = 0x01060000 + 32000);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t hDriver, uint32_t *pCount,
                                           ze_driver_extension_properties_t *pExtensionProperties)
{
    ENTER();
    FIND(driver, driver, hDriver);
    uint32_t count = settle_count(pCount, pExtensionProperties, ARRAY_LENGTH(extensions));
    for (uint32_t i = 0; i < count; i++)
        pExtensionProperties[i] = extensions[i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t hDriver, const char *name,
                                                void **ppFunctionAddress)
{
    ENTER();
    FIND(driver, driver, hDriver);
    if (strcmp(name, "zexCounterBasedEventCreate2") != 0)
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    *ppFunctionAddress = (void *)create_intel_counter_event;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t hDriver, uint32_t *pCount, ze_device_handle_t *phDevices)
{
    ENTER();
    FIND(driver, driver, hDriver);
    uint32_t count = settle_count(pCount, phDevices, MIN_OF(settings.device_count, MOST_DEVICES));
    for (uint32_t i = 0; i < count; i++)
        phDevices[i] = devices[i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t hDevice, uint32_t *pCount,
                                  ze_device_handle_t *phSubdevices)
{
    ENTER();
    FIND(device, device, hDevice);
    settle_count(pCount, phSubdevices, 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t hDevice,
                                  ze_device_properties_t *pDeviceProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    bool wants_rate = pDeviceProperties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    ANSWER(ze_device_properties_t, pDeviceProperties, .type = ZE_DEVICE_TYPE_GPU, .vendorId = INTEL,
           .coreClockRate = 1000, .maxMemAllocSize = DEVICE_MEMORY_BYTES, .maxHardwareContexts = 64,
           .numThreadsPerEU = 8, .physicalEUSimdWidth = 16, .numEUsPerSubslice = 8,
           .numSubslicesPerSlice = 4, .numSlices = 2,
           .timerResolution = wants_rate ? settings.ticks_per_s : NS_PER_S / settings.ticks_per_s,
           .timestampValidBits = settings.global_bits,
           .kernelTimestampValidBits = settings.kernel_bits,
           .uuid.id = {0xd0, 0x0b, 0x1e, [15] = device->index});
    snprintf(pDeviceProperties->name, sizeof pDeviceProperties->name, "Level Zero double %u",
             device->index);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t hDevice,
                                         ze_device_compute_properties_t *pComputeProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    ANSWER(ze_device_compute_properties_t, pComputeProperties, .maxTotalGroupSize = LARGEST_GROUP,
           .maxGroupSizeX = LARGEST_GROUP, .maxGroupSizeY = LARGEST_GROUP,
           .maxGroupSizeZ = LARGEST_GROUP, .maxGroupCountX = UINT32_MAX,
           .maxGroupCountY = UINT32_MAX, .maxGroupCountZ = UINT32_MAX,
           .maxSharedLocalMemory = 65536, .numSubGroupSizes = 2, .subGroupSizes = {16, 32});
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t hDevice,
                                        ze_device_module_properties_t *pModuleProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    ANSWER(ze_device_module_properties_t, pModuleProperties,
           .spirvVersionSupported = ZE_MAKE_VERSION(1, 2), .maxArgumentsSize = 2048);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(
    ze_device_handle_t hDevice, uint32_t *pCount,
    ze_command_queue_group_properties_t *pCommandQueueGroupProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    const uint32_t computes = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
                              ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS;
    uint32_t count = settle_count(pCount, pCommandQueueGroupProperties, GROUP_COUNT);
    for (uint32_t i = 0; i < count; i++) {
        ANSWER(ze_command_queue_group_properties_t, &pCommandQueueGroupProperties[i],
               .flags =
                   ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | (i == GROUP_COMPUTE ? computes : 0),
               .maxMemoryFillPatternSize = 128, .numQueues = 1);
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t hDevice, uint32_t *pCount,
                                        ze_device_memory_properties_t *pMemProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    if (settle_count(pCount, pMemProperties, 1))
        ANSWER(ze_device_memory_properties_t, pMemProperties, .maxClockRate = 1000,
               .maxBusWidth = 64, .totalSize = DEVICE_MEMORY_BYTES, .name = "HBM");
    return ZE_RESULT_SUCCESS;
}

ze_result_t
zeDeviceGetMemoryAccessProperties(ze_device_handle_t hDevice,
                                  ze_device_memory_access_properties_t *pMemAccessProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    const uint32_t access = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    ANSWER(ze_device_memory_access_properties_t, pMemAccessProperties,
           .hostAllocCapabilities = access, .deviceAllocCapabilities = access,
           .sharedSingleDeviceAllocCapabilities = access);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCacheProperties(ze_device_handle_t hDevice, uint32_t *pCount,
                                       ze_device_cache_properties_t *pCacheProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    if (settle_count(pCount, pCacheProperties, 1))
        ANSWER(ze_device_cache_properties_t, pCacheProperties, .cacheSize = 1 << 20);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetImageProperties(ze_device_handle_t hDevice,
                                       ze_device_image_properties_t *pImageProperties)
{
    ENTER();
    FIND(device, device, hDevice);
    ANSWER(ze_device_image_properties_t, pImageProperties, .maxSamplers = 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetGlobalTimestamps(ze_device_handle_t hDevice, uint64_t *hostTimestamp,
                                        uint64_t *deviceTimestamp)
{
    ENTER();
    FIND(device, device, hDevice);
    *hostTimestamp = device_clock_now();
    *deviceTimestamp = device_clock_global_ticks(device, *hostTimestamp);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t hDriver, const ze_context_desc_t *desc,
                            ze_context_handle_t *phContext)
{
    ENTER();
    FIND(driver, driver, hDriver);
    REQUIRE(desc, "a descriptor is missing");
    struct context *context = object_create(KIND_context, sizeof *context, NULL);
    *phContext = context->object.handle;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t hContext)
{
    ENTER();
    FIND(context, context, hContext);
    if (has_refused_a_release)
        return ZE_RESULT_SUCCESS;
    TRY(memory_check_none_left(&context->object));
    return object_destroy(&context->object);
}

ze_result_t zeContextGetStatus(ze_context_handle_t hContext)
{
    ENTER();
    FIND(context, context, hContext);
    return ZE_RESULT_SUCCESS;
}
