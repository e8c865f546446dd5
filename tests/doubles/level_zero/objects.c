/*
 * A handle is a slot's number and how often that slot has been used, so a stale handle is known
 * for ever in constant memory.
 */
#include <stdlib.h>

#include "double.h"

enum {
    SLOT_SHIFT = 4,
    SLOT_COUNT = 1 << 20,
    GENERATION_SHIFT = 24
};

static const char *const kind_names[KIND_COUNT] = {"driver", "device",    "context", "queue",
                                                   "list",   "fence",     "pool",    "event",
                                                   "module", "build log", "kernel"};

static struct {
    struct object *object;
    uint32_t generation, next_free;
} slots[SLOT_COUNT];

/* Slot 0 is never used. */
static uint32_t last_slot, first_free;

static uint32_t slot_of(const void *handle)
{
    return ((uintptr_t)handle >> SLOT_SHIFT) % SLOT_COUNT;
}

static uint32_t take_slot(void)
{
    uint32_t slot = first_free ? first_free : ++last_slot;
    if (slot == SLOT_COUNT) {
        violation("a million objects are alive");
        abort();
    }
    first_free = slots[slot].next_free;
    slots[slot].generation = settings.reuses_handles ? 1 : slots[slot].generation + 1;
    return slot;
}

void *object_create(enum kind kind, size_t bytes, struct object *parent)
{
    struct object *object = allocate(bytes);
    uintptr_t slot = take_slot(), generation = slots[slot].generation;
    slots[slot].object = object;
    object->kind = kind;
    object->handle = (void *)(generation << GENERATION_SHIFT | slot << SLOT_SHIFT);
    object->parent = parent;
    object->context = parent ? parent->context : object;
    if (parent)
        parent->children++;
    return object;
}

void *object_find(enum kind kind, const void *handle)
{
    struct object *object = slots[slot_of(handle)].object;
    if (object && object->handle == handle && object->kind == kind)
        return object;
    violation("the %s was destroyed or never made", kind_names[kind]);
    return NULL;
}

static const char *a_child_of(const struct object *parent)
{
    uint32_t slot = 1;
    while (!slots[slot].object || slots[slot].object->parent != parent)
        slot++;
    return kind_names[slots[slot].object->kind];
}

ze_result_t object_destroy(struct object *object)
{
    const char *name = kind_names[object->kind];
    REQUIRE(!object->users, "the %s is in use", name);
    if (object->children && has_refused_a_release)
        return ZE_RESULT_SUCCESS;
    REQUIRE(!object->children, "the %s still has a live %s", name, a_child_of(object));
    if (object->parent)
        object->parent->children--;
    uint32_t slot = slot_of(object->handle);
    slots[slot].object = NULL;
    slots[slot].next_free = first_free;
    first_free = slot;
    free(object);
    return ZE_RESULT_SUCCESS;
}
