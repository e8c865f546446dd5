/* ze_entry_* zeInit|zeInitDrivers: launches ten kernels, and prints the name of each call it makes.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doubles/level_zero/newer.h"

#ifdef BY_DLSYM
#define FUNCTION(name) ((__typeof__(name) *)dlsym(loader, #name))
#else
#define FUNCTION(name) name
#endif

#define CALL(name, ...) note(#name, FUNCTION(name)(__VA_ARGS__))

static void *loader;

static void note(const char *name, ze_result_t result)
{
    puts(result == ZE_RESULT_SUCCESS ? name : "no device");
    if (result != ZE_RESULT_SUCCESS)
        exit(EXIT_SUCCESS);
}

static ze_driver_handle_t find_driver(const char *init)
{
    ze_driver_handle_t driver;
    uint32_t count = 0;
    if (strcmp(init, "zeInit") == 0) {
        CALL(zeInit, 0);
        CALL(zeDriverGet, &count, NULL);
        CALL(zeDriverGet, &count, &driver);
    } else {
        newer_init_drivers *init_drivers = (newer_init_drivers *)dlsym(loader, init);
        struct newer_flags_desc desc = {NEWER_TYPE_INIT_DRIVERS, NULL, NEWER_DRIVER_GPU};
        note(init, init_drivers(&count, NULL, &desc));
        note(init, init_drivers(&count, &driver, &desc));
    }
    return driver;
}

static void launch_ten(ze_context_handle_t context, ze_device_handle_t device)
{
    ze_module_desc_t module_desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                    .inputSize = 4,
                                    .pInputModule = (const uint8_t *)"code"};
    ze_kernel_desc_t kernel_desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "step"};
    ze_command_queue_desc_t list_desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                         .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    ze_group_count_t groups = {10, 1, 1};
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    ze_command_list_handle_t list;
    CALL(zeModuleCreate, context, device, &module_desc, &module, NULL);
    CALL(zeKernelCreate, module, &kernel_desc, &kernel);
    CALL(zeCommandListCreateImmediate, context, device, &list_desc, &list);
    for (int i = 0; i < 10; i++)
        CALL(zeCommandListAppendLaunchKernel, list, kernel, &groups, NULL, 0, NULL);
    CALL(zeCommandListDestroy, list);
    CALL(zeKernelDestroy, kernel);
    CALL(zeModuleDestroy, module);
}

int main(int argc, char **argv)
{
#ifdef BY_DLSYM
    loader = dlopen("libze_loader.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!loader) {
        puts("no loader");
        return EXIT_SUCCESS;
    }
#endif
    ze_driver_handle_t driver = find_driver(argv[argc - 1]);
    ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_context_handle_t context;
    ze_device_handle_t device;
    uint32_t count = 1;
    CALL(zeDeviceGet, driver, &count, &device);
    CALL(zeContextCreate, driver, &desc, &context);
    launch_ten(context, device);
    CALL(zeContextDestroy, context);
#ifdef BY_DLSYM
    dlclose(loader);
#endif
    return EXIT_SUCCESS;
}
