/*
 * Feeds DPC++'s streams in ways that the real toolchains here do not.
 *
 *     sycl_runtime_double throw
 *     sycl_runtime_double ur MINOR_VERSION FUNCTION [LOADER]
 *     sycl_runtime_double devices LOADER
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/xpti.h"

enum {
    UR_FUNCTION_CONTEXT_GET_INFO = 4,
    UR_FUNCTION_DEVICE_GET = 8,
    /* Takes a context and a pointer. */
    UR_FUNCTION_USM_FREE = 110,
    UR_RESULT_ERROR_INVALID_VALUE = 4,
    UR_CONTEXT_INFO_DEVICES = 1,
    UR_DEVICE_TYPE_ALL = 2,
};

static void notify(const char *stream, uint16_t type, uint64_t instance, const void *data)
{
    static struct xpti_event event;
    xptiNotifySubscribers(xptiRegisterStream(stream), type, NULL, &event, instance, data);
}

static void begin_task(uint64_t instance)
{
    notify("sycl", XPTI_NODE_CREATE, instance, "command_group_node");
    notify("sycl", XPTI_TASK_BEGIN, instance, NULL);
    notify("sycl.pi", XPTI_FUNCTION_BEGIN, instance, "piEnqueueKernelLaunch");
    notify("sycl.pi", XPTI_FUNCTION_END, instance, "piEnqueueKernelLaunch");
}

/* Exceptions cut short a task, and a wait with a task in it. There is no sycl.pi.debug. */
static void throw_twice(void)
{
    xptiInitialize("sycl", 7, 2, "7.2");
    xptiInitialize("sycl.pi", 7, 2, "7.2");
    notify("sycl.pi", XPTI_FUNCTION_END, 0, "piPlatformsGet");
    begin_task(1);
    notify("sycl", XPTI_NODE_CREATE, 2, "command_group_node");
    notify("sycl", XPTI_WAIT_BEGIN, 9, "event.wait[0]");
    notify("sycl", XPTI_TASK_BEGIN, 2, NULL);
    begin_task(3);
    notify("sycl", XPTI_TASK_END, 3, NULL);
}

static void notify_ur(uint32_t id, const char *name, void **parameters, int32_t result)
{
    struct xpti_function call = {id, name, (void *)parameters, NULL, NULL};
    notify("ur.call", XPTI_FUNCTION_WITH_ARGS_BEGIN, 1, &call);
    call.result = &result;
    notify("ur.call", XPTI_FUNCTION_WITH_ARGS_END, 1, &call);
}

/* Whatever it is named, the call is this version's urUSMFree. */
static void call_ur(unsigned minor, const char *name)
{
    uintptr_t context = 0x1234, memory = 0x5678;
    xptiInitialize("ur.call", 0, minor, "");
    notify_ur(UR_FUNCTION_USM_FREE, name, (void *[]){&context, &memory},
              UR_RESULT_ERROR_INVALID_VALUE);
}

/* There is room for three devices. The first two calls find one, and the last does not count. */
static void list_devices(void)
{
    uintptr_t owner = 0x1234, slots[] = {0xa, 0xb, 0xc}, *devices = slots;
    uint32_t type = UR_DEVICE_TYPE_ALL, query = UR_CONTEXT_INFO_DEVICES;
    uint32_t room = 3, *count = &(uint32_t){1};
    size_t bytes = sizeof(slots), *written = &(size_t){sizeof(*slots)};
    void *listing[] = {&owner, &type, &room, (void *)&devices, (void *)&count};
    xptiInitialize("ur.call", 0, 12, "");
    notify_ur(UR_FUNCTION_CONTEXT_GET_INFO, "urContextGetInfo",
              (void *[]){&owner, &query, &bytes, (void *)&devices, (void *)&written}, 0);
    notify_ur(UR_FUNCTION_DEVICE_GET, "urDeviceGet", listing, 0);
    count = NULL;
    notify_ur(UR_FUNCTION_DEVICE_GET, "urDeviceGet", listing, 0);
}

int main(int argc, char **argv)
{
    if (argc < 2 || (argc > 4 && !dlopen(argv[4], RTLD_LAZY)))
        return 2;
    xptiFrameworkInitialize();
    if (strcmp(argv[1], "throw") == 0)
        throw_twice();
    else if (strcmp(argv[1], "devices") == 0 && dlopen(argv[2], RTLD_LAZY))
        list_devices();
    else if (argc > 3)
        call_ur((unsigned)strtoul(argv[2], NULL, 10), argv[3]);
    return 0;
}
