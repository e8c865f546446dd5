#include "agent/opencl/wrapped.h"

#include <pthread.h>
#include <string.h>

#include "agent/define.h"
#include "agent/opencl/kernel.h"
#include "agent/opencl/route.h"
#include "agent/publish/publish.h"
#include "agent/settings.h"
#include "agent/tables/opencl.h"

static _Thread_local struct opencl_wrapped *innermost;

/* Constant once read_wishes() has returned. */
static bool hook_records[OPENCL_TABLE_SIZE];
static bool wrappers_are_wanted;

static void read_wishes(void)
{
#define RECORDED_NAME(name, class) CLASS_##class == CLASS_OTHER ? NULL : #name,
    static const char *const recorded[] = {OPENCL_FUNCTIONS(RECORDED_NAME)};

    struct settings settings;
    settings_read(&settings);
    wrappers_are_wanted = settings.api != API_WORK || publish_has_subscribers();
    for (size_t i = 0; wrappers_are_wanted && i < ARRAY_LENGTH(recorded); i++) {
        const struct api_function *function =
            recorded[i] ? api_function_named(&opencl_table, recorded[i]) : NULL;
        if (function)
            hook_records[function - opencl_table.functions] = true;
    }
}

bool opencl_wrappers_are_wanted(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_wishes);
    return wrappers_are_wanted;
}

void opencl_entry_points(cl_icd_dispatch *table)
{
    *table = opencl_hooks;
    for (uint32_t slot = 0; opencl_wrappers_are_wanted() && slot < OPENCL_SLOT_COUNT; slot++) {
        void *wrapper = opencl_wrapper(slot);
        memcpy((void **)table + slot, &wrapper, sizeof(wrapper));
    }
}

static void *slot_of(const cl_icd_dispatch *table, uint32_t slot)
{
    void *function;
    memcpy(&function, (void *const *)table + slot, sizeof(function));
    return function;
}

static void *inner_function(uint32_t number, const void *object)
{
    if (number >= OPENCL_SLOT_COUNT)
        return opencl_extension_under_wrapper(number, object);
    void *hook = slot_of(&opencl_hooks, number);
    return hook ? hook : slot_of(opencl_next(object), number);
}

static const char *name_of(const struct opencl_wrapped *wrapped)
{
    return api_function_name(&opencl_table, wrapped->arguments.function);
}

static struct xpti_function published(const struct opencl_wrapped *wrapped, void *returned)
{
    return (struct xpti_function){.id = wrapped->number,
                                  .name = name_of(wrapped),
                                  .arguments = (void *)wrapped->arguments.parameters,
                                  .result = returned};
}

static uint64_t open_call(struct agent_thread *thread, struct opencl_wrapped *wrapped,
                          const struct call *call)
{
    uint64_t time = api_call_begin(thread, call, &wrapped->arguments);
    wrapped->is_open = true;
    wrapped->depth = thread->depth;
    return time;
}

static void open_other_call(struct agent_thread *thread, struct opencl_wrapped *wrapped,
                            cl_kernel kernel)
{
    /* Two threads may both define one; the collector makes one function of them. */
    static _Atomic uint32_t ids[OPENCL_TABLE_SIZE];
    struct call call = {.function = ids[wrapped->number]};
    if (UNLIKELY(!call.function))
        ids[wrapped->number] = call.function =
            define_function(SOURCE_OPENCL, CLASS_OTHER, name_of(wrapped));
    if (kernel && agent_settings.api == API_ARGS)
        call.name = opencl_kernel_name(kernel);
    open_call(thread, wrapped, &call);
}

void *opencl_wrapped_begin(struct opencl_wrapped *wrapped, uint32_t number, const void *parameters,
                           const void *object, cl_kernel kernel)
{
    *wrapped = (struct opencl_wrapped){
        .outer = innermost,
        .number = number,
        .arguments = {&opencl_table, &opencl_table.functions[number], parameters, NULL},
    };
    innermost = wrapped;
    struct agent_thread *thread = opencl_enter();
    if (thread) {
        if (publish_open(PUBLISH_OPENCL)) {
            struct xpti_function function = published(wrapped, NULL);
            publish_begin(PUBLISH_OPENCL, &function);
        }
        if (agent_settings.api != API_WORK && !hook_records[number])
            open_other_call(thread, wrapped, kernel);
        agent_leave(thread);
    }
    return inner_function(number, object);
}

void opencl_wrapped_end(struct opencl_wrapped *wrapped, cl_int result, void *returned)
{
    innermost = wrapped->outer;
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    if (wrapped->is_open) {
        uint64_t time = wrapped->end_time ? wrapped->end_time : thread_clock_now(&thread->clock);
        wrapped->arguments.returned = returned;
        api_call_end(thread, time, opencl_result_name(result),
                     result == CL_SUCCESS ? wrapped->outcome : OUTCOME_FAILED, &wrapped->arguments);
    }
    if (publish_is_heard(PUBLISH_OPENCL)) {
        struct xpti_function function = published(wrapped, returned);
        publish_end(PUBLISH_OPENCL, &function);
    }
    agent_leave(thread);
}

uint64_t opencl_wrapped_emit_begin(struct agent_thread *thread, const struct call *call)
{
    struct opencl_wrapped *wrapped = innermost;
    bool is_for_hook = wrapped && !wrapped->is_open && hook_records[wrapped->number];
    return is_for_hook ? open_call(thread, wrapped, call) : emit_call_begin(thread, call);
}

uint64_t opencl_wrapped_emit_end(struct agent_thread *thread, cl_int result, enum outcome outcome)
{
    struct opencl_wrapped *wrapped = innermost;
    if (!wrapped || !wrapped->is_open || wrapped->depth != thread->depth)
        return emit_call_end(thread, opencl_result_name(result), outcome);
    wrapped->outcome = outcome;
    return wrapped->end_time = thread_clock_now(&thread->clock);
}

const void *opencl_context_vendor(const cl_context_properties *properties, cl_uint device_count,
                                  const cl_device_id *devices)
{
    /* Under a layer alone the vendor does not matter, and no loader has read these yet. */
    if (!opencl_icd_has_patched())
        return NULL;
    for (; properties && properties[0]; properties += 2) {
        if (properties[0] == CL_CONTEXT_PLATFORM && properties[1])
            return (const void *)properties[1];
    }
    return device_count && devices ? devices[0] : opencl_icd_chosen_vendor();
}
