/*
 * Streams and their callbacks. Notifying takes no lock: a listener is appended under the tables'
 * lock with a release store and is never freed, only switched off. Registering the same callback
 * again reuses its node, so the lists stay as short as the subscribers' code.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "xptifw/api.h"
#include "xptifw/subscribers.h"
#include "xptifw/tables.h"

enum {
    BYTE_VALUES = UINT8_MAX + 1
};

struct listener {
    struct listener *_Atomic next;
    xpti_callback callback;
    uint16_t type;
    atomic_bool is_active;
};

struct stream {
    _Atomic uint32_t active_count;
    /* By the type's low byte; only tools' own types have a high one. */
    struct listener *_Atomic listeners[BYTE_VALUES];
};

/* The pages of streams that nobody uses are never touched. */
static struct stream streams[BYTE_VALUES];
static struct intern names;

uint8_t xptiRegisterStream(const char *name)
{
    return tables_small_id(&names, name);
}

/* The link that holds this listener, or else the empty one at the end of its list. */
static struct listener *_Atomic *link_of(struct stream *stream, uint16_t type,
                                         xpti_callback callback)
{
    struct listener *_Atomic *link = &stream->listeners[(uint8_t)type];
    while (*link && ((*link)->type != type || (*link)->callback != callback))
        link = &(*link)->next;
    return link;
}

/* Returns whether that changed anything. */
static bool set_active(struct stream *stream, struct listener *listener, bool is_active)
{
    if (atomic_exchange(&listener->is_active, is_active) == is_active)
        return false;
    stream->active_count += is_active ? 1 : -1;
    return true;
}

static xpti_result listen(struct stream *stream, uint16_t type, xpti_callback callback)
{
    struct listener *_Atomic *link = link_of(stream, type, callback);
    if (*link)
        return set_active(stream, *link, true) ? XPTI_UNDELETE : XPTI_DUPLICATE;
    struct listener *listener = malloc(sizeof(*listener));
    if (!listener)
        return XPTI_FAIL;
    *listener = (struct listener){.callback = callback, .type = type};
    set_active(stream, listener, true);
    *link = listener;
    return XPTI_SUCCESS;
}

xpti_result xptiRegisterCallback(uint8_t stream, uint16_t type, xpti_callback callback)
{
    if (!callback || !stream)
        return XPTI_INVALID_ARGUMENT;
    tables_lock();
    xpti_result result = listen(&streams[stream], type, callback);
    tables_unlock();
    return result;
}

xpti_result xptiUnregisterCallback(uint8_t stream, uint16_t type, xpti_callback callback)
{
    if (!callback)
        return XPTI_INVALID_ARGUMENT;
    tables_lock();
    struct listener *listener = *link_of(&streams[stream], type, callback);
    bool was_active = listener && set_active(&streams[stream], listener, false);
    tables_unlock();
    if (!listener)
        return XPTI_NOT_FOUND;
    return was_active ? XPTI_SUCCESS : XPTI_DUPLICATE;
}

static bool hears(const struct listener *listener, uint16_t type)
{
    return listener->type == type && listener->is_active;
}

bool xptiCheckTraceEnabled(uint16_t stream, uint16_t type)
{
    /* One byte is all that newer callers pass. */
    const struct stream *checked = &streams[(uint8_t)stream];
    if (!subscribers_are_tracing())
        return false;
    if (!type)
        return checked->active_count > 0;
    const struct listener *listener = checked->listeners[(uint8_t)type];
    while (listener && !hears(listener, type))
        listener = listener->next;
    return listener != NULL;
}

/* These types say all in their data. The others mean nothing without an event. */
static bool may_lack_event(uint16_t type)
{
    return type == XPTI_FUNCTION_BEGIN || type == XPTI_FUNCTION_END ||
           type == XPTI_FUNCTION_WITH_ARGS_BEGIN || type == XPTI_FUNCTION_WITH_ARGS_END ||
           (type >= XPTI_MEM_ALLOC_BEGIN && type <= XPTI_ACCESSOR) || type == XPTI_DIAGNOSTICS;
}

xpti_result xptiNotifySubscribers(uint8_t stream, uint16_t type, struct xpti_event *parent,
                                  struct xpti_event *event, uint64_t instance, const void *data)
{
    if (!subscribers_are_tracing())
        return XPTI_FALSE;
    if (!event && !(data && may_lack_event(type)))
        return XPTI_INVALID_ARGUMENT;
    const struct listener *listener = streams[stream].listeners[(uint8_t)type];
    for (; listener; listener = listener->next) {
        if (hears(listener, type))
            listener->callback(type, parent, event, instance, data);
    }
    return XPTI_SUCCESS;
}

xpti_result xptiInitialize(const char *stream, uint32_t major, uint32_t minor, const char *version)
{
    if (!stream || !version)
        return XPTI_INVALID_ARGUMENT;
    subscribers_announce(stream, major, minor, version);
    return XPTI_SUCCESS;
}

xpti_result xptiUnregisterStream(const char *name)
{
    if (!name)
        return XPTI_INVALID_ARGUMENT;
    /* First, so that other threads start no callback while a subscriber is cleaning up. */
    struct stream *stream = &streams[xptiRegisterStream(name)];
    xpti_result result = XPTI_NOT_FOUND;
    tables_lock();
    for (size_t i = 0; i < BYTE_VALUES; i++) {
        for (struct listener *each = stream->listeners[i]; each; each = each->next) {
            set_active(stream, each, false);
            result = XPTI_SUCCESS;
        }
    }
    tables_unlock();
    subscribers_finish(name);
    return result;
}

void xptiFinalize(const char *stream)
{
    xptiUnregisterStream(stream);
}
