#include <stdio.h>
#include <stdlib.h>

#include "base/vocabulary.h"
#include "cli/probe.h"

#define LOADER "libze_loader.so.1"

/* From level_zero/ze_api.h. Every function returns 0 for success. */
enum {
    DEVICE_PROPERTIES = 0x3,
    DEVICE_MEMORY_PROPERTIES = 0x7,
    TRACER_DESCRIPTION = 0x1,
    ERROR_UNINITIALIZED = 0x78000001,
    NAME_SIZE = 256,
    DRIVER_LIMIT = 16,
    MEMORY_LIMIT = 16,
};

struct device_properties {
    uint32_t type;
    void *next;
    uint32_t unused[6];
    uint64_t largest_allocation;
    uint32_t more_unused[5];
    uint32_t subslices_per_slice, slices;
    uint64_t timer_resolution;
    uint32_t valid_bits[2];
    uint8_t uuid[UUID_BYTES];
    char name[NAME_SIZE];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the layout is the API's. */
struct memory_properties {
    uint32_t type;
    void *next;
    uint32_t unused[3];
    uint64_t bytes;
    char name[NAME_SIZE];
};

/* Returns NULL if there is no driver. */
static void *start_loader(void)
{
    void *loader = probe_load(LOADER);
    int (*init)(uint32_t) = probe_symbol(loader, "zeInit");
    int result = init(0);
    if (result != 0 && result != ERROR_UNINITIALIZED)
        probe_fail("zeInit gave error %#x", result);
    return result == 0 ? loader : NULL;
}

static uint64_t memory_bytes_of(void *loader, void *device)
{
    int (*get)(void *, uint32_t *, struct memory_properties *) =
        probe_symbol(loader, "zeDeviceGetMemoryProperties");
    struct memory_properties memories[MEMORY_LIMIT];
    uint32_t count = MEMORY_LIMIT;
    for (size_t i = 0; i < count; i++)
        memories[i] = (struct memory_properties){.type = DEVICE_MEMORY_PROPERTIES};
    if (get(device, &count, memories) != 0 || !count)
        return NONE64;
    uint64_t bytes = 0;
    for (size_t i = 0; i < MIN_OF(count, MEMORY_LIMIT); i++)
        bytes += memories[i].bytes;
    return bytes;
}

static void describe(void *loader, void *handle, struct probed_device *device)
{
    int (*get)(void *, struct device_properties *) = probe_symbol(loader, "zeDeviceGetProperties");
    *device =
        (struct probed_device){.memory_bytes = memory_bytes_of(loader, handle), .units = NONE32};
    struct device_properties properties = {.type = DEVICE_PROPERTIES};
    if (get(handle, &properties) != 0)
        return;
    snprintf(device->name, sizeof(device->name), "%.*s", NAME_SIZE - 1, properties.name);
    device->units = properties.slices * properties.subslices_per_slice;
    uuid_format(properties.uuid, device->uuid);
}

static void ask_for_devices(void *answer, const char *unused)
{
    (void)unused;
    struct probed_devices *result = answer;
    void *loader = start_loader();
    if (!loader)
        return;
    int (*get_drivers)(uint32_t *, void **) = probe_symbol(loader, "zeDriverGet");
    int (*get_devices)(void *, uint32_t *, void **) = probe_symbol(loader, "zeDeviceGet");

    void *drivers[DRIVER_LIMIT], *devices[PROBE_DEVICE_LIMIT];
    uint32_t driver_count = DRIVER_LIMIT;
    int error = get_drivers(&driver_count, drivers);
    for (uint32_t driver = 0; !error && driver < MIN_OF(driver_count, DRIVER_LIMIT); driver++) {
        uint32_t count = PROBE_DEVICE_LIMIT;
        error = get_devices(drivers[driver], &count, devices);
        for (uint32_t i = 0; !error && i < count; i++) {
            if (result->count == PROBE_DEVICE_LIMIT)
                probe_fail("only the first %d devices are listed", PROBE_DEVICE_LIMIT);
            describe(loader, devices[i], &result->devices[result->count]);
            result->count++;
        }
    }
    if (error && error != ERROR_UNINITIALIZED)
        probe_fail("listing its devices gave error %#x", error);
}

void probe_level_zero_devices(struct probed_devices *result)
{
    probe_run(ask_for_devices, NULL, result, sizeof(*result));
}

static void ask_for_tracer(void *answer, const char *unused)
{
    (void)unused;
    setenv("ZE_ENABLE_TRACING_LAYER", "1", 1);
    void *loader = start_loader(), *tracer;
    if (!loader)
        probe_fail("zeInit fails with the tracing layer");
    int (*create)(const void *, void **) = probe_symbol(loader, "zelTracerCreate");
    const struct {
        uint32_t type;
        void *next, *data;
    } description = {TRACER_DESCRIPTION, NULL, answer};
    int error = create(&description, &tracer);
    if (error)
        probe_fail("zelTracerCreate gave error %#x", error);
}

void probe_level_zero_tracer(struct probe_outcome *outcome)
{
    probe_run(ask_for_tracer, NULL, outcome, sizeof(*outcome));
}
