#include "agent/arguments/calls.h"

#include "agent/agent.h"
#include "agent/arguments/copier.h"
#include "agent/arguments/signature.h"
#include "agent/settings.h"
#include "agent/stack/capture.h"

static inline bool has_arguments(const struct api_call *arguments)
{
    if (agent_settings.api != API_ARGS || !arguments->function || !arguments->function->parameters)
        return false;
    /* CUPTI gives no structure for a function that takes nothing. */
    return arguments->parameters ||
           arguments->table->types[arguments->function->parameters].member_count == 0;
}

static bool has_copier(struct agent_thread *thread)
{
    if (UNLIKELY(!thread->copier) && !(thread->copier = copier_create()))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    return thread->copier;
}

bool api_can_read(struct agent_thread *thread, const void *address, size_t size)
{
    return address && has_copier(thread) && copier_can_read(thread->copier, address, size);
}

uint64_t api_call_begin(struct agent_thread *thread, const struct call *call,
                        const struct api_call *arguments)
{
    if (!has_arguments(arguments) || !has_copier(thread))
        return emit_call_begin(thread, call);
    uint32_t signature = signature_id(arguments->table, arguments->function);
    return emit_call_begin_with(thread, call, signature, copier_inputs(thread->copier, arguments));
}

void *api_call_kernel(const struct api_call *arguments)
{
    const struct api_table *table = arguments->table;
    const struct api_member *parameter =
        has_arguments(arguments) ? api_kernel_parameter(table, arguments->function) : NULL;
    if (!parameter)
        return NULL;
    void *const *handle = (const void *)((const char *)arguments->parameters + parameter->value);
    return table->is_indirect ? *(void **)*handle : *handle;
}

void api_call_end(struct agent_thread *thread, uint64_t time, uint32_t result, enum outcome outcome,
                  const struct api_call *arguments)
{
    uint32_t stack = outcome == OUTCOME_FAILED ? stack_capture_failure(thread) : 0;
    struct call_bytes outputs = {0};
    if (has_arguments(arguments) && thread->copier) {
        bool has_succeeded = outcome != OUTCOME_FAILED && outcome != OUTCOME_NOT_READY;
        outputs = copier_outputs(thread->copier, arguments, has_succeeded);
    }
    emit_call_end_with(thread, time, result, outcome, stack, outputs);
}
