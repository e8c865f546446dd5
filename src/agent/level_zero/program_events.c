#include "agent/level_zero/program_events.h"

#include <string.h>

#include "agent/level_zero/objects.h"
#include "agent/level_zero/queues.h"
#include "agent/level_zero/timeline.h"

#define ANY_TIMESTAMP                                                                              \
    (ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | NEWER_ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP)

struct pool {
    ze_event_pool_flags_t added_flags;
    uint32_t event_count;
    /* What each of its events starts as. */
    struct l0_event model;
};

static struct map pools, events;

struct l0_event *l0_program_event(ze_event_handle_t handle)
{
    return l0_object_find(&events, handle);
}

static bool is_counter_based(const struct l0_call *call, const ze_event_pool_desc_t *description)
{
    return l0_chain_has(call, description->pNext,
                        NEWER_ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC);
}

/*
 * Another process opens a shared pool by its flags, so those stay. A counter-based event is
 * signalled anew at any time, before its times could be read, so it is better displaced.
 */
static ze_event_pool_flags_t flags_for(const struct l0_call *call,
                                       const ze_event_pool_desc_t *description)
{
    ze_event_pool_flags_t flags = description->flags;
    if (flags & ZE_EVENT_POOL_FLAG_IPC)
        return flags;
    if (flags & ANY_TIMESTAMP)
        return flags | ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
    if (is_counter_based(call, description))
        return flags;
    return flags | ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
}

void l0_before_pool_create(struct l0_call *call)
{
    const ze_event_pool_desc_t *asked = L0_ARGUMENT(call, 1, const ze_event_pool_desc_t *);
    if (!api_can_read(call->thread, asked, sizeof(*asked)))
        return;
    call->pool_description = *asked;
    call->pool_description.flags = flags_for(call, asked);
    l0_call_replace(call, 1, &call->pool_description);
}

void l0_after_pool_create(struct l0_call *call)
{
    const ze_event_pool_create_params_t *parameters = call->parameters;
    if (!l0_call_succeeded(call) || !call->replaced)
        return;
    ze_event_pool_handle_t handle = **parameters->pphEventPool;
    free(l0_object_take(&pools, handle));
    struct pool *pool = l0_object_add(&pools, handle, sizeof(*pool));
    if (!pool)
        return;
    ze_event_pool_flags_t asked = (*parameters->pdesc)->flags, given = call->pool_description.flags;
    pool->added_flags = given & ~asked;
    pool->model = (struct l0_event){
        .has_timestamps = (given & ANY_TIMESTAMP) && (given & ZE_EVENT_POOL_FLAG_HOST_VISIBLE),
        .can_be_displaced = !(asked & ANY_TIMESTAMP),
        .is_counter_based = is_counter_based(call, *parameters->pdesc),
        .pool = handle,
    };
}

void l0_after_pool_get_flags(struct l0_call *call)
{
    const struct pool *pool = l0_object_find(&pools, L0_ARGUMENT(call, 0, void *));
    if (pool && l0_call_succeeded(call))
        *L0_ARGUMENT(call, 1, ze_event_pool_flags_t *) &= ~pool->added_flags;
}

/* `is_alive`: the driver may still be asked about it. */
static void forget_event(struct agent_thread *thread, ze_event_handle_t handle, bool is_alive)
{
    struct l0_event *event = l0_object_take(&events, handle);
    if (!event)
        return;
    struct pool *pool = l0_object_find(&pools, event->pool);
    if (pool)
        pool->event_count--;
    if (!is_alive)
        event->handle = NULL;
    l0_timer_finish(thread, event);
    event->handle = NULL;
    l0_event_release(event);
}

/* A program should destroy a pool's events first, but drivers let it leave them. */
void l0_before_pool_destroy(struct l0_call *call)
{
    ze_event_pool_handle_t handle = L0_ARGUMENT(call, 0, ze_event_pool_handle_t);
    struct pool *pool = l0_object_take(&pools, handle);
    const struct map_entry *entry;
    for (size_t position = 0;
         pool && pool->event_count && (entry = map_next(&events, &position));) {
        struct l0_event *event = map_pointer_of(entry->value);
        if (event->pool == handle) {
            l0_timer_finish(call->thread, event);
            event->handle = NULL;
            event->pool = NULL;
        }
    }
    free(pool);
}

static bool add_event(struct agent_thread *thread, ze_event_handle_t handle,
                      const struct l0_event *model)
{
    forget_event(thread, handle, false);
    struct l0_event *event = l0_object_add(&events, handle, sizeof(*event));
    if (!event)
        return false;
    *event = *model;
    event->handle = handle;
    event->references = 1;
    return true;
}

void l0_after_event_create(struct l0_call *call)
{
    const ze_event_create_params_t *parameters = call->parameters;
    if (!l0_call_succeeded(call))
        return;
    struct pool *pool = l0_object_find(&pools, *parameters->phEventPool);
    if (pool)
        pool->event_count += add_event(call->thread, **parameters->pphEvent, &pool->model);
    else
        forget_event(call->thread, **parameters->pphEvent, false);
}

static void add_counter_event(struct agent_thread *thread, ze_event_handle_t handle,
                              const newer_ze_event_counter_based_desc_t *description)
{
    const uint32_t device_times = NEWER_ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP;
    const uint32_t host_times = NEWER_ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP;
    uint32_t flags = description ? description->flags : 0;
    const struct l0_event model = {
        .has_timestamps =
            (flags & device_times) && (flags & NEWER_ZE_EVENT_COUNTER_BASED_FLAG_HOST_VISIBLE),
        .can_be_displaced = !(flags & (device_times | host_times)),
        .is_counter_based = true,
    };
    add_event(thread, handle, &model);
}

void l0_after_counter_event_create(struct l0_call *call)
{
    if (l0_call_succeeded(call))
        add_counter_event(call->thread, *L0_ARGUMENT(call, 3, ze_event_handle_t *),
                          L0_ARGUMENT(call, 2, const newer_ze_event_counter_based_desc_t *));
}

/* zexCounterBasedEventCreate2 became zeEventCounterBasedCreate, with the same layout and flags. */
static __typeof__(newer_zeEventCounterBasedCreate) *create_in_driver;

static ze_result_t create_counter_event(ze_context_handle_t context, ze_device_handle_t device,
                                        const newer_ze_event_counter_based_desc_t *description,
                                        ze_event_handle_t *event)
{
    ze_result_t result = create_in_driver(context, device, description, event);
    struct agent_thread *thread = result == ZE_RESULT_SUCCESS ? agent_enter() : NULL;
    if (!thread)
        return result;
    if (l0_timeline_lock()) {
        add_counter_event(thread, *event, description);
        l0_timeline_unlock();
    }
    agent_leave(thread);
    return result;
}

void l0_after_get_extension_function(struct l0_call *call)
{
    if (!l0_call_succeeded(call) ||
        strcmp(L0_ARGUMENT(call, 1, const char *), "zexCounterBasedEventCreate2") != 0)
        return;
    void **function = L0_ARGUMENT(call, 2, void **);
    if (!create_in_driver)
        create_in_driver = *function;
    if (*function && *function == (void *)create_in_driver)
        *function = (void *)create_counter_event;
}

void l0_before_event_destroy(struct l0_call *call)
{
    forget_event(call->thread, L0_ARGUMENT(call, 0, ze_event_handle_t), true);
}

void l0_before_host_reset(struct l0_call *call)
{
    struct l0_event *event = l0_program_event(L0_ARGUMENT(call, 0, ze_event_handle_t));
    if (!event)
        return;
    /* A command that is still running will signal it after the reset, and can be read then. */
    if (event->pending && event->is_contested)
        l0_timer_vacate(call->thread, event);
    else if (event->pending)
        l0_timer_collect(call->thread, event);
    if (!event->pending)
        l0_event_consume(event, event->seen);
}

void l0_before_host_signal(struct l0_call *call)
{
    struct l0_event *event = l0_program_event(L0_ARGUMENT(call, 0, ze_event_handle_t));
    l0_timer_vacate(call->thread, event);
    l0_timer_expect(call->thread, event);
}

void l0_after_host_signal(struct l0_call *call)
{
    if (l0_call_succeeded(call))
        emit_dependency(call->thread, DEPENDENCY_SIGNAL, (uintptr_t)L0_ARGUMENT(call, 0, void *), 0,
                        0);
}
