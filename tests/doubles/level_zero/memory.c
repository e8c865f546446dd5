/* Unified shared memory. All kinds are host memory underneath. */
#include <stdlib.h>

#include "double.h"

struct allocation {
    char *start;
    size_t bytes;
    ze_memory_type_t type;
    const struct object *context;
    ze_device_handle_t device;
    struct allocation *next;
};

static struct allocation *allocations;

/* The link to the allocation that holds `address`, or to NULL. */
static struct allocation **link_to(const struct object *context, const void *address)
{
    struct allocation **link = &allocations;
    while (*link && ((*link)->context != context ||
                     (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->bytes))
        link = &(*link)->next;
    return link;
}

bool memory_is_shared_with(const struct object *context, const void *start, size_t bytes)
{
    const struct allocation *allocation = *link_to(context, start);
    return allocation && (const char *)start + bytes <= allocation->start + allocation->bytes;
}

ze_result_t memory_check_none_left(const struct object *context)
{
    for (const struct allocation *allocation = allocations; allocation;
         allocation = allocation->next)
        REQUIRE(allocation->context != context, "the context still has an allocation");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t allocate_as(ze_memory_type_t type, ze_context_handle_t hContext,
                               ze_device_handle_t hDevice, size_t bytes, size_t alignment,
                               void **start)
{
    FIND(context, context, hContext);
    if ((hDevice || type == ZE_MEMORY_TYPE_DEVICE) && !object_find(KIND_device, hDevice))
        return ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
    if (!bytes)
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    if (alignment & (alignment - 1))
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    if (bytes > DEVICE_MEMORY_BYTES || posix_memalign(start, MAX_OF(alignment, 64), bytes) != 0)
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    struct allocation made = {*start, bytes, type, &context->object, hDevice, allocations};
    allocations = duplicate(&made, sizeof made);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemAllocShared(ze_context_handle_t hContext,
                             const ze_device_mem_alloc_desc_t *device_desc,
                             const ze_host_mem_alloc_desc_t *host_desc, size_t size,
                             size_t alignment, ze_device_handle_t hDevice, void **pptr)
{
    ENTER();
    REQUIRE(device_desc && host_desc, "a descriptor is missing");
    return allocate_as(ZE_MEMORY_TYPE_SHARED, hContext, hDevice, size, alignment, pptr);
}

ze_result_t zeMemAllocDevice(ze_context_handle_t hContext,
                             const ze_device_mem_alloc_desc_t *device_desc, size_t size,
                             size_t alignment, ze_device_handle_t hDevice, void **pptr)
{
    ENTER();
    REQUIRE(device_desc, "a descriptor is missing");
    return allocate_as(ZE_MEMORY_TYPE_DEVICE, hContext, hDevice, size, alignment, pptr);
}

ze_result_t zeMemAllocHost(ze_context_handle_t hContext, const ze_host_mem_alloc_desc_t *host_desc,
                           size_t size, size_t alignment, void **pptr)
{
    ENTER();
    REQUIRE(host_desc, "a descriptor is missing");
    return allocate_as(ZE_MEMORY_TYPE_HOST, hContext, NULL, size, alignment, pptr);
}

static bool is_unused(const void *subject)
{
    const struct allocation *allocation = subject;
    return !engines_use_memory(allocation->start, allocation->bytes);
}

static ze_result_t release(ze_context_handle_t hContext, void *start, bool waits)
{
    FIND(context, context, hContext);
    struct allocation *allocation = *link_to(&context->object, start);
    REQUIRE(allocation && allocation->start == start, "the context has no such allocation");
    REQUIRE(engines_wait(is_unused, allocation, waits ? NEVER : 0) == ZE_RESULT_SUCCESS,
            "the allocation is in use");
    *link_to(&context->object, start) = allocation->next;
    free(start);
    free(allocation);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t hContext, void *ptr)
{
    ENTER();
    return release(hContext, ptr, false);
}

ze_result_t zeMemFreeExt(ze_context_handle_t hContext,
                         const ze_memory_free_ext_desc_t *pMemFreeDesc, void *ptr)
{
    ENTER();
    return release(hContext, ptr, pMemFreeDesc->freePolicy != 0);
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t hContext, const void *ptr,
                                    ze_memory_allocation_properties_t *pMemAllocProperties,
                                    ze_device_handle_t *phDevice)
{
    ENTER();
    FIND(context, context, hContext);
    const struct allocation *allocation = *link_to(&context->object, ptr);
    pMemAllocProperties->type = allocation ? allocation->type : ZE_MEMORY_TYPE_UNKNOWN;
    pMemAllocProperties->id = allocation ? (uintptr_t)allocation->start : 0;
    pMemAllocProperties->pageSize = 4096;
    if (phDevice)
        *phDevice = allocation ? allocation->device : NULL;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t hContext, const void *ptr, void **pBase,
                                 size_t *pSize)
{
    ENTER();
    FIND(context, context, hContext);
    const struct allocation *allocation = *link_to(&context->object, ptr);
    if (!allocation)
        return ZE_RESULT_ERROR_UNKNOWN;
    if (pBase)
        *pBase = allocation->start;
    if (pSize)
        *pSize = allocation->bytes;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextMakeMemoryResident(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                        void *ptr, size_t size)
{
    ENTER();
    FIND(context, context, hContext);
    FIND(device, device, hDevice);
    REQUIRE(memory_is_shared_with(&context->object, ptr, size),
            "the context has no such allocation");
    return ZE_RESULT_SUCCESS;
}
