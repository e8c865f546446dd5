#include "agent/opencl/device.h"

#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/opencl/route.h"

enum {
    MAX_DEVICES = 256
};

/* Readers walk the list freely. The lock keeps two threads from defining one device. */
static struct opencl_device *_Atomic newest;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool query(cl_device_id device, cl_device_info name, void *value, size_t size)
{
    return opencl_next(device)->clGetDeviceInfo(device, name, size, value, NULL) == CL_SUCCESS;
}

static uint64_t query_32(cl_device_id device, cl_device_info name)
{
    cl_uint value;
    return query(device, name, &value, sizeof(value)) ? value : NONE64;
}

static uint64_t query_64(cl_device_id device, cl_device_info name)
{
    cl_ulong value;
    return query(device, name, &value, sizeof(value)) ? value : NONE64;
}

static struct device_limits limits_of(cl_device_id device)
{
    struct device_limits limits = unknown_device_limits;
    limits.memory_bytes = query_64(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    limits.cache_bytes = query_64(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    limits.units = query_32(device, CL_DEVICE_MAX_COMPUTE_UNITS);
    limits.threads_per_block = query_64(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    limits.compute_major = query_32(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    limits.compute_minor = query_32(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    limits.warp_size = query_32(device, CL_DEVICE_WARP_SIZE_NV);
    uint64_t megahertz = query_32(device, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    if (megahertz && megahertz != NONE64)
        limits.clock_hz = megahertz * 1000000;
    return limits;
}

/* Its place among its platform's devices. */
static uint32_t ordinal_of(cl_device_id device)
{
    cl_platform_id platform;
    cl_device_id all[MAX_DEVICES];
    cl_uint count;
    if (!query(device, CL_DEVICE_PLATFORM, &platform, sizeof(cl_platform_id)) ||
        opencl_next(device)->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, all, &count))
        return NONE32;
    for (cl_uint i = 0; i < MIN_OF(count, MAX_DEVICES); i++) {
        if (all[i] == device)
            return i;
    }
    return NONE32;
}

static struct wire_device describe(cl_device_id device)
{
    struct wire_device record = {
        .source = SOURCE_OPENCL,
        .ordinal = ordinal_of(device),
        .limits = limits_of(device),
    };
    char text[1024];
    if (query(device, CL_DEVICE_NAME, text, sizeof(text)))
        record.name = define_string(text);
    if (query(device, CL_DRIVER_VERSION, text, sizeof(text)))
        define_property(PROPERTY_DRIVER, text);
    query(device, CL_DEVICE_UUID_KHR, record.uuid, sizeof(record.uuid));
    return record;
}

static struct opencl_device *find(cl_device_id handle)
{
    struct opencl_device *device = newest;
    while (device && device->handle != handle)
        device = device->older;
    return device;
}

static struct opencl_device *add(cl_device_id handle, struct wire_device *record)
{
    struct opencl_device *device = calloc(1, sizeof(*device));
    if (!device) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    device->handle = handle;
    device->id = define_device(record);
    device->older = newest;
    newest = device;
    return device;
}

struct opencl_device *opencl_device_of(cl_device_id handle)
{
    struct opencl_device *device = find(handle);
    if (device)
        return device;
    cl_device_id parent;
    if (query(handle, CL_DEVICE_PARENT_DEVICE, &parent, sizeof(cl_device_id)) && parent)
        return opencl_device_of(parent);

    struct wire_device record = describe(handle);
    pthread_mutex_lock(&lock);
    device = find(handle);
    if (!device)
        device = add(handle, &record);
    pthread_mutex_unlock(&lock);
    return device;
}

uint32_t opencl_device_id(cl_context context, cl_device_id device)
{
    if (!device) {
        const cl_icd_dispatch *next = opencl_next(context);
        size_t size;
        if (next->clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size) ||
            size != sizeof(cl_device_id) ||
            next->clGetContextInfo(context, CL_CONTEXT_DEVICES, size, &device, NULL))
            return 0;
    }
    const struct opencl_device *known = opencl_device_of(device);
    return known ? known->id : 0;
}
