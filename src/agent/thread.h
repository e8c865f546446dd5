/* The agent's state for each thread of the program, and the guard around every hook. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/ring.h"

struct stack_thread;

/* Only its own thread touches it. */
struct agent_thread {
    struct ring_writer ring;
    /* Set between agent_enter() and agent_leave(). */
    bool inside;
    /* How many recorded calls are open. */
    uint16_t depth;
    int saved_errno;
    uint32_t tid;
    /* Owned by stack/. */
    struct stack_thread *stack;
};

/*
 * Returns NULL when the hook must record nothing: the agent is not recording, this is a forked
 * child, or the thread is already inside the agent. Otherwise agent_leave() must follow, which
 * restores errno. No lock, allocation or system call after a thread's first time.
 */
struct agent_thread *agent_enter(void);
void agent_leave(struct agent_thread *thread);

/*
 * For a vendor's callback that delivers records, which may run inside the agent or outside it.
 * Returns NULL when the agent is not recording.
 */
struct agent_visit {
    struct agent_thread *thread;
    bool was_inside;
};
struct agent_visit agent_visit_begin(void);
void agent_visit_end(struct agent_visit visit);

/* False in a forked child, and once the recording has ended or failed. One load. */
bool agent_is_recording(void);

/* For the life cycle alone. */
int threads_init(void);
void threads_set_recording(bool recording);
