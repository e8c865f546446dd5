/*
 * Autograd numbers the nodes that a thread makes. When an operator ends, the numbers that were
 * given out since it began are its nodes', unless an inner operator has claimed them. Its call path
 * is stored under those numbers, and a node that runs finds it again by its own.
 */
#include "agent/torch/observer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/regions.h"
#include "agent/settings.h"
#include "agent/stack/capture.h"
#include "agent/stack/loader.h"
#include "agent/stack/operators.h"
#include "agent/torch/library.h"

/* The engine puts this around a node, and around the sums of gradients that follow it. */
#define EVALUATE_PREFIX "autograd::engine::evaluate_function: "

enum {
    /* A node is forgotten once this power of two of later ones were made. */
    ORIGIN_BITS = 18,
    /* How far up the stack the guard of an operator can be, from its observer. */
    MAX_GUARD_DISTANCE = 64 * 1024,
};

enum progress {
    SEARCHING,
    /* By one thread, which the others do not wait for. */
    EXAMINING,
    SETTLED,
};

static _Atomic enum progress progress;
/* The loader's stamp at the last search. */
static _Atomic uint64_t searched;

/* Constant once an observer is installed. */
static struct torch_library torch;
static uint32_t domain;

/* The upper half of each tells which node it is of, and the lower half is a stack. */
static _Atomic uint64_t origins[1 << ORIGIN_BITS];

static _Atomic uint64_t *origin_slot(struct torch_node node)
{
    /* It keeps threads far apart. */
    const uint64_t golden_share = 162013;
    return &origins[(node.sequence + node.creator * golden_share) % ARRAY_LENGTH(origins)];
}

static uint32_t origin_tag(struct torch_node node)
{
    const unsigned lap_bits = 16;
    return (uint32_t)(node.creator << lap_bits) | (uint16_t)(node.sequence >> ORIGIN_BITS);
}

/* The call path that made the node, or 0. */
static uint32_t origin_of(struct torch_node node)
{
    uint64_t entry = atomic_load_explicit(origin_slot(node), memory_order_relaxed);
    return entry >> 32 == origin_tag(node) ? (uint32_t)entry : 0;
}

static void claim_nodes(struct agent_thread *thread, uint64_t first)
{
    uint64_t end = torch.next_sequence();
    if (LIKELY(first == end) || thread->is_outside_window)
        return;
    uint32_t stack = 0;
    for (struct torch_node node = {first, torch.thread_number()}; node.sequence < end;
         node.sequence++) {
        if (origin_of(node))
            continue;
        if (!stack && !(stack = stack_capture_operator(thread)))
            return;
        atomic_store_explicit(origin_slot(node), (uint64_t)origin_tag(node) << 32 | stack,
                              memory_order_relaxed);
    }
}

/* A guard on the heap need not end in order, or on this thread, and marks no place in a stack. */
static bool is_on_stack(const struct torch_guard *guard)
{
    return (uintptr_t)guard - (uintptr_t)__builtin_frame_address(0) < MAX_GUARD_DISTANCE;
}

static struct open_operator *push(struct agent_thread *thread, const struct torch_guard *guard)
{
    const char *name = torch.name_of(guard);
    size_t length = strlen(name), prefix = strlen(EVALUATE_PREFIX);
    bool awaits_node = length > prefix && memcmp(name, EVALUATE_PREFIX, prefix) == 0;
    size_t skipped = awaits_node ? prefix : 0;
    struct open_operator *open =
        operators_push(&thread->operators, (uintptr_t)guard, name + skipped, length - skipped);
    if (open) {
        open->awaits_node = awaits_node;
        open->first_sequence = torch.next_sequence();
    }
    return open;
}

static struct torch_context **begin_operator(struct torch_context **result,
                                             const struct torch_guard *guard)
{
    *result = NULL;
    struct agent_thread *thread = is_on_stack(guard) ? agent_enter() : NULL;
    if (!thread)
        return result;
    struct open_operator *open = push(thread, guard);
    if (open)
        open->has_more_shapes = !torch_read_shapes(&torch, guard, open->shapes,
                                                   ARRAY_LENGTH(open->shapes), &open->shape_length);
    agent_leave(thread);
    return result;
}

static struct torch_context **begin_node(struct torch_context **result,
                                         const struct torch_guard *guard)
{
    *result = NULL;
    struct agent_thread *thread = is_on_stack(guard) ? agent_enter() : NULL;
    if (!thread)
        return result;
    struct open_operator *open = operators_innermost(thread->operators);
    if (!open || !open->awaits_node)
        open = push(thread, guard);
    if (open) {
        open->awaits_node = false;
        open->origin = origin_of(torch_node_of(&torch, guard));
        open->outer_python_count = open->origin ? stack_count_python_frames(thread) : 0;
    }
    agent_leave(thread);
    return result;
}

static void end_operator(const struct torch_guard *guard, struct torch_context *context)
{
    (void)context;
    struct agent_thread *thread = is_on_stack(guard) ? agent_enter() : NULL;
    if (!thread)
        return;
    const struct open_operator *open = operators_return_to(thread->operators, (uintptr_t)guard);
    if (open) {
        claim_nodes(thread, open->first_sequence);
        operators_pop(thread->operators);
    }
    agent_leave(thread);
}

struct range {
    struct torch_context context;
    uint64_t region;
};

static void destruct_range(struct torch_context *context)
{
    (void)context;
}

static void free_range(struct torch_context *context)
{
    free(context);
}

/* A data loader's forked workers have ranges too, which are no loss to the parent's recording. */
static struct torch_context **begin_range(struct torch_context **result,
                                          const struct torch_guard *guard)
{
    static const struct torch_context_class class = {destruct_range, free_range};
    *result = NULL;
    if (!agent_is_recording() || torch.is_asynchronous(guard))
        return result;
    struct range *range = malloc(sizeof(*range));
    if (!range) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return result;
    }
    *range = (struct range){{&class}, regions_start(domain, torch.name_of(guard))};
    *result = &range->context;
    return result;
}

static void end_range(const struct torch_guard *guard, struct torch_context *context)
{
    (void)guard;
    if (context && agent_is_recording())
        regions_end(((const struct range *)context)->region);
}

static void observe(void)
{
    static const struct torch_observer observers[] = {
        {begin_operator, end_operator, 1, .scopes[TORCH_SCOPE_OPERATOR] = true,
         .needs_inputs = true},
        {begin_node, end_operator, 1, .scopes[TORCH_SCOPE_NODE] = true},
        {begin_range, end_range, 1, .scopes[TORCH_SCOPE_RANGE] = true},
    };
    domain = define_string("PyTorch");
    for (size_t i = 0; i < ARRAY_LENGTH(observers); i++)
        torch.observe_all_threads(observers[i]);
}

void torch_attach(void)
{
    if (LIKELY(!agent_settings.has_torch || progress != SEARCHING))
        return;
    uint64_t stamp = loader_stamp().changes;
    enum progress expected = SEARCHING;
    if (stamp == searched || !atomic_compare_exchange_strong(&progress, &expected, EXAMINING))
        return;
    const char *reason = NULL;
    enum torch_verdict verdict = torch_library_open(&torch, &reason);
    if (verdict == TORCH_SUPPORTED)
        observe();
    else if (verdict == TORCH_UNSUPPORTED)
        agent_notice(SEVERITY_WARNING, "torch-version",
                     "--torch has no effect on this PyTorch, because %s; 2.3, 2.9 and 2.11 are "
                     "known to work",
                     reason);
    searched = stamp;
    progress = verdict == TORCH_ABSENT ? SEARCHING : SETTLED;
}

void torch_finish(void)
{
    if (agent_settings.has_torch && progress == SEARCHING)
        agent_notice(SEVERITY_WARNING, "torch-missing",
                     "--torch has no effect on a process that had not loaded PyTorch's "
                     "libtorch_cpu.so when it used a GPU");
}
