/*
 * A caching allocator gives its free blocks back and asks for the same size again. A library that
 * wants a large workspace, or most of the device, asks for less and less from the same place.
 */
#include "analysis/retries.h"

#include <stdlib.h>

struct open_failure {
    uint32_t thread;
    struct memory_failure failure;
};

static uint32_t own_lines(struct retries *retries, uint32_t path)
{
    struct translator *translator = &retries->translator;
    if (!translator->to)
        *translator = (struct translator){.from = retries->definitions, .to = definitions_create()};
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, translator->to, translate_path(translator, path));
    fold_stack(&retries->folder, &stack);
    return stack_store(&stack, translator->to, 0);
}

static bool is_retry(struct retries *retries, const struct memory_failure *failure,
                     const struct trace_memory *success)
{
    return success->bytes >= failure->bytes ||
           (failure->path &&
            own_lines(retries, failure->path) == own_lines(retries, success->span.path));
}

static void add_to(struct memory_failure *sum, const struct memory_failure *later)
{
    uint64_t count = sum->count + later->count;
    if (later->time >= sum->time)
        *sum = *later;
    sum->count = count;
}

static void close_failure(struct retries *retries, const struct memory_failure *failure)
{
    uint32_t key[] = {failure->path, failure->device, failure->kind, failure->is_retried};
    uint32_t id = intern_add(&retries->keys, key, sizeof(key), NULL);
    ARRAY_EXTEND(&retries->holdings->failures, id);
    add_to(&retries->holdings->failures.items[id - 1], failure);
}

static void see_failure(struct retries *retries, const struct trace_memory *allocation,
                        uint32_t device)
{
    struct open_failure new = {
        .thread = allocation->span.thread,
        .failure = {.path = allocation->span.path,
                    .device = device,
                    .kind = allocation->memory_kind,
                    .count = 1,
                    .time = allocation->span.start,
                    .call = allocation->call,
                    .bytes = allocation->bytes},
    };
    for (size_t i = 0; i < retries->open.count; i++) {
        struct open_failure *old = &retries->open.items[i];
        if (old->thread == new.thread && old->failure.path == new.failure.path &&
            old->failure.device == device && old->failure.kind == new.failure.kind) {
            add_to(&old->failure, &new.failure);
            return;
        }
    }
    ARRAY_PUSH(&retries->open, new);
}

void retries_see(struct retries *retries, const struct trace_memory *allocation, uint32_t device)
{
    if (!allocation->address) {
        see_failure(retries, allocation, device);
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < retries->open.count; i++) {
        struct open_failure *open = &retries->open.items[i];
        /* CUDA's runtime tries first and starts the device afterwards, within one call. */
        if (allocation->call && open->failure.call == allocation->call && !--open->failure.count)
            continue;
        if (open->thread != allocation->span.thread || open->failure.device != device) {
            retries->open.items[kept++] = *open;
            continue;
        }
        open->failure.is_retried = is_retry(retries, &open->failure, allocation);
        close_failure(retries, &open->failure);
    }
    retries->open.count = kept;
}

void retries_finish(struct retries *retries)
{
    for (size_t i = 0; i < retries->open.count; i++)
        close_failure(retries, &retries->open.items[i].failure);
    free(retries->open.items);
    intern_deinit(&retries->keys);
    folder_deinit(&retries->folder);
    translator_deinit(&retries->translator);
    if (retries->translator.to)
        definitions_destroy(retries->translator.to);
}
