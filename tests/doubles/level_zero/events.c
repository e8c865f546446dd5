/* Event pools, events and their states. */
#include <stdlib.h>

#include "double.h"

struct pool {
    struct object object;
    struct event_traits traits;
    uint32_t count;
    bool is_taken[];
};

/* What the specification calls undefined: plausible enough to pass, and wrong. */
static const ze_kernel_timestamp_result_t undefined_timestamps = {{1111, 7777}, {1111, 7777}};

struct flag *flag_create(void)
{
    struct flag *flag = allocate(sizeof *flag);
    flag_clear(flag);
    return flag_retain(flag);
}

struct flag *flag_retain(struct flag *flag)
{
    flag->references++;
    return flag;
}

void flag_release(struct flag *flag)
{
    if (--flag->references == 0)
        free(flag);
}

void flag_set(struct flag *flag, ze_kernel_timestamp_result_t timestamps)
{
    if (flag->is_set && !settings.is_lenient)
        violation("the event or fence is signaled again without a reset");
    flag->is_set = true;
    flag->timestamps = timestamps;
}

void flag_clear(struct flag *flag)
{
    flag->is_set = false;
    flag->timestamps = undefined_timestamps;
}

bool flag_is_set(const void *flag)
{
    return ((const struct flag *)flag)->is_set;
}

static uint32_t counter_lists_of(uint32_t flags)
{
    uint32_t lists = flags & (NEWER_COUNTER_IMMEDIATE | NEWER_COUNTER_REGULAR);
    return lists ? lists : NEWER_COUNTER_IMMEDIATE;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t hContext, const ze_event_pool_desc_t *desc,
                              uint32_t numDevices, ze_device_handle_t *phDevices,
                              ze_event_pool_handle_t *phEventPool)
{
    ENTER();
    FIND(context, context, hContext);
    const uint32_t timing = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | NEWER_POOL_MAPPED_TIMESTAMP;
    REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, "the descriptor has the wrong type");
    REQUIRE(desc->count, "the pool is empty");
    REQUIRE((desc->flags & timing) != timing, "the two kinds of timestamp are combined");
    struct event_traits traits = {
        .is_host_visible = desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
        .has_timestamps = desc->flags & timing,
        .devices = numDevices ? 0 : UINT32_MAX,
    };
    for (uint32_t i = 0; i < numDevices; i++) {
        FIND(device, device, phDevices[i]);
        traits.devices |= 1U << device->index;
    }
    for (const ze_base_desc_t *next = desc->pNext; next; next = next->pNext) {
        if (next->stype == NEWER_TYPE_COUNTER_POOL)
            traits.counter_lists = counter_lists_of(((const struct newer_flags_desc *)next)->flags);
    }
    struct pool *pool = object_create(KIND_pool, sizeof *pool + desc->count, &context->object);
    pool->traits = traits;
    pool->count = desc->count;
    *phEventPool = pool->object.handle;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t hEventPool)
{
    ENTER();
    FIND(pool, pool, hEventPool);
    return object_destroy(&pool->object);
}

static ze_event_handle_t create_event(struct object *parent, struct event_traits traits,
                                      uint32_t index)
{
    struct event *event = object_create(KIND_event, sizeof *event, parent);
    event->traits = traits;
    event->index = index;
    event->flag = flag_create();
    /* A counter that nothing has raised has been reached. */
    event->flag->is_set = traits.counter_lists;
    return event->object.handle;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t hEventPool, const ze_event_desc_t *desc,
                          ze_event_handle_t *phEvent)
{
    ENTER();
    FIND(pool, pool, hEventPool);
    REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_EVENT_DESC, "the descriptor has the wrong type");
    REQUIRE(desc->index < pool->count, "the index is outside the pool");
    REQUIRE(!pool->is_taken[desc->index], "another event has that index");
    pool->is_taken[desc->index] = true;
    *phEvent = create_event(&pool->object, pool->traits, desc->index);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t create_poolless(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                   uint32_t flags, ze_event_handle_t *phEvent)
{
    FIND(context, context, hContext);
    FIND(device, device, hDevice);
    const uint32_t timing = NEWER_COUNTER_DEVICE_TIMESTAMP | NEWER_COUNTER_HOST_TIMESTAMP;
    REQUIRE((flags & timing) != timing, "the two kinds of timestamp are combined");
    struct event_traits traits = {
        .is_host_visible = flags & NEWER_COUNTER_HOST_VISIBLE,
        .has_timestamps = flags & timing,
        .counter_lists = counter_lists_of(flags),
        .devices = UINT32_MAX,
    };
    *phEvent = create_event(&context->object, traits, 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t create_counter_event(ze_context_handle_t context, ze_device_handle_t device,
                                 const struct newer_counter_event_desc *desc,
                                 ze_event_handle_t *event)
{
    ENTER_AS("zeEventCounterBasedCreate");
    return create_poolless(context, device, desc->flags, event);
}

ze_result_t create_intel_counter_event(ze_context_handle_t context, ze_device_handle_t device,
                                       const struct newer_counter_event_desc *desc,
                                       ze_event_handle_t *event)
{
    ENTER_AS("zexCounterBasedEventCreate2");
    return create_poolless(context, device, desc->flags, event);
}

ze_result_t zeEventDestroy(ze_event_handle_t hEvent)
{
    ENTER();
    FIND(event, event, hEvent);
    REQUIRE(event->traits.counter_lists || event->flag->references == 1, "the event is in use");
    if (event->object.parent->kind == KIND_pool)
        ((struct pool *)event->object.parent)->is_taken[event->index] = false;
    flag_release(event->flag);
    return object_destroy(&event->object);
}

ze_result_t zeEventHostSignal(ze_event_handle_t hEvent)
{
    ENTER();
    FIND(event, event, hEvent);
    REQUIRE(event->traits.is_host_visible, "the host cannot see the event");
    REQUIRE(!event->traits.counter_lists, "the event is counter-based");
    flag_set(event->flag, undefined_timestamps);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t wait_for_event(ze_event_handle_t handle, uint64_t timeout)
{
    FIND(event, event, handle);
    REQUIRE(event->traits.is_host_visible, "the host cannot see the event");
    struct flag *flag = flag_retain(event->flag);
    ze_result_t result = engines_wait(flag_is_set, flag, timeout);
    flag_release(flag);
    return result;
}

ze_result_t zeEventHostSynchronize(ze_event_handle_t hEvent, uint64_t timeout)
{
    ENTER();
    return wait_for_event(hEvent, timeout);
}

ze_result_t zeEventQueryStatus(ze_event_handle_t hEvent)
{
    ENTER();
    return wait_for_event(hEvent, 0);
}

ze_result_t zeEventHostReset(ze_event_handle_t hEvent)
{
    ENTER();
    FIND(event, event, hEvent);
    const struct flag *flag = event->flag;
    REQUIRE(!event->traits.counter_lists, "the event is counter-based");
    REQUIRE(!flag->signalers, "a command has yet to signal the event");
    REQUIRE(!flag->is_set || !flag->waiters, "a command has yet to see the event's signal");
    flag_clear(event->flag);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventQueryKernelTimestamp(ze_event_handle_t hEvent,
                                        ze_kernel_timestamp_result_t *dstptr)
{
    ENTER();
    FIND(event, event, hEvent);
    REQUIRE(event->traits.has_timestamps, "the event has no timestamps");
    TRY(wait_for_event(hEvent, 0));
    *dstptr = event->flag->timestamps;
    return ZE_RESULT_SUCCESS;
}
