#include "agent/stack/capture.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "agent/settings.h"
#include "agent/stack/autograd.h"
#include "agent/stack/stack_table.h"
#include "agent/watched.h"

struct stack_thread {
    /* NULL when native frames are not wanted. */
    struct unwinder *unwinder;
    /* NULL unless this is one of autograd's threads. */
    struct autograd_worker *worker;
    struct map seen;
    struct python_stack python_stack;
};

static struct stack_thread *stack_thread_create(uint32_t tid)
{
    struct stack_thread *state = calloc(1, sizeof(*state));
    if (!state)
        return NULL;
    if (agent_settings.stacks != STACKS_PYTHON && !(state->unwinder = unwinder_create())) {
        free(state);
        return NULL;
    }
    if (agent_settings.stacks != STACKS_NATIVE)
        state->worker = autograd_worker_create(tid);
    return state;
}

void stack_thread_end(struct agent_thread *thread)
{
    struct stack_thread *state = thread->stack;
    if (!state)
        return;
    if (state->unwinder)
        unwinder_destroy(state->unwinder);
    autograd_worker_destroy(state->worker);
    map_deinit(&state->seen);
    free(state);
    thread->stack = NULL;
}

/* Under PyTorch, native frames would be nearly half of what --light costs. */
static bool does_python_suffice(const struct stack_parts *parts)
{
    return agent_settings.sampling.is_light && agent_settings.stacks == STACKS_AUTO &&
           parts->python && (parts->python_stack->count || parts->caller.stack);
}

/* The sampler cannot find these by itself. */
static void tell_sampler(struct agent_thread *thread, struct stack_caller caller)
{
    if (UNLIKELY(!thread->watched))
        watched_add(thread);
    struct watched_thread *watched = thread->watched;
    const struct python_stack *stack = &thread->stack->python_stack;
    atomic_store_explicit(&watched->python_state, stack->own_state, memory_order_relaxed);
    atomic_store_explicit(&watched->python_root, python_stack_root(stack), memory_order_relaxed);
    atomic_store_explicit(&watched->caller_stack, caller.stack, memory_order_relaxed);
    atomic_store_explicit(&watched->caller_tid, caller.tid, memory_order_relaxed);
    atomic_store_explicit(&watched->is_autograd, thread->stack->worker, memory_order_relaxed);
}

static uint32_t walk(struct agent_thread *thread)
{
    if (agent_settings.stacks == STACKS_NONE)
        return 0;
    if (thread->lent_stack)
        return thread->lent_stack;
    if (UNLIKELY(!thread->stack) && !(thread->stack = stack_thread_create(thread->tid))) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return 0;
    }
    struct stack_thread *state = thread->stack;
    struct stack_parts parts = {.python_stack = &state->python_stack};
    if (agent_settings.stacks != STACKS_NATIVE && (parts.python = python_find()))
        parts.python_hash = python_stack_walk_own(parts.python, &state->python_stack);
    if (state->worker)
        parts.caller = autograd_find_caller(state->worker, parts.python);
    if (state->unwinder && !does_python_suffice(&parts))
        unwinder_walk(state->unwinder, &parts.native);
    if (agent_settings.host_sampling_hz)
        tell_sampler(thread, parts.caller);
    return stack_table_id(&state->seen, &parts);
}

uint32_t stack_capture(struct agent_thread *thread)
{
    /* One walk makes the thread known to the sampler: it may hang before a window opens. */
    if (UNLIKELY(thread->is_outside_window) && !thread->watched && agent_settings.host_sampling_hz)
        walk(thread);
    bool is_wanted = agent_settings.stacks_of == STACKS_OF_WORK && !thread->is_outside_window;
    return is_wanted ? walk(thread) : 0;
}

uint32_t stack_capture_failure(struct agent_thread *thread)
{
    return thread->is_outside_window ? 0 : walk(thread);
}

uint32_t stack_capture_skipped(struct agent_thread *thread)
{
    bool is_wanted = agent_settings.stacks_of == STACKS_OF_WORK && thread->is_outside_window;
    return is_wanted ? walk(thread) : 0;
}
