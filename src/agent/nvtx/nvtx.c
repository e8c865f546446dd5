/*
 * NVTX ranges and marks, through the agent's own function table.
 *
 * Handles need no tables: a domain's is the string id of its name, and a registered string's is its
 * text.
 */
#include <pthread.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/nvtx/abi.h"
#include "agent/nvtx/names.h"
#include "agent/nvtx/nccl.h"
#include "agent/nvtx/payloads.h"
#include "agent/regions.h"
#include "agent/thread.h"

enum {
    DEFAULT_DOMAIN = 0,
};

static int domain_pop(uintptr_t domain)
{
    return regions_pop(domain);
}

static struct nvtx_payloads payloads_of(const struct nvtx_attributes *attributes)
{
    if (!attributes || attributes->payload_type != NVTX_ABI_EXTENDED_PAYLOAD)
        return (struct nvtx_payloads){0};
    return (struct nvtx_payloads){attributes->payloads, attributes->payload_count};
}

static const char *message_of(uintptr_t domain, const struct nvtx_attributes *attributes,
                              struct nvtx_text *text)
{
    if (!attributes)
        return NULL;
    switch (attributes->message_type) {
    case NVTX_ABI_MESSAGE_NARROW:
    case NVTX_ABI_MESSAGE_REGISTERED:
        return attributes->message;
    case NVTX_ABI_MESSAGE_WIDE:
        return nvtx_narrow(attributes->message, text);
    default:
        return payloads_message(domain, payloads_of(attributes), text);
    }
}

static void domain_mark(uintptr_t domain, const struct nvtx_attributes *attributes)
{
    struct nvtx_text text;
    regions_mark(domain, message_of(domain, attributes, &text));
}

static uint64_t domain_start(uintptr_t domain, const struct nvtx_attributes *attributes)
{
    struct nvtx_text text;
    return regions_start(domain, message_of(domain, attributes, &text));
}

static void domain_end(uintptr_t domain, uint64_t id)
{
    (void)domain;
    regions_end(id);
}

static int domain_push(uintptr_t domain, const struct nvtx_attributes *attributes)
{
    struct nvtx_text text;
    const char *name = message_of(domain, attributes, &text);
    int depth = regions_push(domain, name);
    nccl_note_range(domain, name, payloads_of(attributes));
    return depth;
}

static void mark_attributes(const struct nvtx_attributes *attributes)
{
    domain_mark(DEFAULT_DOMAIN, attributes);
}

static void mark_narrow(const char *name)
{
    regions_mark(DEFAULT_DOMAIN, name);
}

static void mark_wide(const wchar_t *name)
{
    struct nvtx_text text;
    mark_narrow(nvtx_narrow(name, &text));
}

static uint64_t start_attributes(const struct nvtx_attributes *attributes)
{
    return domain_start(DEFAULT_DOMAIN, attributes);
}

static uint64_t start_narrow(const char *name)
{
    return regions_start(DEFAULT_DOMAIN, name);
}

static uint64_t start_wide(const wchar_t *name)
{
    struct nvtx_text text;
    return start_narrow(nvtx_narrow(name, &text));
}

static int push_attributes(const struct nvtx_attributes *attributes)
{
    return domain_push(DEFAULT_DOMAIN, attributes);
}

static int push_narrow(const char *name)
{
    return regions_push(DEFAULT_DOMAIN, name);
}

static int push_wide(const wchar_t *name)
{
    struct nvtx_text text;
    return push_narrow(nvtx_narrow(name, &text));
}

static int pop(void)
{
    return domain_pop(DEFAULT_DOMAIN);
}

static const char *register_narrow(uintptr_t domain, const char *name)
{
    (void)domain;
    agent_reopen_after_fork();
    struct agent_visit visit = agent_visit_begin();
    if (!visit.thread)
        return "";
    const char *handle = nvtx_register(name ? name : "");
    agent_visit_end(visit);
    return handle;
}

static const char *register_wide(uintptr_t domain, const wchar_t *name)
{
    struct nvtx_text text;
    return register_narrow(domain, nvtx_narrow(name, &text));
}

static uintptr_t create_domain_narrow(const char *name)
{
    agent_reopen_after_fork();
    struct agent_visit visit = agent_visit_begin();
    if (!visit.thread)
        return DEFAULT_DOMAIN;
    uint32_t domain = define_string(name);
    nccl_note_domain(domain, name);
    agent_visit_end(visit);
    return domain;
}

static uintptr_t create_domain_wide(const wchar_t *name)
{
    struct nvtx_text text;
    return create_domain_narrow(nvtx_narrow(name, &text));
}

static uint64_t register_schema(uintptr_t domain, const struct nvtx_schema *schema)
{
    agent_reopen_after_fork();
    struct agent_visit visit = agent_visit_begin();
    if (!visit.thread)
        return 0;
    uint64_t id = payloads_register(domain, schema);
    agent_visit_end(visit);
    return id;
}

static void payload_mark(uintptr_t domain, const struct nvtx_payload *items, size_t count)
{
    struct nvtx_text text;
    regions_mark(domain, payloads_message(domain, (struct nvtx_payloads){items, count}, &text));
}

static int payload_push(uintptr_t domain, const struct nvtx_payload *items, size_t count)
{
    struct nvtx_text text;
    struct nvtx_payloads payloads = {items, count};
    return regions_push(domain, payloads_message(domain, payloads, &text));
}

static int payload_pop(uintptr_t domain, const struct nvtx_payload *items, size_t count)
{
    nccl_note_range(domain, NULL, (struct nvtx_payloads){items, count});
    return regions_pop(domain);
}

static uint64_t payload_start(uintptr_t domain, const struct nvtx_payload *items, size_t count)
{
    struct nvtx_text text;
    struct nvtx_payloads payloads = {items, count};
    return regions_start(domain, payloads_message(domain, payloads, &text));
}

static void payload_end(uintptr_t domain, uint64_t id, const struct nvtx_payload *items,
                        size_t count)
{
    (void)items;
    (void)count;
    domain_end(domain, id);
}

/* NVTX makes the functions that are not here do nothing. */
static const struct hook {
    enum nvtx_module module;
    unsigned slot;
    nvtx_function function;
} hooks[] = {
    {NVTX_ABI_CORE, NVTX_ABI_MARK_EX, (nvtx_function)mark_attributes},
    {NVTX_ABI_CORE, NVTX_ABI_MARK_A, (nvtx_function)mark_narrow},
    {NVTX_ABI_CORE, NVTX_ABI_MARK_W, (nvtx_function)mark_wide},
    {NVTX_ABI_CORE, NVTX_ABI_START_EX, (nvtx_function)start_attributes},
    {NVTX_ABI_CORE, NVTX_ABI_START_A, (nvtx_function)start_narrow},
    {NVTX_ABI_CORE, NVTX_ABI_START_W, (nvtx_function)start_wide},
    {NVTX_ABI_CORE, NVTX_ABI_END, (nvtx_function)regions_end},
    {NVTX_ABI_CORE, NVTX_ABI_PUSH_EX, (nvtx_function)push_attributes},
    {NVTX_ABI_CORE, NVTX_ABI_PUSH_A, (nvtx_function)push_narrow},
    {NVTX_ABI_CORE, NVTX_ABI_PUSH_W, (nvtx_function)push_wide},
    {NVTX_ABI_CORE, NVTX_ABI_POP, (nvtx_function)pop},
    {NVTX_ABI_CORE2, NVTX_ABI_DOMAIN_MARK, (nvtx_function)domain_mark},
    {NVTX_ABI_CORE2, NVTX_ABI_DOMAIN_START, (nvtx_function)domain_start},
    {NVTX_ABI_CORE2, NVTX_ABI_DOMAIN_END, (nvtx_function)domain_end},
    {NVTX_ABI_CORE2, NVTX_ABI_DOMAIN_PUSH, (nvtx_function)domain_push},
    {NVTX_ABI_CORE2, NVTX_ABI_DOMAIN_POP, (nvtx_function)domain_pop},
    {NVTX_ABI_CORE2, NVTX_ABI_REGISTER_A, (nvtx_function)register_narrow},
    {NVTX_ABI_CORE2, NVTX_ABI_REGISTER_W, (nvtx_function)register_wide},
    {NVTX_ABI_CORE2, NVTX_ABI_CREATE_DOMAIN_A, (nvtx_function)create_domain_narrow},
    {NVTX_ABI_CORE2, NVTX_ABI_CREATE_DOMAIN_W, (nvtx_function)create_domain_wide},
};

static const nvtx_function payload_hooks[] = {
    [NVTX_ABI_REGISTER_SCHEMA] = (nvtx_function)register_schema,
    [NVTX_ABI_PAYLOAD_MARK] = (nvtx_function)payload_mark,
    [NVTX_ABI_PAYLOAD_PUSH] = (nvtx_function)payload_push,
    [NVTX_ABI_PAYLOAD_POP] = (nvtx_function)payload_pop,
    [NVTX_ABI_PAYLOAD_START] = (nvtx_function)payload_start,
    [NVTX_ABI_PAYLOAD_END] = (nvtx_function)payload_end,
};

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void attach(void)
{
    static const struct agent_source source = {.source = SOURCE_NVTX};
    nvtx_names_start();
    payloads_start();
    nccl_start();
    agent_attach(&source);
}

AGENT_EXPORT int InitializeInjectionNvtx2(nvtx_table_getter get_table)
{
    const struct nvtx_callbacks_table *table = get_table(NVTX_ABI_CALLBACKS_TABLE);
    if (!table || table->size < sizeof(*table) || !agent_open(SOURCE_NVTX))
        return 0;
    pthread_once(&once, attach);
    for (const struct hook *hook = hooks; hook < hooks + ARRAY_LENGTH(hooks); hook++) {
        nvtx_function **slots;
        unsigned count;
        if (table->get_slots(hook->module, &slots, &count) && hook->slot < count &&
            slots[hook->slot])
            *slots[hook->slot] = hook->function;
    }
    return 1;
}

AGENT_EXPORT int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension)
{
    if (!extension || extension->size < sizeof(*extension) ||
        extension->module != NVTX_ABI_PAYLOAD_MODULE ||
        extension->compatibility >> 8 != NVTX_ABI_PAYLOAD_MAJOR || !extension->count ||
        !agent_open(SOURCE_NVTX))
        return 0;
    pthread_once(&once, attach);
    const struct nvtx_segment *segment = extension->segments;
    for (size_t slot = 0; slot < MIN_OF(segment->count, ARRAY_LENGTH(payload_hooks)); slot++) {
        if (payload_hooks[slot])
            segment->slots[slot] = payload_hooks[slot];
    }
    return 1;
}
