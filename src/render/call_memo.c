/* A call has one slot that it can be in, and takes that from any other call. */
#include "render/call_memo.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    SLOT_COUNT = 512,
};

struct slot {
    /* Its inputs and outputs lie in `arguments`. */
    struct trace_call call;
    uint32_t variant;
    struct buffer arguments, text;
};

struct call_memo {
    struct slot slots[SLOT_COUNT];
};

struct call_memo *call_memo_create(void)
{
    return xcalloc(1, sizeof(struct call_memo));
}

void call_memo_destroy(struct call_memo *memo)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        buffer_deinit(&memo->slots[i].arguments);
        buffer_deinit(&memo->slots[i].text);
    }
    free(memo);
}

static bool are_same_bytes(struct bytes a, struct bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool are_alike(const struct trace_call *a, const struct trace_call *b)
{
    return a->function == b->function && a->signature == b->signature && a->kernel == b->kernel &&
           a->span.state == b->span.state && a->result == b->result && a->outcome == b->outcome &&
           are_same_bytes(a->inputs, b->inputs) && are_same_bytes(a->outputs, b->outputs);
}

static void take_slot(struct slot *slot, const struct trace_call *call, uint32_t variant)
{
    slot->arguments.size = slot->text.size = 0;
    const uint8_t *room = buffer_reserve(&slot->arguments, trace_call_argument_size(call));
    buffer_append(&slot->arguments, call->inputs.data, call->inputs.size);
    buffer_append(&slot->arguments, call->outputs.data, call->outputs.size);
    slot->call = *call;
    slot->call.inputs.data = room;
    slot->call.outputs.data = room + call->inputs.size;
    slot->variant = variant;
}

struct buffer *call_memo_find(struct call_memo *memo, const struct trace_call *call,
                              uint32_t variant)
{
    uint64_t hash = hash_mix(hash_bytes(call->inputs.data, call->inputs.size), call->function);
    struct slot *slot = &memo->slots[hash % SLOT_COUNT];
    if (slot->variant != variant || !are_alike(&slot->call, call))
        take_slot(slot, call, variant);
    return &slot->text;
}
