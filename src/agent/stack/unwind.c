/*
 * A launch comes with 50 to 100 frames and cold caches, so a walk is built to wait for memory as
 * little as it can.
 *
 * Nearly every frame needs only "add to the stack pointer, read the return address". Preserved
 * registers are not restored on the way: when a frame does need one, the frames already walked say
 * where it was last saved.
 *
 * A thread's own walks leave a trail of the words that they made use of. A stack that was walked
 * before is known by that trail, and not walked again; see walk_cache.c.
 */
#include "agent/stack/unwind.h"

#include <stdlib.h>

#include "agent/stack/cfi_step.h"
#include "agent/stack/frame_pointer.h"
#include "agent/stack/rules.h"
#include "agent/stack/walk_cache.h"
#include "base/hash.h"

enum {
    FIRST_CAPACITY = 32,
    /* The first frame is unwinder_walk() itself, which is not reported. */
    MAX_CAPACITY = WIRE_MAX_NATIVE_FRAMES + 1,
};

struct unwinder {
    /* NULL for other threads' stacks, and when there was no memory for it. */
    struct walk_cache *cache;
    /* The latest: `walk`, or one of the cache's. */
    const struct walk *result;
    struct walk walk;
    uint32_t capacity;
    /* The frame that `registers` belong to: the first, or the last to follow a general rule. */
    uint32_t anchor;
    struct stack_memory memory;
    struct registers registers;
    struct trail trail;
};

struct unwinder *unwinder_create(void)
{
    struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
    if (!unwinder)
        return NULL;
    unwinder->cache = walk_cache_create();
    stack_memory_init(&unwinder->memory);
    unwinder->memory.trail = &unwinder->trail;
    unwinder->result = &unwinder->walk;
    return unwinder;
}

struct unwinder *unwinder_create_for_others(struct peeker *peeker)
{
    struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
    if (unwinder)
        stack_memory_init_for_others(&unwinder->memory, peeker);
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    free(unwinder->walk.frames);
    free(unwinder->cache);
    free(unwinder);
}

/* For a full walk. Its two arrays share one allocation. */
static COLD bool grow(struct unwinder *unwinder)
{
    struct walk *walk = &unwinder->walk;
    uint32_t old = unwinder->capacity;
    uint32_t capacity = MIN_OF(MAX_OF(2 * old, FIRST_CAPACITY), MAX_CAPACITY);
    if (capacity == old)
        return false;
    uint64_t *frames = realloc(walk->frames, capacity * (sizeof(*frames) + sizeof(*walk->steps)));
    if (!frames) {
        unwinder->trail.is_broken = true;
        return false;
    }
    walk->frames = frames;
    walk->steps = memmove(frames + capacity, frames + old, old * sizeof(*walk->steps));
    unwinder->capacity = capacity;
    return true;
}

/* The value of machine_preserved[index] in a frame of this walk, and where it is from. */
static inline uint64_t preserved_value(struct unwinder *unwinder, uint32_t frame, size_t index,
                                       uint64_t *origin)
{
    const struct walk_step *steps = unwinder->walk.steps;
    for (; frame > unwinder->anchor; frame--) {
        int8_t words = rules[steps[frame - 1].rule].saved[index];
        /* A frame's stack pointer is its callee's CFA. */
        uint64_t cfa = steps[frame].sp;
        if (words) {
            *origin = cfa + (uint64_t)words * sizeof(uint64_t);
            return stack_memory_read(&unwinder->memory, *origin);
        }
    }
    *origin = unwinder->registers.origins[machine_preserved[index]];
    return unwinder->registers.values[machine_preserved[index]];
}

struct position {
    /* With WIRE_FRAME_EXACT where it applies. */
    uint64_t address;
    uint64_t sp;
};

static __attribute__((noinline)) struct position
follow_general_rule(struct unwinder *unwinder, uint32_t frame, const struct cfi_row *row)
{
    struct registers callee = unwinder->registers;
    for (size_t i = 0; i < MACHINE_PRESERVED_COUNT; i++) {
        uint8_t number = machine_preserved[i];
        callee.values[number] = preserved_value(unwinder, frame, i, &callee.origins[number]);
    }
    callee.values[MACHINE_SP] = unwinder->walk.steps[frame].sp;
    callee.values[MACHINE_PC] = unwinder->walk.frames[frame] & ~WIRE_FRAME_EXACT;

    cfi_step(row, &unwinder->memory, &callee, &unwinder->registers);
    unwinder->anchor = frame + 1;
    const uint64_t *caller = unwinder->registers.values;
    return (struct position){caller[MACHINE_PC] | (row->is_signal_frame ? WIRE_FRAME_EXACT : 0),
                             caller[MACHINE_SP]};
}

static inline struct position caller_at(struct unwinder *unwinder, uint64_t cfa)
{
    uint64_t address = stack_memory_use(&unwinder->memory, cfa + (uint64_t)MACHINE_RETURN_OFFSET);
    return (struct position){address, cfa};
}

/* A return address may lie past the end of its function, after a call that never returns. */
static inline uint64_t instruction_of(uint64_t address)
{
    return address & WIRE_FRAME_EXACT ? address & ~WIRE_FRAME_EXACT : address - 1;
}

static inline uint64_t base_of(struct unwinder *unwinder, uint32_t frame, const struct rule *rule,
                               struct position position)
{
    uint64_t origin, base = preserved_value(unwinder, frame, rule->base, &origin);
    trail_add(unwinder->memory.trail, origin, base);
    if (UNLIKELY(!base) && unwinder->memory.peeker)
        return frame_pointer_find(unwinder->memory.peeker, rule, instruction_of(position.address),
                                  position.sp);
    return base;
}

/* Fills unwinder->walk from unwinder->registers. */
static void follow_frames(struct unwinder *unwinder, uint32_t generation)
{
    const uint64_t *start = unwinder->registers.values;
    struct position position = {start[MACHINE_PC] | WIRE_FRAME_EXACT, start[MACHINE_SP]};
    struct walk *walk = &unwinder->walk;
    uint64_t hash = hash_mix(1, generation);
    uint32_t count = 0, hint = 0;
    walk->truncated = true;
    unwinder->anchor = 0;
    stack_memory_begin_walk(&unwinder->memory);

    while (LIKELY(count < unwinder->capacity) || grow(unwinder)) {
        uint16_t id = rules_find(instruction_of(position.address), &hint);
        /* Its module's definition may have been lost, which only a walk can make up for. */
        unwinder->trail.is_broken |= !hint;
        const struct rule *rule = &rules[id];
        if (UNLIKELY(rule->kind == RULE_NO_MODULE))
            break;
        uint32_t frame = count++;
        uint64_t sp = position.sp;
        walk->frames[frame] = position.address;
        walk->steps[frame] = (struct walk_step){id, sp};
        hash = hash_mix(hash, position.address);

        if (LIKELY(rule->kind == RULE_FROM_SP)) {
            position = caller_at(unwinder, sp + (uint64_t)rule->cfa_offset);
        } else if (rule->kind == RULE_FROM_PRESERVED) {
            uint64_t base = base_of(unwinder, frame, rule, position);
            position = caller_at(unwinder, base + (uint64_t)rule->cfa_offset);
            /* A damaged frame pointer can point at itself. */
            if (UNLIKELY(position.sp == sp))
                break;
        } else if (rule->kind == RULE_GENERAL) {
            position = follow_general_rule(unwinder, frame, rule->row);
        } else {
            walk->truncated = rule->kind != RULE_OUTERMOST;
            break;
        }
    }
    walk->count = count;
    walk->hash = hash;
}

static __attribute__((noinline)) const struct walk *
walk_anew(struct unwinder *unwinder, const struct registers *captured, struct walk_start start)
{
    /* Of the registers, the cache compares only the stack pointer and the frame pointer. */
    unwinder->registers = (struct registers){0};
    for (size_t i = 0; i < MACHINE_PRESERVED_COUNT; i++) {
        uint8_t number = machine_preserved[i];
        unwinder->registers.values[number] = captured->values[number];
        unwinder->registers.origins[number] = number == MACHINE_FRAME_POINTER ? 0 : TRAIL_ELSEWHERE;
    }
    unwinder->registers.values[MACHINE_SP] = start.sp;
    unwinder->registers.values[MACHINE_PC] = captured->values[MACHINE_PC];

    struct trail *trail = &unwinder->trail;
    trail->sp = start.sp;
    trail->end = unwinder->memory.high;
    trail->count = 0;
    trail->is_broken = false;
    follow_frames(unwinder, start.generation);
    /* Not on a fiber's stack, which may be freed. */
    if (unwinder->cache && !trail->is_broken &&
        stack_memory_is_own(&unwinder->memory, start.frame_pointer))
        walk_cache_add(unwinder->cache, start, trail, &unwinder->walk);
    return &unwinder->walk;
}

__attribute__((noinline)) void unwinder_walk(struct unwinder *unwinder, struct native_stack *stack)
{
    struct registers captured;
    uint32_t generation = rules_refresh();
    machine_capture(&captured);
    struct walk_start start = {captured.values[MACHINE_SP], (uintptr_t)__builtin_frame_address(0),
                               generation};
    const struct walk *walk = unwinder->cache ? walk_cache_find(unwinder->cache, start) : NULL;
    if (UNLIKELY(!walk))
        walk = walk_anew(unwinder, &captured, start);
    unwinder->result = walk;

    bool has_own_frame = walk->count > 0;
    *stack =
        (struct native_stack){has_own_frame ? walk->frames + 1 : NULL, walk->count - has_own_frame,
                              walk->truncated, generation, walk->hash};
}

uint32_t unwinder_count_inside(const struct unwinder *unwinder, uint64_t address)
{
    const struct walk *walk = unwinder->result;
    uint32_t count = 0;
    while (count + 1 < walk->count && walk->steps[count + 1].sp <= address)
        count++;
    return count;
}

void unwinder_walk_other(struct unwinder *unwinder, uint64_t sp, uint64_t pc,
                         struct native_stack *stack)
{
    uint32_t generation = rules_refresh();
    unwinder->registers = (struct registers){.values = {[MACHINE_SP] = sp, [MACHINE_PC] = pc}};
    follow_frames(unwinder, generation);
    const struct walk *walk = &unwinder->walk;
    uint32_t count = MIN_OF(walk->count, (uint32_t)WIRE_MAX_NATIVE_FRAMES);
    *stack = (struct native_stack){walk->frames, count, walk->truncated || count < walk->count,
                                   generation, walk->hash};
}
