/* Modules and kernels. Any bytes make a module, and a module has a kernel of every name. */
#include <stdio.h>
#include <string.h>

#include "double.h"

enum {
    LARGEST_SUGGESTED_GROUP = 64
};

struct module {
    struct object object;
};

struct build_log {
    struct object object;
};

/* The API's way with text: a first call asks for the size. */
static ze_result_t give_text(const char *text, size_t *size, char *to)
{
    if (to && *size)
        snprintf(to, *size, "%s", text);
    else
        *size = strlen(text) + 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                           const ze_module_desc_t *desc, ze_module_handle_t *phModule,
                           ze_module_build_log_handle_t *phBuildLog)
{
    ENTER();
    FIND(context, context, hContext);
    FIND(device, device, hDevice);
    REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_MODULE_DESC, "the descriptor has the wrong type");
    /* No child of its context: DPC++ destroys contexts that still have modules. */
    struct module *module = object_create(KIND_module, sizeof *module, NULL);
    module->object.context = &context->object;
    *phModule = module->object.handle;
    if (phBuildLog) {
        struct build_log *log = object_create(KIND_build_log, sizeof *log, NULL);
        *phBuildLog = log->object.handle;
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleDestroy(ze_module_handle_t hModule)
{
    ENTER();
    FIND(module, module, hModule);
    return object_destroy(&module->object);
}

ze_result_t zeModuleGetProperties(ze_module_handle_t hModule,
                                  ze_module_properties_t *pModuleProperties)
{
    ENTER();
    FIND(module, module, hModule);
    pModuleProperties->flags = 0;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t hModuleBuildLog)
{
    ENTER();
    FIND(build_log, log, hModuleBuildLog);
    return object_destroy(&log->object);
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t hModuleBuildLog, size_t *pSize,
                                      char *pBuildLog)
{
    ENTER();
    FIND(build_log, log, hModuleBuildLog);
    return give_text("", pSize, pBuildLog);
}

ze_result_t zeKernelCreate(ze_module_handle_t hModule, const ze_kernel_desc_t *desc,
                           ze_kernel_handle_t *phKernel)
{
    ENTER();
    FIND(module, module, hModule);
    struct kernel *kernel = object_create(KIND_kernel, sizeof *kernel, &module->object);
    snprintf(kernel->name, sizeof kernel->name, "%s", desc->pKernelName);
    *phKernel = kernel->object.handle;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t hKernel)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    return object_destroy(&kernel->object);
}

ze_result_t zeKernelGetName(ze_kernel_handle_t hKernel, size_t *pSize, char *pName)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    return give_text(kernel->name, pSize, pName);
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t hKernel,
                                  ze_kernel_properties_t *pKernelProperties)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    ANSWER(ze_kernel_properties_t, pKernelProperties, .maxSubgroupSize = 16, .maxNumSubgroups = 64,
           .localMemSize = 256, .privateMemSize = 48, .spillMemSize = 16);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t hKernel, uint32_t groupSizeX,
                                 uint32_t groupSizeY, uint32_t groupSizeZ)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    uint64_t size = (uint64_t)groupSizeX * groupSizeY * groupSizeZ;
    return size && size <= LARGEST_GROUP ? ZE_RESULT_SUCCESS
                                         : ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
}

ze_result_t zeKernelSuggestGroupSize(ze_kernel_handle_t hKernel, uint32_t globalSizeX,
                                     uint32_t globalSizeY, uint32_t globalSizeZ,
                                     uint32_t *groupSizeX, uint32_t *groupSizeY,
                                     uint32_t *groupSizeZ)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    (void)globalSizeY, (void)globalSizeZ;
    *groupSizeX = LARGEST_SUGGESTED_GROUP;
    while (globalSizeX % *groupSizeX)
        --*groupSizeX;
    *groupSizeY = *groupSizeZ = 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t hKernel, uint32_t argIndex, size_t argSize,
                                     const void *pArgValue)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    if (argIndex == 0 && argSize == sizeof(void *) && pArgValue)
        memcpy(&kernel->first_argument, pArgValue, argSize);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetIndirectAccess(ze_kernel_handle_t hKernel,
                                      ze_kernel_indirect_access_flags_t flags)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    (void)flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGlobalOffsetExp(ze_kernel_handle_t hKernel, uint32_t offsetX,
                                       uint32_t offsetY, uint32_t offsetZ)
{
    ENTER();
    FIND(kernel, kernel, hKernel);
    (void)offsetX, (void)offsetY, (void)offsetZ;
    return ZE_RESULT_SUCCESS;
}
