#include "agent/level_zero/devices.h"

#include <string.h>

#include "agent/define.h"
#include "agent/level_zero/objects.h"
#include "base/clock.h"

/* Clocks drift by a few microseconds in this time. Reading one is a system call. */
#define SAMPLE_EVERY_NS (50 * NS_PER_MS)

enum {
    MAX_MEMORIES = 16,
    MAX_QUEUE_GROUPS = 64,
};

static struct map devices;

static struct l0_device *find_or_add(ze_device_handle_t handle)
{
    struct l0_device *device = l0_object_find(&devices, handle);
    if (!device && handle && (device = l0_object_add(&devices, handle, sizeof(*device))))
        *device = (struct l0_device){.handle = handle, .ordinal = NONE32};
    return device;
}

static uint64_t memory_bytes_of(ze_device_handle_t handle)
{
    ze_device_memory_properties_t memories[MAX_MEMORIES] = {0};
    uint32_t count = MAX_MEMORIES;
    for (size_t i = 0; i < count; i++)
        memories[i].stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES;
    if (ze.zeDeviceGetMemoryProperties(handle, &count, memories) != ZE_RESULT_SUCCESS || !count)
        return NONE64;
    uint64_t bytes = 0;
    for (size_t i = 0; i < MIN_OF(count, MAX_MEMORIES); i++)
        bytes += memories[i].totalSize;
    return bytes;
}

static uint64_t compute_groups_of(ze_device_handle_t handle)
{
    ze_command_queue_group_properties_t groups[MAX_QUEUE_GROUPS] = {0};
    uint32_t count = MAX_QUEUE_GROUPS;
    for (size_t i = 0; i < count; i++)
        groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    if (ze.zeDeviceGetCommandQueueGroupProperties(handle, &count, groups) != ZE_RESULT_SUCCESS)
        return 0;
    uint64_t bits = 0;
    for (size_t i = 0; i < MIN_OF(count, MAX_QUEUE_GROUPS); i++) {
        if (groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            bits |= UINT64_C(1) << i;
    }
    return bits;
}

static void read_properties(struct l0_device *device, struct wire_device *record)
{
    /* With this type the timer's resolution is in ticks a second, not in whole nanoseconds. */
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    if (ze.zeDeviceGetProperties(device->handle, &properties) != ZE_RESULT_SUCCESS)
        return;
    tick_clock_init(&device->clock, properties.timerResolution, properties.kernelTimestampValidBits,
                    properties.timestampValidBits);
    record->name = define_text(properties.name, strnlen(properties.name, sizeof(properties.name)));
    memcpy(record->uuid, properties.uuid.id, sizeof(record->uuid));
    /* A sub-slice, or Xe-core, is what runs a group. */
    record->limits.units = (uint64_t)properties.numSlices * properties.numSubslicesPerSlice;
    if (properties.coreClockRate)
        record->limits.clock_hz = properties.coreClockRate * UINT64_C(1000000);
}

static void describe(struct l0_device *device)
{
    struct wire_device record = {
        .source = SOURCE_LEVEL_ZERO,
        .ordinal = device->ordinal,
        .limits = unknown_device_limits,
    };
    read_properties(device, &record);
    record.limits.memory_bytes = memory_bytes_of(device->handle);
    ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    if (ze.zeDeviceGetComputeProperties(device->handle, &compute) == ZE_RESULT_SUCCESS)
        record.limits.threads_per_block = compute.maxTotalGroupSize;
    device->compute_groups = compute_groups_of(device->handle);
    device->id = define_device(&record);
    device->is_described = true;
}

struct l0_device *l0_device_of(ze_device_handle_t handle)
{
    struct l0_device *device = find_or_add(handle);
    if (device && !device->is_described)
        describe(device);
    return device;
}

uint32_t l0_device_id(ze_device_handle_t handle)
{
    /* A call that failed may have been given any handle, which only the driver may try. */
    return l0_object_find(&devices, handle) ? l0_device_of(handle)->id : 0;
}

/* The driver's host time is on CLOCK_MONOTONIC_RAW, though old ones give ticks of their own. */
static void sample_clock(struct l0_device *device)
{
    uint64_t host, ticks, before = clock_now();
    if (ze.zeDeviceGetGlobalTimestamps(device->handle, &host, &ticks) != ZE_RESULT_SUCCESS)
        return;
    uint64_t after = clock_now();
    host -= (uint64_t)clock_offset_of(CLOCK_MONOTONIC_RAW);
    bool is_believable = host + NS_PER_US >= before && host <= after + NS_PER_US;
    device->clock.sample_time = is_believable ? host : before + (after - before) / 2;
    device->clock.sample_ticks = ticks;
    device->next_sample = after + SAMPLE_EVERY_NS;
}

const struct tick_clock *l0_device_clock(struct l0_device *device, uint64_t now)
{
    if (now >= device->next_sample)
        sample_clock(device);
    return &device->clock;
}

/* Devices are numbered as the program first gets them, through all its drivers. */
static void number_devices(const struct l0_call *call, const struct l0_device *parent)
{
    static uint32_t numbered;
    ze_device_handle_t *handles = L0_ARGUMENT(call, 2, ze_device_handle_t *);
    if (!l0_call_succeeded(call) || !handles)
        return;
    for (uint32_t i = 0; i < *L0_ARGUMENT(call, 1, uint32_t *); i++) {
        struct l0_device *device = find_or_add(handles[i]);
        if (device && device->ordinal == NONE32)
            device->ordinal = parent ? parent->ordinal : numbered++;
    }
}

void l0_after_device_get(struct l0_call *call)
{
    number_devices(call, NULL);
}

void l0_after_sub_device_get(struct l0_call *call)
{
    number_devices(call, l0_object_find(&devices, L0_ARGUMENT(call, 0, ze_device_handle_t)));
}
