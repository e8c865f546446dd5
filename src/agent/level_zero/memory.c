#include "agent/level_zero/memory.h"

#include "agent/level_zero/lists.h"

static void record_allocation(const struct l0_call *call, void *const *address, uint64_t bytes,
                              ze_device_handle_t device, enum memory_kind kind)
{
    emit_allocation(call->thread, l0_call_succeeded(call) ? (uintptr_t)*address : 0, bytes,
                    l0_device_id(device), kind);
}

void l0_after_alloc_device(struct l0_call *call)
{
    const ze_mem_alloc_device_params_t *parameters = call->parameters;
    record_allocation(call, *parameters->ppptr, *parameters->psize, *parameters->phDevice,
                      MEMORY_DEVICE);
}

void l0_after_alloc_shared(struct l0_call *call)
{
    const ze_mem_alloc_shared_params_t *parameters = call->parameters;
    record_allocation(call, *parameters->ppptr, *parameters->psize, *parameters->phDevice,
                      MEMORY_MANAGED);
}

void l0_after_alloc_host(struct l0_call *call)
{
    const ze_mem_alloc_host_params_t *parameters = call->parameters;
    record_allocation(call, *parameters->ppptr, *parameters->psize, NULL, MEMORY_PINNED);
}

void l0_after_physical_create(struct l0_call *call)
{
    const ze_physical_mem_create_params_t *parameters = call->parameters;
    if (api_can_read(call->thread, *parameters->pdesc, sizeof(**parameters->pdesc)))
        record_allocation(call, (void **)*parameters->pphPhysicalMemory, (*parameters->pdesc)->size,
                          *parameters->phDevice, MEMORY_MAPPED);
}

void l0_after_free(struct l0_call *call)
{
    if (l0_call_succeeded(call))
        emit_free(call->thread, (uintptr_t)L0_ARGUMENT(call, 1, void *));
}

void l0_after_free_with_policy(struct l0_call *call)
{
    if (l0_call_succeeded(call))
        emit_free(call->thread, (uintptr_t)L0_ARGUMENT(call, 2, void *));
}

struct place {
    enum memory_kind kind;
    /* Of device memory. */
    ze_device_handle_t device;
};

static const struct place in_image = {.kind = MEMORY_ARRAY};

static struct place place_in(ze_context_handle_t context, const void *pointer)
{
    ze_memory_allocation_properties_t properties = {
        .stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES,
    };
    ze_device_handle_t device = NULL;
    if (ze.zeMemGetAllocProperties(context, pointer, &properties, &device) != ZE_RESULT_SUCCESS)
        return (struct place){.kind = MEMORY_UNKNOWN};
    switch (properties.type) {
    case ZE_MEMORY_TYPE_UNKNOWN:
        return (struct place){.kind = MEMORY_PAGEABLE};
    case ZE_MEMORY_TYPE_DEVICE:
        return (struct place){MEMORY_DEVICE, device};
    case ZE_MEMORY_TYPE_SHARED:
        return (struct place){.kind = MEMORY_MANAGED};
    default:
        return (struct place){.kind = MEMORY_PINNED};
    }
}

static struct place place_of(const struct l0_call *call, size_t argument)
{
    return place_in(call->list->context, L0_ARGUMENT(call, argument, const void *));
}

static bool is_host(struct place place)
{
    return place.kind == MEMORY_PAGEABLE || place.kind == MEMORY_PINNED;
}

/* Shared memory counts as the device's, wherever its pages are. */
static enum direction direction_of(struct place from, struct place to)
{
    if (from.kind == MEMORY_UNKNOWN || to.kind == MEMORY_UNKNOWN)
        return DIRECTION_NONE;
    if (is_host(from))
        return is_host(to) ? DIRECTION_HOST_TO_HOST : DIRECTION_HOST_TO_DEVICE;
    if (is_host(to))
        return DIRECTION_DEVICE_TO_HOST;
    return from.device && to.device && from.device != to.device ? DIRECTION_PEER_TO_PEER
                                                                : DIRECTION_DEVICE_TO_DEVICE;
}

static void set_copy(struct wire_work *work, struct place from, struct place to, uint64_t bytes)
{
    work->kind = WORK_COPY;
    work->direction = direction_of(from, to);
    work->from_memory = from.kind;
    work->to_memory = to.kind;
    work->bytes = bytes;
}

void l0_describe_copy(const struct l0_call *call, struct wire_work *work)
{
    set_copy(work, place_of(call, 2), place_of(call, 1), L0_ARGUMENT(call, 3, size_t));
}

void l0_describe_region_copy(const struct l0_call *call, struct wire_work *work)
{
    /* A region of two dimensions has a depth of 0. */
    const ze_copy_region_t *region = L0_ARGUMENT(call, 6, const ze_copy_region_t *);
    set_copy(work, place_of(call, 5), place_of(call, 1),
             (uint64_t)region->width * region->height * MAX_OF(region->depth, 1));
}

void l0_describe_copy_from_context(const struct l0_call *call, struct wire_work *work)
{
    const ze_command_list_append_memory_copy_from_context_params_t *parameters = call->parameters;
    set_copy(work, place_in(*parameters->phContextSrc, *parameters->psrcptr), place_of(call, 1),
             *parameters->psize);
}

void l0_describe_fill(const struct l0_call *call, struct wire_work *work)
{
    work->kind = WORK_FILL;
    work->direction = DIRECTION_SET;
    work->to_memory = place_of(call, 1).kind;
    work->bytes = L0_ARGUMENT(call, 4, size_t);
}

void l0_describe_image_copy(const struct l0_call *call, struct wire_work *work)
{
    (void)call;
    set_copy(work, in_image, in_image, NONE64);
}

void l0_describe_image_read(const struct l0_call *call, struct wire_work *work)
{
    set_copy(work, in_image, place_of(call, 1), NONE64);
}

void l0_describe_image_write(const struct l0_call *call, struct wire_work *work)
{
    set_copy(work, place_of(call, 2), in_image, NONE64);
}
