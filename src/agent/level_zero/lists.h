/* Command lists. A regular one remembers its commands, to act them out each time it is run. */
#pragma once

#include "agent/level_zero/call.h"
#include "agent/level_zero/queues.h"

enum l0_node_kind {
    L0_NODE_WORK,
    /* These three are about an event of the program's. */
    L0_NODE_SIGNAL,
    L0_NODE_WAIT,
    L0_NODE_RESET,
};

/* What a command does, or a part of that. */
struct l0_node {
    enum l0_node_kind kind;
    /* The program's event, which work need not have. */
    ze_event_handle_t handle;
    /* The work's timer, or the event that is signalled or reset. It may be NULL. */
    struct l0_event *event;
    struct wire_work work;
};

struct l0_list {
    ze_context_handle_t context;
    /* NULL for a regular list. */
    struct l0_queue *queue;
    bool is_in_order, can_compute;
    /* Its commands can be changed or copied behind our back, so we add no event to them. */
    bool is_hands_off;
    /* It was run again while it was running, and did not finish in good time. */
    bool has_overrun;
    /* The last that it took part in (captures.h). */
    uint64_t capture;

    struct l0_node *nodes;
    uint32_t count, capacity, work_count;
};

/* NULL for a list whose making we did not see. */
struct l0_list *l0_list_of(ze_command_list_handle_t handle);

/* Acts the node out if the list is immediate, and else keeps it. */
void l0_list_add(struct l0_call *call, struct l0_node *node);

/* Notes that a node has been submitted to `queue` by `call`. */
void l0_node_submit(const struct l0_call *call, const struct l0_node *node, struct l0_queue *queue,
                    const struct l0_submission *submission);

/* Counts a run that bypassed the tracing layer, and clears what it left in our events. */
void l0_list_check_for_unseen_run(const struct l0_list *list);

void l0_lists_forget_context(struct agent_thread *thread, ze_context_handle_t context);

void l0_after_list_create(struct l0_call *call);
void l0_after_immediate_list_create(struct l0_call *call);
void l0_before_list_reset(struct l0_call *call);
void l0_after_list_reset(struct l0_call *call);
void l0_before_list_destroy(struct l0_call *call);
void l0_after_list_destroy(struct l0_call *call);
