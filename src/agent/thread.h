/* The agent's state for each thread of the program, and the guard around every hook. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/own_cost.h"
#include "agent/thread_clock.h"
#include "wire/ring.h"

struct copier;
struct operators;
struct stack_thread;
struct watched_thread;

/* Only its own thread touches it. */
struct agent_thread {
    struct ring_writer ring;
    /* Stamps its records. */
    struct thread_clock clock;
    /* Set between agent_enter() and agent_leave(). */
    bool inside;
    /* The outermost open call, or else this hook, began while no window was open. */
    bool is_outside_window;
    /* How many recorded calls are open. */
    uint16_t depth;
    int saved_errno;
    /* Kept, because each use of errno is a call into the C library. */
    int *errno_address;
    struct own_cost own_cost;
    uint32_t tid, ring_index;
    /* NULL until its first work call, and when there is no host sampling. */
    struct watched_thread *watched;
    /* Owned by stack/. */
    struct stack_thread *stack;
    struct operators *operators;
    /* Unless it is 0, the call path of every call: that of the task which they carry out. */
    uint32_t lent_stack;
    /* From malloc(), once arguments/ has needed one. */
    struct copier *copier;
};

/*
 * Returns NULL when the hook must record nothing: the agent is not recording, this is a forked
 * child, or the thread is already inside the agent. Otherwise agent_leave() must follow, which
 * restores errno. No lock, allocation or system call after a thread's first time.
 */
struct agent_thread *agent_enter(void);
void agent_leave(struct agent_thread *thread);

/*
 * For the agent's own threads, and a vendor's callback that delivers records, which may run inside
 * the agent or outside it. It is not timed as a hook. `thread` is NULL when the agent is not
 * recording.
 */
struct agent_visit {
    struct agent_thread *thread;
    bool was_inside;
};
struct agent_visit agent_visit_begin(void);
void agent_visit_end(struct agent_visit visit);

extern _Atomic bool *_Atomic agent_recording_flag;

/* False in a forked child, and once the recording has ended or failed. */
static inline bool agent_is_recording(void)
{
    return atomic_load_explicit(agent_recording_flag, memory_order_acquire);
}

/* For the life cycle alone. threads_start() returns 0 or a negative errno. */
int threads_start(void);
void threads_stop(void);
void threads_forget_after_fork(void);
