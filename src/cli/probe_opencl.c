#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/system.h"
#include "base/vocabulary.h"
#include "cli/probe.h"

#define LOADER "libOpenCL.so.1"

/* From CL/cl.h. Every function returns 0 for success. */
#define DEVICE_TYPE_ALL UINT64_C(0xffffffff)
enum {
    PLATFORM_NAME = 0x0902,
    DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    DEVICE_GLOBAL_MEM_SIZE = 0x101f,
    DEVICE_NAME = 0x102b,
    PLATFORM_LIMIT = 32,
};

typedef int get_platforms_function(uint32_t capacity, void **platforms, uint32_t *count);
typedef int get_info_function(void *object, uint32_t what, size_t size, void *value, size_t *used);

static void add_devices(void *loader, void *platform, struct probed_devices *result)
{
    int (*get_devices)(void *, uint64_t, uint32_t, void **, uint32_t *) =
        probe_symbol(loader, "clGetDeviceIDs");
    get_info_function *about_platform = probe_symbol(loader, "clGetPlatformInfo");
    get_info_function *about_device = probe_symbol(loader, "clGetDeviceInfo");

    void *handles[PROBE_DEVICE_LIMIT];
    uint32_t count;
    if (get_devices(platform, DEVICE_TYPE_ALL, PROBE_DEVICE_LIMIT, handles, &count) != 0)
        return;
    for (uint32_t i = 0; i < count; i++) {
        if (result->count == PROBE_DEVICE_LIMIT)
            probe_fail("only the first %d devices are listed", PROBE_DEVICE_LIMIT);
        struct probed_device *device = &result->devices[result->count];
        *device = (struct probed_device){.memory_bytes = NONE64, .units = NONE32};
        about_platform(platform, PLATFORM_NAME, PROBE_TEXT - 1, device->platform, NULL);
        about_device(handles[i], DEVICE_NAME, PROBE_TEXT - 1, device->name, NULL);
        about_device(handles[i], DEVICE_GLOBAL_MEM_SIZE, sizeof(device->memory_bytes),
                     &device->memory_bytes, NULL);
        about_device(handles[i], DEVICE_MAX_COMPUTE_UNITS, sizeof(device->units), &device->units,
                     NULL);
        result->count++;
    }
}

static void ask_for_devices(void *answer, const char *library)
{
    struct probed_devices *result = answer;
    void *loader = probe_load(library);
    get_platforms_function *get_platforms = probe_symbol(loader, "clGetPlatformIDs");

    void *platforms[PLATFORM_LIMIT];
    uint32_t count;
    /* A loader with no platform answers with an error. */
    if (get_platforms(PLATFORM_LIMIT, platforms, &count) != 0)
        return;
    for (uint32_t i = 0; i < count && i < PLATFORM_LIMIT; i++)
        add_devices(loader, platforms[i], result);
}

void probe_opencl_devices(struct probed_devices *result)
{
    probe_run(ask_for_devices, LOADER, result, sizeof(*result));
}

/* `setting` is "VARIABLE=AGENT". */
static void start_loader_with(void *answer, const char *setting)
{
    (void)answer;
    const char *agent = strchr(setting, '=') + 1;
    AUTO_FREE char *variable = xstrndup(setting, (size_t)(agent - 1 - setting));
    const char *others = system_variable(variable);
    AUTO_FREE char *value = others ? xasprintf("%s:%s", others, agent) : xstrdup(agent);
    setenv(variable, value, 1);

    get_platforms_function *get_platforms = probe_symbol(probe_load(LOADER), "clGetPlatformIDs");
    uint32_t count;
    get_platforms(0, NULL, &count);
    if (!dlopen(agent, RTLD_NOW | RTLD_NOLOAD))
        probe_fail("the loader ignores %s", variable);
}

bool probe_opencl_hook(const char *variable, const char *agent)
{
    AUTO_FREE char *setting = xasprintf("%s=%s", variable, agent);
    struct probe_outcome outcome;
    probe_run(start_loader_with, setting, &outcome, sizeof(outcome));
    return !*outcome.problem;
}
