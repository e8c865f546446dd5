/*
 * Most frames enclose no GPU call, so paths are made only when they are asked for. Ranges need not
 * nest: one can end under another that is still open.
 */
#include "import/torch/threads.h"

#include <stdlib.h>
#include <string.h>

#include "base/prefix.h"

#define AUTOGRAD_PREFIX "autograd::engine::evaluate_function: "

enum {
    /* Deeper ranges are left out of paths. */
    MAX_OPEN = 1024,
};

struct range {
    uint64_t end;
    uint32_t name, kind;
    /* Valid for the first `known` of a stack. */
    uint32_t path;
};

struct range_stack {
    ARRAY(struct range) ranges;
    size_t known;
    /* What the known paths start from. */
    uint32_t root;
};

struct torch_thread {
    uint32_t id;
    struct range_stack frames, regions;
    uint64_t backward_end;
    bool has_run_autograd, has_run_steps;
    /* The last path that stood for a caller, and its copy with inferred frames. */
    uint32_t lent_path, inferred_path;
};

void torch_threads_deinit(struct torch_threads *threads)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&threads->by_tid, &position));) {
        struct torch_thread *thread = map_pointer_of(entry->value);
        free(thread->frames.ranges.items);
        free(thread->regions.ranges.items);
    }
    map_deinit_freeing(&threads->by_tid);
    map_deinit(&threads->frames);
}

static struct torch_thread *thread_of(struct torch_threads *threads, uint32_t tid)
{
    struct torch_thread *thread = map_pointer_of(map_get(&threads->by_tid, tid));
    if (thread)
        return thread;
    const struct torch_profile *profile = threads->profile;
    const char *name = torch_profile_name(profile, (uint32_t)map_get(&profile->thread_names, tid));
    struct trace_thread definition = {tid, definitions_add_string(threads->definitions, name)};
    thread = xcalloc(1, sizeof(*thread));
    thread->id = definitions_add(threads->definitions, TRACE_THREAD, &definition);
    map_put(&threads->by_tid, tid, map_value_of(thread));
    return thread;
}

/* An event with no length, at a range's very end, is inside it. */
static void close_before(struct range_stack *stack, const struct torch_event *event)
{
    uint64_t least_end = event->start + (event->end > event->start);
    size_t kept = 0;
    for (size_t i = 0; i < stack->ranges.count; i++) {
        if (stack->ranges.items[i].end < least_end)
            stack->known = MIN_OF(stack->known, kept);
        else
            stack->ranges.items[kept++] = stack->ranges.items[i];
    }
    stack->ranges.count = kept;
}

/* From "model.py(12): forward". The rest, such as "nn.Module: Linear_0", have no place. */
static bool describe_python(struct definitions *definitions, const char *name,
                            struct trace_frame *frame)
{
    const char *close = strstr(name, "): ");
    const char *open = close ? memrchr(name, '(', (size_t)(close - name)) : NULL;
    if (!open)
        return false;
    frame->kind = FRAME_PYTHON;
    frame->function = definitions_add_string(definitions, close + strlen("): "));
    frame->file = definitions_add_text(definitions, name, (size_t)(open - name));
    frame->line = (uint32_t)strtoul(open + 1, NULL, 10);
    return true;
}

static uint32_t frame_of(struct torch_threads *threads, const struct range *range)
{
    uint64_t key = (uint64_t)range->name << 32 | range->kind;
    uint32_t id = (uint32_t)map_get(&threads->frames, key);
    if (id)
        return id;
    const char *name = torch_profile_name(threads->profile, range->name);
    struct trace_frame frame = {
        .offset = NONE64,
        .line = NONE32,
        .kind = range->kind == TORCH_REGION ? FRAME_REGION : FRAME_OPERATOR,
    };
    if (range->kind != TORCH_PYTHON || !describe_python(threads->definitions, name, &frame)) {
        const char *node = after_prefix(name, AUTOGRAD_PREFIX);
        frame.function = definitions_add_string(threads->definitions, node ? node : name);
    }
    id = definitions_add(threads->definitions, TRACE_FRAME, &frame);
    map_put(&threads->frames, key, id);
    return id;
}

static uint32_t path_of(struct torch_threads *threads, struct range_stack *stack, uint32_t root)
{
    if (stack->root != root)
        stack->known = 0;
    stack->root = root;
    uint32_t path = stack->known ? stack->ranges.items[stack->known - 1].path : root;
    for (; stack->known < stack->ranges.count; stack->known++) {
        struct range *range = &stack->ranges.items[stack->known];
        struct trace_path node = {path, frame_of(threads, range)};
        /* An autograd node comes twice: as the engine's step, and as itself. */
        bool is_repeat = stack->known && range->kind == TORCH_OPERATOR &&
                         range->name != range[-1].name &&
                         frame_of(threads, range - 1) == node.frame;
        if (!is_repeat)
            path = definitions_add(threads->definitions, TRACE_PATH, &node);
        range->path = path;
    }
    return path;
}

static bool runs_autograd(const struct torch_threads *threads, const struct torch_thread *thread)
{
    const struct range *first = thread->frames.ranges.items;
    return thread->frames.ranges.count &&
           has_prefix(torch_profile_name(threads->profile, first->name), AUTOGRAD_PREFIX);
}

static void note_backward(struct torch_threads *threads, struct torch_thread *thread,
                          const struct torch_event *event)
{
    if (runs_autograd(threads, thread))
        return;
    /* With two callers at once, neither can be named until both have returned. */
    struct torch_thread *other = threads->in_backward;
    if (other && other != thread && other->backward_end > event->start)
        threads->shared_backward_end =
            MAX_OF(threads->shared_backward_end, MAX_OF(other->backward_end, event->end));
    thread->backward_end = MAX_OF(thread->backward_end, event->end);
    threads->in_backward = thread;
}

void torch_threads_open(struct torch_threads *threads, const struct torch_event *event)
{
    struct torch_thread *thread = thread_of(threads, event->tid);
    struct range_stack *stack = event->kind == TORCH_REGION ? &thread->regions : &thread->frames;
    const char *name = torch_profile_name(threads->profile, event->name);
    thread->has_run_steps |= event->kind == TORCH_REGION && strcmp(name, REGION_PROFILER_STEP) == 0;
    threads->has_python |= event->kind == TORCH_PYTHON;
    if (event->kind == TORCH_PYTHON && has_prefix(name, TORCH_BACKWARD_PREFIX)) {
        close_before(stack, event);
        note_backward(threads, thread, event);
        return;
    }
    close_before(stack, event);
    if (stack->ranges.count < MAX_OPEN)
        ARRAY_PUSH(&stack->ranges, (struct range){event->end, event->name, event->kind, 0});
    if (event->kind == TORCH_OPERATOR && threads->in_forward != thread &&
        !runs_autograd(threads, thread) && !thread->has_run_autograd) {
        threads->has_several_forward_threads = threads->in_forward != NULL;
        threads->in_forward = thread;
    }
    if (event->kind == TORCH_OPERATOR && stack->ranges.count == 1)
        thread->has_run_autograd |= runs_autograd(threads, thread);
}

/* The thread that waits for the autograd node which `thread` runs, or NULL. */
static struct torch_thread *caller_of(const struct torch_threads *threads,
                                      const struct torch_thread *thread, uint64_t time)
{
    /* Callbacks, as of DistributedDataParallel, run on a worker after its last node. */
    bool is_worker = thread->has_run_autograd && !thread->has_run_steps;
    if (!is_worker && !runs_autograd(threads, thread))
        return NULL;
    struct torch_thread *caller = threads->in_backward;
    if (caller && (caller->backward_end < time || threads->shared_backward_end > time))
        return NULL;
    if (!caller && !threads->has_several_forward_threads)
        caller = threads->in_forward;
    return caller == thread ? NULL : caller;
}

static uint32_t infer(struct definitions *definitions, uint32_t path)
{
    if (!path)
        return 0;
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    struct trace_frame frame =
        *(const struct trace_frame *)definitions_get(definitions, TRACE_FRAME, node->frame);
    frame.flags |= FRAME_INFERRED;
    return definitions_extend_path(definitions, infer(definitions, node->parent), &frame);
}

static struct trace_span span_under(struct torch_threads *threads, struct torch_thread *thread,
                                    const struct torch_event *event, uint32_t path, uint32_t region)
{
    close_before(&thread->frames, event);
    close_before(&thread->regions, event);
    return (struct trace_span){
        .start = threads->profile->base_time + event->start,
        .end = threads->profile->base_time + event->end,
        .thread = thread->id,
        .path = path_of(threads, &thread->frames, path),
        .region = path_of(threads, &thread->regions, region),
    };
}

struct trace_span torch_threads_span(struct torch_threads *threads, const struct torch_event *event)
{
    struct torch_thread *thread = thread_of(threads, event->tid);
    close_before(&thread->frames, event);
    struct torch_thread *caller = caller_of(threads, thread, event->start);
    if (!caller)
        return span_under(threads, thread, event, 0, 0);

    struct trace_span outer = span_under(threads, caller, event, 0, 0);
    if (caller->lent_path != outer.path)
        caller->inferred_path = infer(threads->definitions, outer.path);
    caller->lent_path = outer.path;
    return span_under(threads, thread, event, caller->inferred_path, outer.region);
}
