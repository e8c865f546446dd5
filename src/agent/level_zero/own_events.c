#include "agent/level_zero/own_events.h"

#include "agent/level_zero/objects.h"

enum {
    POOL_SIZE = 256,
    /* Bounds the memory when commands never finish. */
    MAX_POOLS = 1024,
};

struct pool {
    ze_event_pool_handle_t handle;
    /* A result for each event, once a query has needed one. */
    ze_kernel_timestamp_result_t *results;
    uint32_t created;
    struct pool *older;
    struct l0_event events[POOL_SIZE];
};

struct l0_own_events {
    ze_context_handle_t context;
    struct pool *newest;
    uint32_t pool_count;
    struct l0_event *free;
};

static struct map by_context;

static bool check(const char *function, ze_result_t result)
{
    if (result != ZE_RESULT_SUCCESS)
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-no-events",
                     "some Level Zero work has no times: %s gave kernpath %s", function,
                     l0_result_text(result));
    return result == ZE_RESULT_SUCCESS;
}

static bool add_pool(struct l0_own_events *own)
{
    if (own->pool_count == MAX_POOLS) {
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-no-events",
                     "some Level Zero work has no times: over %d commands were unfinished at once",
                     POOL_SIZE * MAX_POOLS);
        return false;
    }
    const ze_event_pool_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
        .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
        .count = POOL_SIZE,
    };
    struct pool *pool = calloc(1, sizeof(*pool));
    if (!pool || !check("zeEventPoolCreate",
                        ze.zeEventPoolCreate(own->context, &description, 0, NULL, &pool->handle))) {
        free(pool);
        return false;
    }
    pool->older = own->newest;
    own->newest = pool;
    own->pool_count++;
    return true;
}

static struct l0_event *create_event(struct l0_own_events *own)
{
    if ((!own->newest || own->newest->created == POOL_SIZE) && !add_pool(own))
        return NULL;
    struct pool *pool = own->newest;
    const ze_event_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
        .index = pool->created,
        .signal = ZE_EVENT_SCOPE_FLAG_HOST,
    };
    struct l0_event *event = &pool->events[pool->created];
    *event = (struct l0_event){.has_timestamps = true, .owner = own};
    if (!check("zeEventCreate", ze.zeEventCreate(pool->handle, &description, &event->handle)))
        return NULL;
    pool->created++;
    return event;
}

struct l0_event *l0_own_event_take(ze_context_handle_t context)
{
    struct l0_own_events *own = l0_object_find(&by_context, context);
    if (UNLIKELY(!own)) {
        if (!(own = l0_object_add(&by_context, context, sizeof(*own))))
            return NULL;
        own->context = context;
    }
    struct l0_event *event = own->free;
    if (!event)
        return l0_event_retain(create_event(own));
    own->free = event->next_free;
    return l0_event_retain(event);
}

struct l0_event *l0_own_event_take_for_query(ze_context_handle_t context)
{
    struct l0_event *event = l0_own_event_take(context);
    if (!event)
        return NULL;
    struct pool *pool = event->owner->newest;
    while ((uintptr_t)event - (uintptr_t)pool->events >= sizeof(pool->events))
        pool = pool->older;
    const ze_host_mem_alloc_desc_t description = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    const size_t size = sizeof(*pool->results);
    void *results = pool->results;
    if (!results && !check("zeMemAllocHost", ze.zeMemAllocHost(context, &description,
                                                               POOL_SIZE * size, size, &results))) {
        l0_event_release(event);
        return NULL;
    }
    pool->results = results;
    event->saved = &pool->results[event - pool->events];
    return event;
}

void l0_own_event_give_back(struct l0_event *event)
{
    event->saved = NULL;
    event->next_free = event->owner->free;
    event->owner->free = event;
}

void l0_own_events_destroy(ze_context_handle_t context)
{
    struct l0_own_events *own = l0_object_take(&by_context, context);
    for (struct pool *pool = own ? own->newest : NULL, *older; pool; pool = older) {
        older = pool->older;
        for (uint32_t i = 0; i < pool->created; i++)
            (void)L0_TRY_TWICE(ze.zeEventDestroy(pool->events[i].handle));
        (void)L0_TRY_TWICE(ze.zeEventPoolDestroy(pool->handle));
        if (pool->results)
            (void)L0_TRY_TWICE(ze.zeMemFree(context, pool->results));
        free(pool);
    }
    free(own);
}

static bool is_idle(const struct l0_own_events *own)
{
    for (const struct pool *pool = own->newest; pool; pool = pool->older) {
        for (uint32_t i = 0; i < pool->created; i++) {
            if (pool->events[i].references || pool->events[i].is_due)
                return false;
        }
    }
    return true;
}

void l0_own_events_destroy_idle(void)
{
    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(&by_context, &position));) {
        const struct l0_own_events *own = map_pointer_of(entry->value);
        if (is_idle(own)) {
            l0_own_events_destroy(own->context);
            position = 0;
        }
    }
}
