#include <dlfcn.h>
#include <stdio.h>

#include "base/vocabulary.h"
#include "cli/probe.h"

/* From cuda.h. Every function returns 0 for success. */
enum {
    ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    ATTRIBUTE_COMPUTE_MAJOR = 75,
    ATTRIBUTE_COMPUTE_MINOR = 76,
};

static void check_driver(void *driver, const char *call, int result)
{
    if (!result)
        return;
    int (*name_of)(int, const char **) = dlsym(driver, "cuGetErrorName");
    const char *name = NULL;
    if (name_of && name_of(result, &name) == 0 && name)
        probe_fail("%s failed with %s", call, name);
    probe_fail("%s failed with error %d", call, result);
}

static void start_driver(void *driver)
{
    int (*init)(unsigned) = probe_symbol(driver, "cuInit");
    check_driver(driver, "cuInit", init(0));
}

static void describe_uuid(void *driver, int handle, struct probed_device *device)
{
    /* The second version tells MIG instances apart. */
    int (*get_uuid)(unsigned char *, int) = dlsym(driver, "cuDeviceGetUuid_v2");
    if (!get_uuid)
        get_uuid = dlsym(driver, "cuDeviceGetUuid");
    unsigned char uuid[UUID_BYTES];
    if (get_uuid && get_uuid(uuid, handle) == 0)
        uuid_format(uuid, device->uuid);
}

static void describe_device(void *driver, int ordinal, struct probed_device *device)
{
    int (*get_device)(int *, int) = probe_symbol(driver, "cuDeviceGet");
    int (*get_name)(char *, int, int) = probe_symbol(driver, "cuDeviceGetName");
    int (*get_memory)(size_t *, int) = probe_symbol(driver, "cuDeviceTotalMem_v2");
    int (*get_attribute)(int *, int, int) = probe_symbol(driver, "cuDeviceGetAttribute");

    int handle, units, major, minor;
    size_t memory;
    check_driver(driver, "cuDeviceGet", get_device(&handle, ordinal));
    check_driver(driver, "cuDeviceGetName", get_name(device->name, PROBE_TEXT - 1, handle));
    device->memory_bytes = get_memory(&memory, handle) == 0 ? memory : NONE64;
    device->units = get_attribute(&units, ATTRIBUTE_MULTIPROCESSOR_COUNT, handle) == 0
                        ? (uint32_t)units
                        : NONE32;
    if (get_attribute(&major, ATTRIBUTE_COMPUTE_MAJOR, handle) == 0 &&
        get_attribute(&minor, ATTRIBUTE_COMPUTE_MINOR, handle) == 0)
        snprintf(device->compute_capability, sizeof(device->compute_capability), "%d.%d", major,
                 minor);
    describe_uuid(driver, handle, device);
}

static void ask_for_devices(void *answer, const char *library)
{
    struct probed_devices *result = answer;
    void *driver = probe_load(library);
    int (*get_version)(int *) = probe_symbol(driver, "cuDriverGetVersion");
    get_version(&result->driver_version);
    start_driver(driver);

    int (*get_count)(int *) = probe_symbol(driver, "cuDeviceGetCount");
    int count;
    check_driver(driver, "cuDeviceGetCount", get_count(&count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        if (ordinal == PROBE_DEVICE_LIMIT)
            probe_fail("only the first %d of %d devices are listed", ordinal, count);
        describe_device(driver, ordinal, &result->devices[ordinal]);
        result->count++;
    }
}

void probe_cuda_devices(struct probed_devices *result)
{
    probe_run(ask_for_devices, "libcuda.so.1", result, sizeof(*result));
}

static void ignore_callback(void *context, int domain, unsigned id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static void only_load_cupti(void *answer, const char *path)
{
    (void)answer;
    probe_symbol(probe_load(path), "cuptiSubscribe");
}

static void subscribe_to_cupti(void *answer, const char *path)
{
    struct probed_cupti *result = answer;
    void *cupti = probe_load(path);
    start_driver(probe_load("libcuda.so.1"));
    int (*get_version)(unsigned *) = probe_symbol(cupti, "cuptiGetVersion");
    get_version(&result->version);

    int (*subscribe)(void **, __typeof__(ignore_callback) *, void *) =
        probe_symbol(cupti, "cuptiSubscribe");
    void *subscriber;
    int status = subscribe(&subscriber, ignore_callback, NULL);
    if (!status)
        return;
    int (*name_of)(int, const char **) = probe_symbol(cupti, "cuptiGetResultString");
    const char *name = "an unknown error";
    name_of(status, &name);
    probe_fail("cuptiSubscribe failed with %s (%d)", name, status);
}

void probe_cupti(const char *path, bool has_driver, struct probed_cupti *result)
{
    probe_run(has_driver ? subscribe_to_cupti : only_load_cupti, path, result, sizeof(*result));
}
