/* Native stacks from .eh_frame, with no frame pointers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/peek.h"
#include "wire/stack_record.h"

/* One thread's unwinder. */
struct unwinder;

struct native_stack {
    /* Innermost first; valid until the next walk. See WIRE_FRAME_EXACT. */
    const uint64_t *frames;
    uint32_t count;
    bool truncated;
    /* Changes when a module was unloaded: equal addresses may then mean other code. */
    uint32_t generation;
    /* Of the frames and the generation. */
    uint64_t hash;
};

/* For the calling thread. NULL when memory ran out. */
struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

/* Walks the calling thread's stack. Every module with a frame in it has been defined by then. */
void unwinder_walk(struct unwinder *unwinder, struct native_stack *stack);

/* How many frames of that walk reach up to an address on the stack, its own frame included. */
uint32_t unwinder_count_inside(const struct unwinder *unwinder, uint64_t address);

/* For threads that are blocked. Walk inside hold_objects(). `peeker` must stay valid. */
struct unwinder *unwinder_create_for_others(struct peeker *peeker);
void unwinder_walk_other(struct unwinder *unwinder, uint64_t sp, uint64_t pc,
                         struct native_stack *stack);
