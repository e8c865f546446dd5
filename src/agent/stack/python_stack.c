/*
 * The walk and the hash run at every call, so they read only the frames and the heads of their code
 * objects. Names and lines are looked up when a hash is new.
 */
#include "agent/stack/python_stack.h"

#include <stdatomic.h>

#include "agent/stack/python_code.h"
#include "base/hash.h"

/* Shims take steps too. The limit ends a cycle in frames that another thread is rewriting. */
enum {
    MAX_STEPS = 2 * WIRE_MAX_PYTHON_FRAMES + 2,
};

/*
 * Finalization frees the states of daemon threads under them, but leaves their frames. It clears
 * the flag first, so a word that was read before the flag was seen set is good.
 */
PEEK_SPECIALIZED uintptr_t read_thread_word(const struct python *python, struct peeker *peeker,
                                            uintptr_t address)
{
    uintptr_t word = peek_word(peeker, address);
    atomic_thread_fence(memory_order_acquire);
    return python->is_initialized() ? word : 0;
}

PEEK_SPECIALIZED uintptr_t innermost_frame(const struct python *python, struct peeker *peeker,
                                           uintptr_t thread_state)
{
    const struct python_layout *layout = &python->layout;
    uintptr_t frame = read_thread_word(python, peeker, thread_state + layout->thread.frame);
    if (frame && layout->thread.cframe_frame != PYTHON_ABSENT)
        frame = read_thread_word(python, peeker, frame + layout->thread.cframe_frame);
    return frame;
}

PEEK_SPECIALIZED int32_t instruction_offset(const struct python_layout *layout,
                                            struct peeker *peeker, uintptr_t frame, uintptr_t code)
{
    if (layout->code.bytecode == PYTHON_ABSENT) {
        uint32_t index = peek_u32(peeker, frame + layout->frame.instruction);
        return (int32_t)(layout->minor == 9 ? index : index * PYTHON_INSTRUCTION_SIZE);
    }
    uintptr_t bytecode = code + layout->code.bytecode;
    /* Free-threaded builds give each thread but the first its own copy of the bytecode. */
    if (layout->frame.bytecode_copy != PYTHON_ABSENT) {
        uint32_t copy = peek_u32(peeker, frame + layout->frame.bytecode_copy);
        if (copy) {
            uintptr_t copies = peek_word(peeker, code + layout->code.bytecode_copies);
            bytecode =
                peek_word(peeker, copies + PYTHON_BYTECODE_COPIES_ITEMS + copy * sizeof(void *));
        }
    }
    return (int32_t)(peek_word(peeker, frame + layout->frame.instruction) - bytecode);
}

/* Up to 3.10 every frame has its own native call, 3.11 has a flag, and later versions a shim. */
PEEK_SPECIALIZED bool is_marked_entry(const struct python_layout *layout, struct peeker *peeker,
                                      uintptr_t frame)
{
    if (layout->frame.is_entry != PYTHON_ABSENT)
        return peek_u8(peeker, frame + layout->frame.is_entry);
    return layout->frame.owner == PYTHON_ABSENT;
}

/* Returns whether it reached the end or the limit, and met only code objects. */
PEEK_SPECIALIZED bool walk(const struct python *python, struct peeker *peeker,
                           uintptr_t thread_state, struct python_stack *stack)
{
    /* A copy, which the stores below cannot alias. */
    const struct python_layout copy = python->layout, *layout = &copy;
    uintptr_t frame = innermost_frame(python, peeker, thread_state);
    uint32_t count = 0;
    bool is_sound = true;
    for (unsigned step = 0; frame && step < MAX_STEPS;
         step++, frame = peek_word(peeker, frame + layout->frame.previous)) {
        uint8_t owner =
            layout->frame.owner == PYTHON_ABSENT ? 0 : peek_u8(peeker, frame + layout->frame.owner);
        if (owner >= PYTHON_OWNER_SHIM) {
            if (count)
                stack->sites[count - 1].is_entry = true;
            continue;
        }
        uintptr_t code =
            peek_word(peeker, frame + layout->frame.code) & ~(uintptr_t)PYTHON_CODE_TAG_BITS;
        is_sound = code && peek_word(peeker, code + layout->object.type) == python->code_type;
        if (!is_sound || count == WIRE_MAX_PYTHON_FRAMES)
            break;
        stack->sites[count++] = (struct python_site){
            .code = code,
            .offset = instruction_offset(layout, peeker, frame, code),
            .is_entry = is_marked_entry(layout, peeker, frame),
            .is_generator = owner == PYTHON_OWNER_GENERATOR,
        };
    }
    stack->count = count;
    stack->truncated = frame != 0;
    return is_sound && !peek_failed(peeker);
}

/* An address does not identify code, since it is used again. From 3.12 a version number does. */
PEEK_SPECIALIZED uint64_t code_identity(const struct python_layout *layout, struct peeker *peeker,
                                        uintptr_t code)
{
    uint64_t version =
        layout->code.version == PYTHON_ABSENT ? 0 : peek_u32(peeker, code + layout->code.version);
    return version ? hash_mix(hash_mix(0, code), version) : python_code_hash(layout, peeker, code);
}

PEEK_SPECIALIZED uint64_t hash_sites(const struct python_layout *layout, struct peeker *peeker,
                                     const struct python_stack *stack)
{
    uint64_t hash = stack->truncated;
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct python_site *site = &stack->sites[i];
        uint64_t place = (uint64_t)(uint32_t)site->offset << 1 | site->is_entry;
        hash = hash_mix(hash, code_identity(layout, peeker, site->code) + place);
    }
    return hash;
}

uint64_t python_stack_walk_own(const struct python *python, struct python_stack *stack)
{
    uintptr_t thread_state = python->is_initialized() ? (uintptr_t)python->this_thread() : 0;
    stack->own_state = thread_state;
    stack->count = 0;
    stack->truncated = false;
    if (thread_state)
        walk(python, NULL, thread_state, stack);
    return hash_sites(&python->layout, NULL, stack);
}

bool python_stack_walk_other(const struct python *python, struct peeker *peeker,
                             uintptr_t thread_state, struct python_stack *stack)
{
    return walk(python, peeker, thread_state, stack);
}

uint64_t python_stack_hash(const struct python *python, struct peeker *peeker,
                           const struct python_stack *stack)
{
    return hash_sites(&python->layout, peeker, stack);
}

/* Python hides a frame that is still being set up, and the trampoline that it calls __init__ by. */
static bool is_hidden(const struct python_layout *layout, struct peeker *peeker,
                      const struct python_site *site)
{
    if (layout->code.first_traceable == PYTHON_ABSENT || site->is_generator)
        return false;
    int64_t first = peek_u32(peeker, site->code + layout->code.first_traceable);
    return site->offset < first * PYTHON_INSTRUCTION_SIZE;
}

bool python_stack_describe(const struct python *python, struct peeker *peeker,
                           const struct python_stack *stack, struct wire_python_frame *frames,
                           uint32_t *count)
{
    *count = 0;
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct python_site *site = &stack->sites[i];
        if (is_hidden(&python->layout, peeker, site)) {
            if (*count)
                frames[*count - 1].is_entry |= site->is_entry;
            continue;
        }
        struct wire_python_frame *frame = &frames[(*count)++];
        frame->is_entry = site->is_entry;
        if (!python_code_describe(&python->layout, peeker, site->code, site->offset, frame))
            return false;
    }
    return true;
}
