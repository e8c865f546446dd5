/*
 * A launch comes with 50 to 100 frames and cold caches, so a walk is built to wait for memory as
 * little as it can.
 *
 * Nearly every frame needs only "add to the stack pointer, read the return address". Preserved
 * registers are not restored on the way: when a frame does need one, the frames already walked say
 * where it was last saved.
 *
 * Looking a rule up makes each frame wait for the one before it. But consecutive walks mostly share
 * their inner frames (the driver's) and their outer ones (the interpreter's), so the last walk
 * serves as a guess of the next return address and its rule. The processor runs ahead on the
 * guess, and reads many frames at once. Every return address is still read from the stack and
 * compared, so a guess cannot change the result.
 */
#include "agent/stack/unwind.h"

#include <stdlib.h>

#include "agent/stack/cfi_step.h"
#include "agent/stack/frame_pointer.h"
#include "agent/stack/rules.h"
#include "base/hash.h"

enum {
    FIRST_CAPACITY = 32,
    /* The first frame is unwinder_walk() itself, which is not reported. */
    MAX_CAPACITY = WIRE_MAX_NATIVE_FRAMES + 1,
};

struct step {
    uint64_t rule : 64 - MACHINE_ADDRESS_BITS;
    uint64_t sp : MACHINE_ADDRESS_BITS;
};

/* Both arrays have an item for each frame, innermost first. */
struct walk {
    uint64_t *frames;
    struct step *steps;
    uint32_t count, capacity;
};

struct unwinder {
    struct walk walk, last;
    uint32_t generation;
    /* The frame that `registers` belong to: the first, or the last to follow a general rule. */
    uint32_t anchor;
    struct stack_memory memory;
    struct registers registers;
};

struct unwinder *unwinder_create(void)
{
    struct unwinder *unwinder = calloc(1, sizeof(*unwinder));
    if (unwinder)
        stack_memory_init(&unwinder->memory);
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
    free(unwinder->last.frames);
    free(unwinder);
}

/* For a full walk. Its two arrays share one allocation. */
static __attribute__((noinline, cold)) bool grow(struct walk *walk)
{
    uint32_t old = walk->capacity, capacity = MIN_OF(MAX_OF(2 * old, FIRST_CAPACITY), MAX_CAPACITY);
    if (capacity == old)
        return false;
    uint64_t *frames = realloc(walk->frames, capacity * (sizeof(*frames) + sizeof(*walk->steps)));
    if (!frames)
        return false;
    walk->frames = frames;
    walk->steps = memmove(frames + capacity, frames + old, old * sizeof(*walk->steps));
    walk->capacity = capacity;
    return true;
}

/* The value of machine_preserved[index] in a frame of this walk. */
static inline uint64_t preserved_value(struct unwinder *unwinder, uint32_t frame, size_t index)
{
    const struct step *steps = unwinder->walk.steps;
    for (; frame > unwinder->anchor; frame--) {
        int8_t words = rules[steps[frame - 1].rule].saved[index];
        /* A frame's stack pointer is its callee's CFA. */
        uint64_t cfa = steps[frame].sp;
        if (words)
            return stack_memory_read(&unwinder->memory, cfa + (uint64_t)words * sizeof(uint64_t));
    }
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
    for (size_t i = 0; i < MACHINE_PRESERVED_COUNT; i++)
        callee.values[machine_preserved[i]] = preserved_value(unwinder, frame, i);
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
    uint64_t address = stack_memory_read(&unwinder->memory, cfa + (uint64_t)MACHINE_RETURN_OFFSET);
    return (struct position){address, cfa};
}

/* A return address may lie past the end of its function, after a call that never returns. */
static inline uint64_t instruction_of(uint64_t address)
{
    return address & WIRE_FRAME_EXACT ? address & ~WIRE_FRAME_EXACT : address - 1;
}

struct guess {
    /* The frame of the last walk that is expected next. */
    uint32_t next;
    /* Its first frame that is further out on the stack than the last wrong guess. */
    uint32_t outer;
    /* For rules_find(). */
    uint32_t hint;
};

static inline uint16_t rule_at(struct position position, const struct walk *last,
                               struct guess *guess)
{
    if (guess->next < last->count && last->frames[guess->next] == position.address)
        return last->steps[guess->next++].rule;
    while (guess->outer < last->count && last->steps[guess->outer].sp <= position.sp)
        guess->outer++;
    guess->next = guess->outer;
    return rules_find(instruction_of(position.address), &guess->hint);
}

/* Fills unwinder->walk from unwinder->registers, and mixes each frame into stack->hash. */
static inline __attribute__((always_inline)) void follow_frames(struct unwinder *unwinder,
                                                                struct native_stack *stack)
{
    const uint64_t *start = unwinder->registers.values;
    struct position position = {start[MACHINE_PC] | WIRE_FRAME_EXACT, start[MACHINE_SP]};
    struct walk *walk = &unwinder->walk;
    struct guess guess = {0};
    uint64_t hash = stack->hash;
    uint32_t count = 0;

    while (LIKELY(count < walk->capacity) || grow(walk)) {
        uint16_t id = rule_at(position, &unwinder->last, &guess);
        const struct rule *rule = &rules[id];
        if (UNLIKELY(rule->kind == RULE_NO_MODULE))
            break;
        uint32_t frame = count++;
        uint64_t sp = position.sp;
        walk->frames[frame] = position.address;
        walk->steps[frame] = (struct step){id, sp};
        hash = hash_mix(hash, position.address);

        if (LIKELY(rule->kind == RULE_FROM_SP)) {
            position = caller_at(unwinder, sp + (uint64_t)rule->cfa_offset);
        } else if (rule->kind == RULE_FROM_PRESERVED) {
            uint64_t base = preserved_value(unwinder, frame, rule->base);
            if (UNLIKELY(!base) && unwinder->memory.peeker)
                base = frame_pointer_find(unwinder->memory.peeker, rule,
                                          instruction_of(position.address), sp);
            position = caller_at(unwinder, base + (uint64_t)rule->cfa_offset);
            /* A damaged frame pointer can point at itself. */
            if (UNLIKELY(position.sp == sp))
                break;
        } else if (rule->kind == RULE_GENERAL) {
            position = follow_general_rule(unwinder, frame, rule->row);
        } else {
            stack->truncated = rule->kind != RULE_OUTERMOST;
            break;
        }
    }
    walk->count = count;
    stack->hash = hash;
}

static inline void begin_walk(struct unwinder *unwinder, struct native_stack *stack)
{
    uint32_t generation = rules_refresh();
    struct walk spare = unwinder->last;
    unwinder->last = unwinder->walk;
    unwinder->walk = spare;
    if (generation != unwinder->generation)
        unwinder->last.count = 0;
    unwinder->generation = generation;
    unwinder->anchor = 0;
    stack_memory_begin_walk(&unwinder->memory);

    *stack = (struct native_stack){
        .truncated = true, .generation = generation, .hash = hash_mix(1, generation)};
}

__attribute__((noinline)) void unwinder_walk(struct unwinder *unwinder, struct native_stack *stack)
{
    begin_walk(unwinder, stack);
    machine_capture(&unwinder->registers);
    follow_frames(unwinder, stack);

    bool has_own_frame = unwinder->walk.count > 0;
    stack->frames = has_own_frame ? unwinder->walk.frames + 1 : NULL;
    stack->count = unwinder->walk.count - has_own_frame;
}

uint32_t unwinder_count_inside(const struct unwinder *unwinder, uint64_t address)
{
    uint32_t count = 0;
    while (count + 1 < unwinder->walk.count && unwinder->walk.steps[count + 1].sp <= address)
        count++;
    return count;
}

void unwinder_walk_other(struct unwinder *unwinder, uint64_t sp, uint64_t pc,
                         struct native_stack *stack)
{
    begin_walk(unwinder, stack);
    unwinder->registers = (struct registers){.values = {[MACHINE_SP] = sp, [MACHINE_PC] = pc}};
    follow_frames(unwinder, stack);
    stack->frames = unwinder->walk.frames;
    stack->count = MIN_OF(unwinder->walk.count, (uint32_t)WIRE_MAX_NATIVE_FRAMES);
    stack->truncated |= stack->count < unwinder->walk.count;
}
