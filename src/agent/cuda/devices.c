#include "agent/cuda/devices.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/cuda/kinds.h"
#include "agent/cuda/library.h"
#include "agent/define.h"
#include "base/map.h"

/* Guards the maps, and comes before the lock of the definitions. A forked child never gets here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By ordinal. */
static struct map devices;
/* By context and stream: a stream's id is unique only within its context. */
static struct map queues;

static void remember(struct map *map, uint64_t key, uint32_t id)
{
    if (id && !map_try_put(map, key, id))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
}

static uint64_t product(uint64_t value, uint64_t factor)
{
    return value == NONE64 || factor == NONE64 ? NONE64 : value * factor;
}

static uint64_t quotient(uint64_t value, uint64_t divisor)
{
    return value == NONE64 || divisor == NONE64 || !divisor ? NONE64 : value / divisor;
}

static uint64_t attribute(CUdevice device, CUdevice_attribute which)
{
    __typeof__(&cuDeviceGetAttribute) get = CUDA_DRIVER_FUNCTION(cuDeviceGetAttribute);
    int value;
    return get && get(&value, which, device) == CUDA_SUCCESS ? (uint64_t)value : NONE64;
}

static struct device_limits query_limits(CUdevice device)
{
#define ATTRIBUTE(name) attribute(device, CU_DEVICE_ATTRIBUTE_##name)
    /* Clocks are in kHz, the bus's width is in bits, and memory moves data twice a cycle. */
    uint64_t bytes_per_cycle = quotient(ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH), 8 / 2);
    uint64_t warp_size = ATTRIBUTE(WARP_SIZE);
    struct device_limits limits = {
        .memory_bytes = NONE64,
        .memory_bytes_per_second =
            product(product(ATTRIBUTE(MEMORY_CLOCK_RATE), 1000), bytes_per_cycle),
        .cache_bytes = ATTRIBUTE(L2_CACHE_SIZE),
        .clock_hz = product(ATTRIBUTE(CLOCK_RATE), 1000),
        .compute_major = ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR),
        .compute_minor = ATTRIBUTE(COMPUTE_CAPABILITY_MINOR),
        .units = ATTRIBUTE(MULTIPROCESSOR_COUNT),
        .warp_size = warp_size,
        .warps_per_unit = quotient(ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR), warp_size),
        .blocks_per_unit = ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR),
        .registers_per_unit = ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR),
        .shared_bytes_per_unit = ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .threads_per_block = ATTRIBUTE(MAX_THREADS_PER_BLOCK),
    };
#undef ATTRIBUTE
    __typeof__(&cuDeviceTotalMem_v2) get_memory = CUDA_DRIVER_FUNCTION(cuDeviceTotalMem_v2);
    size_t bytes;
    if (get_memory && get_memory(&bytes, device) == CUDA_SUCCESS)
        limits.memory_bytes = bytes;
    return limits;
}

static void query_device(struct wire_device *record)
{
    __typeof__(&cuDeviceGet) get = CUDA_DRIVER_FUNCTION(cuDeviceGet);
    CUdevice device;
    if (!get || get(&device, (int)record->ordinal) != CUDA_SUCCESS)
        return;
    record->limits = query_limits(device);

    __typeof__(&cuDeviceGetName) get_name = CUDA_DRIVER_FUNCTION(cuDeviceGetName);
    char name[256] = "";
    if (get_name && get_name(name, sizeof(name) - 1, device) == CUDA_SUCCESS)
        record->name = define_string(name);

    /* The second version tells MIG instances apart. */
    __typeof__(&cuDeviceGetUuid_v2) get_uuid = CUDA_DRIVER_FUNCTION(cuDeviceGetUuid_v2);
    CUuuid uuid;
    if (get_uuid && get_uuid(&uuid, device) == CUDA_SUCCESS)
        memcpy(record->uuid, uuid.bytes, sizeof(record->uuid));
}

/* The driver can have more than /proc shows, and a device's memory needs no context on it. */
static bool has_other_devices(void)
{
    __typeof__(&cuDeviceGetCount) get_count = CUDA_DRIVER_FUNCTION(cuDeviceGetCount);
    int count;
    return !get_count || get_count(&count) != CUDA_SUCCESS || count > 1;
}

static struct wire_device bare_device(uint32_t ordinal)
{
    return (struct wire_device){
        .source = SOURCE_CUDA, .ordinal = ordinal, .limits = unknown_device_limits};
}

/* Needs the lock. */
static uint32_t device_id(struct wire_device *record)
{
    uint32_t id = (uint32_t)map_get(&devices, record->ordinal);
    if (id)
        return id;
    if (!record->name) {
        char name[32];
        snprintf(name, sizeof(name), "CUDA device %u", record->ordinal);
        record->name = define_string(name);
    }
    id = define_device(record);
    remember(&devices, record->ordinal, id);
    return id;
}

uint32_t cuda_device_describe(uint32_t ordinal)
{
    pthread_mutex_lock(&lock);
    uint32_t id = (uint32_t)map_get(&devices, ordinal);
    pthread_mutex_unlock(&lock);
    if (id)
        return id;

    struct wire_device record = bare_device(ordinal);
    query_device(&record);
    if (has_other_devices())
        cuda_kinds_expect_peers();
    pthread_mutex_lock(&lock);
    id = device_id(&record);
    pthread_mutex_unlock(&lock);
    return id;
}

uint32_t cuda_queue(uint32_t ordinal, uint32_t context, uint32_t stream)
{
    uint64_t key = (uint64_t)context << 32 | stream;
    pthread_mutex_lock(&lock);
    uint32_t id = (uint32_t)map_get(&queues, key);
    if (!id) {
        struct wire_device device = bare_device(ordinal);
        id = define_queue(device_id(&device), stream, context);
        remember(&queues, key, id);
    }
    pthread_mutex_unlock(&lock);
    return id;
}
