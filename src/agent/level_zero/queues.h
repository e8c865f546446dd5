/* Commands that have been submitted and not yet reported, by the queue that runs them. */
#pragma once

#include "agent/emit.h"
#include "agent/level_zero/devices.h"
#include "agent/level_zero/event.h"

/* A command queue, or an immediate list's. */
struct l0_queue {
    uint32_t id;
    ze_context_handle_t context;
    struct l0_device *device;

    /* The rest is for queues.c alone. */
    struct l0_pending *oldest, *newest;
    uint32_t added;
    /* Where the last command that was reported ended. */
    uint64_t last_end_ticks, last_end;
    /* The program's queue is destroyed, and this one ends with its last command. */
    bool is_retired;
    struct l0_queue *next;
};

/* NULL when memory ran out. Retiring takes NULL. */
struct l0_queue *l0_queue_create(ze_context_handle_t context, struct l0_device *device);
void l0_queue_retire(struct agent_thread *thread, struct l0_queue *queue);

/* The call that submitted some work. */
struct l0_submission {
    uint64_t correlation, begin;
};

/* Reports `work` when its timer is signalled. With no timer, it does so at once, with no times. */
void l0_queue_add(struct agent_thread *thread, struct l0_queue *queue, const struct wire_work *work,
                  struct l0_event *timer, const struct l0_submission *submission);

/* Reports finished commands. It waits for none, and gives up after a few unfinished ones. */
void l0_queue_collect(struct agent_thread *thread, struct l0_queue *queue);

/* A wait has shown that this submission is over. */
void l0_queue_finish(struct agent_thread *thread, struct l0_queue *queue, uint64_t correlation);
/* The same for all whose calls returned before `time`; and for each queue of a device. */
void l0_queue_finish_before(struct agent_thread *thread, struct l0_queue *queue, uint64_t time);
void l0_queues_finish_before(struct agent_thread *thread, ze_device_handle_t device, uint64_t time);

/* Returns whether there is a command whose end is worth waiting for. */
bool l0_queues_collect_all(struct agent_thread *thread);

/* Counts what is unfinished in a context, or everywhere for NULL, as never seen to finish. */
void l0_queues_abandon(struct agent_thread *thread, ze_context_handle_t context);

/* The rest act on a timer's pending command. The first three take any event, or NULL. */

/* Before something else signals or resets the event: the command is read now, or never. */
void l0_timer_vacate(struct agent_thread *thread, struct l0_event *event);
/* After such a signal, or such a reset, has been submitted to a device. */
void l0_timer_expect(struct agent_thread *thread, struct l0_event *event);
void l0_timer_expect_reset(struct agent_thread *thread, struct l0_event *event);

/* Reports it if it has finished. */
void l0_timer_collect(struct agent_thread *thread, struct l0_event *event);
/* The program has vouched that no device uses the event any more. */
void l0_timer_finish(struct agent_thread *thread, struct l0_event *event);
/* From now on `to` has the times of the command that is pending on `from`. */
void l0_timer_hand_over(struct l0_event *from, struct l0_event *to);
/* NULL with no pending command. */
struct l0_queue *l0_timer_queue(const struct l0_event *event);
/* The node of a regular list that the pending command is, or 0. */
uint64_t l0_timer_node(const struct l0_event *event);
