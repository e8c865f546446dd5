/*
 * A site is a distinct payload, and lasts as long as the process. xptiMakeEvent() gives every visit
 * of a site the same event, as oneAPI 2024 does: runtimes never release most of those, so one per
 * visit would be a leak. Only a tracepoint has an event of its own, since its maker deletes it.
 */
#include "xptifw/events.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "xptifw/tables.h"

enum {
    PAYLOAD_REGISTERED = 1 << 15,
    PAYLOAD_HAS_UID = 1 << 17,
};

struct site {
    struct xpti_payload payload;
    struct event shared;
    uint64_t visits;
};

/* Under the tables' lock. A site's key gives the id under which `sites` has it. */
static struct intern site_keys;
static struct map sites, events_by_uid;

uint64_t xptiGetUniqueId(void)
{
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

/* One bucket that never grows: to libstdc++, any list is then a valid map. */
static void metadata_init(struct xpti_metadata *metadata)
{
    *metadata = (struct xpti_metadata){.buckets = &metadata->single_bucket,
                                       .bucket_count = 1,
                                       .max_load_factor = 1,
                                       .next_resize = SIZE_MAX};
}

/* Readers take no lock, so an item is whole before it is linked. */
static xpti_result metadata_put(struct xpti_metadata *metadata, uint32_t key, int32_t value)
{
    struct xpti_metadata_item **link = &metadata->first;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (*link) {
        __atomic_store_n(&(*link)->value, value, __ATOMIC_RELEASE);
        return XPTI_DUPLICATE;
    }
    struct xpti_metadata_item *item = malloc(sizeof(*item));
    if (!item)
        return XPTI_FAIL;
    *item = (struct xpti_metadata_item){.key = key, .value = value};
    __atomic_store_n(link, item, __ATOMIC_RELEASE);
    /* A bucket points at the link before its first item. */
    __atomic_store_n(&metadata->single_bucket, &metadata->first, __ATOMIC_RELEASE);
    metadata->count++;
    return XPTI_SUCCESS;
}

static bool event_init(struct event *event, struct site *site)
{
    *event = (struct event){.data = {.unique_id = xptiGetUniqueId(), .payload = &site->payload},
                            .flags = EVENT_HAS_UID | EVENT_HAS_PAYLOAD,
                            .site = site};
    metadata_init(&event->data.metadata);
    event_init_interfaces(event);
    return map_try_put(&events_by_uid, event->data.unique_id, map_value_of(event));
}

/* Replaces the payload's strings by lasting ones, and packs their ids where C++ reads them. */
static void intern_payload(struct xpti_payload *payload)
{
    uint64_t name = tables_add_string(&payload->name);
    uint64_t file = tables_add_string(&payload->source_file);
    uint64_t stack = tables_add_string(&payload->stack_trace);
    payload->uid[0] = file << 32 | payload->line;
    payload->uid[1] = stack << 32 | name;
    payload->uid[2] = (uintptr_t)payload->code_pointer;
    payload->flags |= PAYLOAD_REGISTERED | PAYLOAD_HAS_UID;
}

static struct site *site_of(const struct xpti_payload *given)
{
    if (!given || !given->flags)
        return NULL;
    struct xpti_payload payload = *given;
    intern_payload(&payload);
    const uint64_t key[] = {payload.uid[0], payload.uid[1], payload.uid[2], payload.column};
    uint32_t id = intern_try_add(&site_keys, key, sizeof(key), NULL);
    struct site *site = map_pointer_of(map_get(&sites, id));
    if (site || !id || !(site = calloc(1, sizeof(*site))))
        return site;
    if (!event_init(&site->shared, site) || !map_try_put(&sites, id, map_value_of(site))) {
        map_remove(&events_by_uid, site->shared.data.unique_id);
        free(site);
        return NULL;
    }
    site->payload = payload;
    site->payload.internal = site->shared.data.unique_id;
    return site;
}

struct event *event_create(const struct xpti_payload *payload)
{
    tables_lock();
    struct site *site = site_of(payload);
    struct event *event = site ? malloc(sizeof(*event)) : NULL;
    if (event && event_init(event, site)) {
        event->data.instance_id = ++site->visits;
    } else {
        free(event);
        event = NULL;
    }
    tables_unlock();
    return event;
}

void event_destroy(struct event *event)
{
    if (event == &event->site->shared)
        return;
    tables_lock();
    map_remove(&events_by_uid, event->data.unique_id);
    tables_unlock();
    for (struct xpti_metadata_item *item = event->data.metadata.first, *next; item; item = next) {
        next = item->next;
        free(item);
    }
    free(event);
}

struct event *event_find(uint64_t uid)
{
    tables_lock();
    struct event *event = map_pointer_of(map_get(&events_by_uid, uid));
    tables_unlock();
    return event;
}

uint64_t xptiRegisterPayload(struct xpti_payload *payload)
{
    tables_lock();
    struct site *site = site_of(payload);
    tables_unlock();
    if (!site)
        return 0;
    *payload = site->payload;
    return site->shared.data.unique_id;
}

struct xpti_event *xptiMakeEvent(const char *name, struct xpti_payload *payload, uint16_t type,
                                 int activity, uint64_t *instance)
{
    (void)name;
    tables_lock();
    struct site *site = instance ? site_of(payload) : NULL;
    if (site) {
        *instance = site->shared.data.instance_id = ++site->visits;
        site->shared.data.event_type = type;
        site->shared.data.activity_type = (uint16_t)activity;
        site->shared.flags |= EVENT_HAS_TYPE | EVENT_HAS_ACTIVITY;
    }
    tables_unlock();
    return site ? &site->shared.data : NULL;
}

void xptiReleaseEvent(struct xpti_event *event)
{
    struct event *known = event ? event_find(event->unique_id) : NULL;
    if (known)
        event_destroy(known);
}

const struct xpti_event *xptiFindEvent(uint64_t uid)
{
    tables_lock();
    struct event *event = map_pointer_of(map_get(&events_by_uid, uid));
    bool is_made = event && event->data.instance_id > 0;
    tables_unlock();
    return is_made ? &event->data : NULL;
}

const struct xpti_payload *xptiQueryPayload(struct xpti_event *event)
{
    return event ? event->payload : NULL;
}

const struct xpti_payload *xptiQueryPayloadByUID(uint64_t uid)
{
    struct event *event = event_find(uid);
    return event ? event->data.payload : NULL;
}

xpti_result xptiAddMetadata(struct xpti_event *event, const char *key, int32_t value)
{
    if (!event || !key)
        return XPTI_INVALID_ARGUMENT;
    tables_lock();
    uint32_t id = tables_add_string(&key);
    xpti_result result = id ? metadata_put(&event->metadata, id, value) : XPTI_FAIL;
    tables_unlock();
    return result;
}

struct xpti_metadata *xptiQueryMetadata(struct xpti_event *event)
{
    return event ? &event->metadata : NULL;
}
