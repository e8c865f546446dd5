/* Command lists, queues and fences. */
#include "double.h"

struct queue {
    struct object object;
    uint32_t group;
    struct engine engine;
};

struct fence {
    struct object object;
    struct flag *flag;
};

static struct engine engine_for(const struct device *device, const ze_command_queue_desc_t *desc)
{
    return (struct engine){.device = device,
                           .is_synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
}

ze_result_t zeCommandListCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                const ze_command_list_desc_t *desc,
                                ze_command_list_handle_t *phCommandList)
{
    ENTER();
    FIND(context, context, hContext);
    FIND(device, device, hDevice);
    REQUIRE(desc->commandQueueGroupOrdinal < GROUP_COUNT, "there is no such queue group");
    struct list *list = object_create(KIND_list, sizeof *list, &context->object);
    list->device = device;
    list->group = desc->commandQueueGroupOrdinal;
    list->is_in_order = desc->flags & NEWER_LIST_IN_ORDER;
    *phCommandList = list->object.handle;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                         const ze_command_queue_desc_t *altdesc,
                                         ze_command_list_handle_t *phCommandList)
{
    ENTER();
    FIND(context, context, hContext);
    FIND(device, device, hDevice);
    REQUIRE(altdesc->ordinal < GROUP_COUNT, "there is no such queue group");
    struct list *list = object_create(KIND_list, sizeof *list, &context->object);
    list->device = device;
    list->group = altdesc->ordinal;
    list->is_immediate = true;
    list->is_in_order = altdesc->flags & NEWER_QUEUE_IN_ORDER;
    list->engine = engine_for(device, altdesc);
    *phCommandList = list->object.handle;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t empty(struct list *list)
{
    REQUIRE(!list->object.users && engine_is_idle(&list->engine), "the list is in use");
    while (list->first) {
        struct command *command = list->first;
        list->first = command->next;
        command_destroy(command);
    }
    list->is_closed = false;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t hCommandList)
{
    ENTER();
    FIND(list, list, hCommandList);
    TRY(empty(list));
    return object_destroy(&list->object);
}

ze_result_t zeCommandListReset(ze_command_list_handle_t hCommandList)
{
    ENTER();
    FIND(list, list, hCommandList);
    return empty(list);
}

ze_result_t zeCommandListClose(ze_command_list_handle_t hCommandList)
{
    ENTER();
    FIND(list, list, hCommandList);
    list->is_closed = !list->is_immediate;
    return ZE_RESULT_SUCCESS;
}

ze_result_t list_synchronize(ze_command_list_handle_t handle, uint64_t timeout)
{
    ENTER_AS("zeCommandListHostSynchronize");
    FIND(list, list, handle);
    REQUIRE(list->is_immediate, "the list is not immediate");
    return engines_wait(engine_is_idle, &list->engine, timeout);
}

ze_result_t zeCommandQueueCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                 const ze_command_queue_desc_t *desc,
                                 ze_command_queue_handle_t *phCommandQueue)
{
    ENTER();
    FIND(context, context, hContext);
    FIND(device, device, hDevice);
    REQUIRE(desc->ordinal < GROUP_COUNT, "there is no such queue group");
    struct queue *queue = object_create(KIND_queue, sizeof *queue, &context->object);
    queue->group = desc->ordinal;
    queue->engine = engine_for(device, desc);
    *phCommandQueue = queue->object.handle;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t hCommandQueue)
{
    ENTER();
    FIND(queue, queue, hCommandQueue);
    REQUIRE(engine_is_idle(&queue->engine), "the queue is in use");
    return object_destroy(&queue->object);
}

ze_result_t lists_check(const struct object *runner, const struct engine *engine, uint32_t group,
                        uint32_t count, const ze_command_list_handle_t *handles)
{
    for (uint32_t i = 0; i < count; i++) {
        FIND(list, list, handles[i]);
        REQUIRE(!list->is_immediate, "the list is immediate");
        REQUIRE(list->is_closed, "the list is not closed");
        REQUIRE(list->object.context == runner->context, "the list is of another context");
        REQUIRE(list->device == engine->device, "the list is of another device");
        REQUIRE(list->group == group, "the list is of another queue group");
        REQUIRE(!list->object.users || settings.is_lenient, "the list is still running");
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t lists_submit(struct engine *engine, uint32_t count,
                         const ze_command_list_handle_t *handles)
{
    for (uint32_t i = 0; i < count; i++) {
        FIND(list, list, handles[i]);
        for (struct command *command = list->first; command; command = command->next)
            TRY(engine_submit(engine, list, command));
    }
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t hCommandQueue,
                                              uint32_t numCommandLists,
                                              ze_command_list_handle_t *phCommandLists,
                                              ze_fence_handle_t hFence)
{
    ENTER();
    FIND(queue, queue, hCommandQueue);
    struct engine *engine = &queue->engine;
    struct flag *flag = NULL;
    if (hFence) {
        FIND(fence, fence, hFence);
        REQUIRE(fence->object.parent == &queue->object, "the fence is of another queue");
        flag = fence->flag;
    }
    TRY(lists_check(&queue->object, engine, queue->group, numCommandLists, phCommandLists));
    TRY(lists_submit(engine, numCommandLists, phCommandLists));
    engine_submit_end(engine, flag);
    return engine_wait_if_synchronous(engine);
}

ze_result_t zeCommandQueueSynchronize(ze_command_queue_handle_t hCommandQueue, uint64_t timeout)
{
    ENTER();
    FIND(queue, queue, hCommandQueue);
    return engines_wait(engine_is_idle, &queue->engine, timeout);
}

ze_result_t zeFenceCreate(ze_command_queue_handle_t hCommandQueue, const ze_fence_desc_t *desc,
                          ze_fence_handle_t *phFence)
{
    ENTER();
    FIND(queue, queue, hCommandQueue);
    struct fence *fence = object_create(KIND_fence, sizeof *fence, &queue->object);
    fence->flag = flag_create();
    fence->flag->is_set = desc->flags & ZE_FENCE_FLAG_SIGNALED;
    *phFence = fence->object.handle;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeFenceDestroy(ze_fence_handle_t hFence)
{
    ENTER();
    FIND(fence, fence, hFence);
    REQUIRE(fence->flag->references == 1, "the fence is in use");
    flag_release(fence->flag);
    return object_destroy(&fence->object);
}

static ze_result_t wait_for_fence(ze_fence_handle_t handle, uint64_t timeout)
{
    FIND(fence, fence, handle);
    struct flag *flag = flag_retain(fence->flag);
    ze_result_t result = engines_wait(flag_is_set, flag, timeout);
    flag_release(flag);
    return result;
}

ze_result_t zeFenceHostSynchronize(ze_fence_handle_t hFence, uint64_t timeout)
{
    ENTER();
    return wait_for_fence(hFence, timeout);
}

ze_result_t zeFenceQueryStatus(ze_fence_handle_t hFence)
{
    ENTER();
    return wait_for_fence(hFence, 0);
}

ze_result_t zeFenceReset(ze_fence_handle_t hFence)
{
    ENTER();
    FIND(fence, fence, hFence);
    REQUIRE(!fence->flag->signalers, "the fence is in use");
    flag_clear(fence->flag);
    return ZE_RESULT_SUCCESS;
}
