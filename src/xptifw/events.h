/* Events, and the places in the program that they come from. */
#pragma once

#include "xptifw/api.h"

/* What C++ sees as a base class with virtual functions. */
struct xpti_interface {
    const void *functions;
};

enum event_flag {
    EVENT_HAS_UID = 1,
    EVENT_HAS_TYPE = 1 << 3,
    EVENT_HAS_ACTIVITY = 1 << 4,
    EVENT_HAS_PAYLOAD = 1 << 5,
};

struct site;

struct event {
    struct xpti_event data;
    /* The member that oneAPI 2025 appends to the above. */
    uint64_t flags;
    struct site *site;
    /* For tracepoints.c: the four C++ faces of this object, and next_item()'s position. */
    struct xpti_interface as_tracepoint, as_event, as_payload, as_metadata;
    const struct xpti_metadata_item *cursor;
};

/* Gives a new event its C++ faces. */
void event_init_interfaces(struct event *event);

/* An event of its own for one visit of a place. NULL for an empty payload or with no memory. */
struct event *event_create(const struct xpti_payload *payload);

/* Does nothing to the event that all visits of a place share. */
void event_destroy(struct event *event);

/* Also finds the shared event of a place that was only registered. NULL for an unknown uid. */
struct event *event_find(uint64_t uid);
