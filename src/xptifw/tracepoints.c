/*
 * oneAPI 2025 hands events out as C++ objects with virtual functions. Under the Itanium ABI such an
 * object starts with a pointer to its functions, in the order of their declaration, and each takes
 * the object first. A virtual destructor has two slots: one that only destroys and one that also
 * frees. The objects have no type information, so dynamic_cast and typeid do not work on them.
 */
#include "xptifw/events.h"

#define OWNER(self, face) ((struct event *)((char *)(self)-offsetof(struct event, as_##face)))

typedef void (*slot)(void);

/* A face is part of its event, so it has nothing of its own to destroy. */
static void leave_alone(struct xpti_interface *self)
{
    (void)self;
}

static const char *payload_name(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload->name;
}

static const char *payload_source_file(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload->source_file;
}

static uint32_t payload_line(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload->line;
}

static uint32_t payload_column(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload->column;
}

static uint64_t payload_flags(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload->flags;
}

static int32_t payload_name_id(struct xpti_interface *self)
{
    return (int32_t)OWNER(self, payload)->data.payload->uid[1];
}

static int32_t payload_file_id(struct xpti_interface *self)
{
    return (int32_t)(OWNER(self, payload)->data.payload->uid[0] >> 32);
}

static uint64_t payload_uid(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.unique_id;
}

static bool payload_is_valid(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload->flags != 0;
}

static struct xpti_payload *payload_structure(struct xpti_interface *self)
{
    return OWNER(self, payload)->data.payload;
}

static const slot payload_functions[] = {
    (slot)leave_alone,     (slot)leave_alone,    (slot)payload_name,     (slot)payload_source_file,
    (slot)payload_line,    (slot)payload_column, (slot)payload_flags,    (slot)payload_name_id,
    (slot)payload_file_id, (slot)payload_uid,    (slot)payload_is_valid, (slot)payload_structure,
};

static xpti_result metadata_move(struct event *event, const struct xpti_metadata_item *item,
                                 const char **key, int32_t *value)
{
    event->cursor = item;
    if (!item)
        return XPTI_FALSE;
    *key = xptiLookupString(item->key);
    *value = item->value;
    return XPTI_SUCCESS;
}

static xpti_result metadata_first(struct xpti_interface *self, const char **key, int32_t *value)
{
    struct event *event = OWNER(self, metadata);
    return metadata_move(event, event->data.metadata.first, key, value);
}

static xpti_result metadata_next(struct xpti_interface *self, const char **key, int32_t *value)
{
    struct event *event = OWNER(self, metadata);
    const struct xpti_metadata_item *cursor = event->cursor;
    return metadata_move(event, cursor ? cursor->next : NULL, key, value);
}

static xpti_result metadata_add(struct xpti_interface *self, const char *key, int32_t value)
{
    xpti_result result = xptiAddMetadata(&OWNER(self, metadata)->data, key, value);
    return result == XPTI_DUPLICATE ? XPTI_SUCCESS : result;
}

static size_t metadata_count(struct xpti_interface *self)
{
    return OWNER(self, metadata)->data.metadata.count;
}

static const slot metadata_functions[] = {
    (slot)leave_alone,   (slot)leave_alone,  (slot)metadata_first,
    (slot)metadata_next, (slot)metadata_add, (slot)metadata_count,
};

static struct xpti_interface *event_payload(struct xpti_interface *self)
{
    return &OWNER(self, event)->as_payload;
}

static struct xpti_interface *event_metadata(struct xpti_interface *self)
{
    return &OWNER(self, event)->as_metadata;
}

static uint64_t event_uid(struct xpti_interface *self)
{
    return OWNER(self, event)->data.unique_id;
}

static uint64_t event_instance(struct xpti_interface *self)
{
    return OWNER(self, event)->data.instance_id;
}

static uint16_t event_type(struct xpti_interface *self)
{
    return OWNER(self, event)->data.event_type;
}

static uint16_t event_activity(struct xpti_interface *self)
{
    return OWNER(self, event)->data.activity_type;
}

static uint64_t event_source(struct xpti_interface *self)
{
    return OWNER(self, event)->data.source_id;
}

static uint64_t event_target(struct xpti_interface *self)
{
    return OWNER(self, event)->data.target_id;
}

static uint64_t event_flags(struct xpti_interface *self)
{
    return OWNER(self, event)->flags;
}

static void event_set_activity(struct xpti_interface *self, int activity)
{
    OWNER(self, event)->data.activity_type = (uint16_t)activity;
    OWNER(self, event)->flags |= EVENT_HAS_ACTIVITY;
}

static void event_set_type(struct xpti_interface *self, uint16_t type)
{
    OWNER(self, event)->data.event_type = type;
    OWNER(self, event)->flags |= EVENT_HAS_TYPE;
}

static struct xpti_payload *event_payload_structure(struct xpti_interface *self)
{
    return OWNER(self, event)->data.payload;
}

static struct xpti_event *event_structure(struct xpti_interface *self)
{
    return &OWNER(self, event)->data;
}

static const slot event_functions[] = {
    (slot)leave_alone,     (slot)leave_alone,
    (slot)event_payload,   (slot)event_metadata,
    (slot)event_uid,       (slot)event_instance,
    (slot)event_type,      (slot)event_activity,
    (slot)event_source,    (slot)event_target,
    (slot)event_flags,     (slot)event_set_activity,
    (slot)event_set_type,  (slot)event_payload_structure,
    (slot)event_structure,
};

static struct xpti_interface *tracepoint_payload(struct xpti_interface *self)
{
    return &OWNER(self, tracepoint)->as_payload;
}

static struct xpti_interface *tracepoint_metadata(struct xpti_interface *self)
{
    return &OWNER(self, tracepoint)->as_metadata;
}

static struct xpti_interface *tracepoint_event(struct xpti_interface *self)
{
    return &OWNER(self, tracepoint)->as_event;
}

static uint64_t tracepoint_uid(struct xpti_interface *self)
{
    return OWNER(self, tracepoint)->data.unique_id;
}

static uint64_t tracepoint_instance(struct xpti_interface *self)
{
    return OWNER(self, tracepoint)->data.instance_id;
}

static struct xpti_event *tracepoint_event_structure(struct xpti_interface *self)
{
    return &OWNER(self, tracepoint)->data;
}

static struct xpti_payload *tracepoint_payload_structure(struct xpti_interface *self)
{
    return OWNER(self, tracepoint)->data.payload;
}

static const slot tracepoint_functions[] = {
    (slot)leave_alone,         (slot)xptiDeleteTracepoint,       (slot)tracepoint_payload,
    (slot)tracepoint_metadata, (slot)tracepoint_event,           (slot)tracepoint_uid,
    (slot)tracepoint_instance, (slot)tracepoint_event_structure, (slot)tracepoint_payload_structure,
};

void event_init_interfaces(struct event *event)
{
    event->as_payload.functions = payload_functions;
    event->as_metadata.functions = metadata_functions;
    event->as_event.functions = event_functions;
    event->as_tracepoint.functions = tracepoint_functions;
}

struct xpti_interface *xptiCreateTracepoint(const char *function, const char *file, uint32_t line,
                                            uint32_t column, void *code)
{
    struct xpti_payload payload = {
        .name = function ? function : "<unknown-function>",
        .source_file = file ? file : "<unknown-file>",
        .line = line,
        .column = column,
        .code_pointer = code,
        .flags = XPTI_HAS_NAME | XPTI_HAS_SOURCE_FILE | XPTI_HAS_LINE | XPTI_HAS_COLUMN |
                 (code ? XPTI_HAS_CODE_POINTER : 0),
    };
    struct event *event = event_create(&payload);
    return event ? &event->as_tracepoint : NULL;
}

xpti_result xptiDeleteTracepoint(struct xpti_interface *tracepoint)
{
    if (!tracepoint)
        return XPTI_INVALID_ARGUMENT;
    if (xptiGetTracepointScopeData() == tracepoint)
        xptiUnsetTracepointScopeData();
    event_destroy(OWNER(tracepoint, tracepoint));
    return XPTI_SUCCESS;
}

struct xpti_interface *xptiLookupPayload(uint64_t uid)
{
    struct event *event = event_find(uid);
    return event ? &event->as_payload : NULL;
}

struct xpti_interface *xptiLookupEvent(uint64_t uid)
{
    struct event *event = event_find(uid);
    return event ? &event->as_event : NULL;
}
