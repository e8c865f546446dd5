#include "agent/stack/capture.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "agent/settings.h"
#include "agent/stack/autograd.h"
#include "agent/stack/operators.h"
#include "agent/stack/stack_table.h"
#include "agent/torch/observer.h"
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
    operators_destroy(thread->operators);
    thread->operators = NULL;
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
           !parts->is_torch && parts->python && (parts->python_stack->count || parts->caller.stack);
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

static bool has_state(struct agent_thread *thread)
{
    if (LIKELY(thread->stack) || (thread->stack = stack_thread_create(thread->tid)))
        return true;
    agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    return false;
}

static inline void read_frames(struct stack_thread *state, struct stack_parts *parts)
{
    *parts = (struct stack_parts){.python_stack = &state->python_stack,
                                  .is_torch = agent_settings.has_torch};
    if (agent_settings.stacks != STACKS_NATIVE && (parts->python = python_find()))
        parts->python_hash = python_stack_walk_own(parts->python, &state->python_stack);
    if (state->worker)
        parts->caller = autograd_find_caller(state->worker, parts->python);
    if (state->unwinder && !does_python_suffice(parts))
        unwinder_walk(state->unwinder, &parts->native);
}

static uint32_t walk(struct agent_thread *thread)
{
    if (agent_settings.stacks == STACKS_NONE)
        return 0;
    if (thread->lent_stack)
        return thread->lent_stack;
    if (!has_state(thread))
        return 0;
    struct stack_thread *state = thread->stack;
    struct stack_parts parts;
    read_frames(state, &parts);
    if (agent_settings.host_sampling_hz)
        tell_sampler(thread, parts.caller);
    if (parts.is_torch) {
        torch_attach();
        operators_join(thread->operators, state->unwinder, &state->python_stack, &parts);
    }
    return stack_table_id(&state->seen, &parts);
}

uint32_t stack_capture_operator(struct agent_thread *thread)
{
    if (!has_state(thread))
        return 0;
    struct stack_thread *state = thread->stack;
    struct stack_parts parts;
    read_frames(state, &parts);
    operators_join(thread->operators, state->unwinder, &state->python_stack, &parts);
    operators_cut_inside(thread->operators, &parts);
    return stack_table_id(&state->seen, &parts);
}

uint32_t stack_count_python_frames(struct agent_thread *thread)
{
    const struct python *python = agent_settings.stacks != STACKS_NATIVE ? python_find() : NULL;
    if (!python || !has_state(thread))
        return 0;
    python_stack_walk_own(python, &thread->stack->python_stack);
    return thread->stack->python_stack.count;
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
