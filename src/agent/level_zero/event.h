/*
 * An event, the program's or the agent's own. A command is timed by the event that it signals, its
 * timer, which holds the times of its latest signal until it is reset.
 */
#pragma once

#include "agent/level_zero/loader.h"
#include "agent/level_zero/tick_clock.h"

struct l0_own_events;
struct l0_pending;

struct l0_event {
    /* NULL once it is destroyed. */
    ze_event_handle_t handle;
    /* Held by the program's handle, a list's node, a pending command or an open call. */
    uint32_t references;

    bool has_timestamps;
    /* The program cannot ask for its times, so it may as well be signalled after its command. */
    bool can_be_displaced;
    /* A new signal replaces one that is under way. */
    bool is_counter_based;

    /* A signal has been submitted, and not yet seen. */
    bool is_due;
    /* More than one has. The times say nothing until all of them are known to be over. */
    bool is_contested;
    /* The command that the latest signal belongs to, if it is work. */
    struct l0_pending *pending;
    /* What the last signal left. While a device's reset is under way, the event still has it. */
    struct interval seen;

    /* Where it is in the regular list that last got it. */
    uint32_t last_node;
    /* The last in which a command was to signal it (captures.h). */
    uint64_t capture;

    /* For the program's: its pool's handle, or NULL. */
    ze_event_pool_handle_t pool;
    /* For the agent's. */
    struct l0_own_events *owner;
    struct l0_event *next_free;
    /* If not NULL, the event is that of a query, which puts another event's times here. */
    const ze_kernel_timestamp_result_t *saved;
};

/* Both take NULL. */
struct l0_event *l0_event_retain(struct l0_event *event);
void l0_event_release(struct l0_event *event);

enum l0_reading {
    L0_NOT_YET,
    L0_TIMED,
    /* It is signalled, and the driver gives no times. */
    L0_UNTIMED,
    /* It is destroyed, or the driver does not answer. */
    L0_UNKNOWN,
};

enum l0_reading l0_event_read(const struct l0_event *event, struct interval *ticks);

/* The signal that was due has come. Resets an event of the agent's. */
void l0_event_consume(struct l0_event *event, struct interval ticks);
