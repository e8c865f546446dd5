#include "agent/stack/frame_pointer.h"

#include "agent/stack/eh_frame.h"
#include "base/macros.h"

enum {
    /* How many arguments the function may have pushed for its own call. */
    MAX_PUSHED = 8,
};

static bool describe(uint64_t instruction, struct frame_description *function)
{
    struct loaded_object object;
    return loader_find(instruction, &object) && eh_frame_find(&object, instruction, function);
}

static bool is_return_address(struct peeker *peeker, uint64_t address)
{
    struct frame_description function;
    uint8_t code[MACHINE_CALL_SIZE];
    if (!describe(address - 1, &function))
        return false;
    peek(peeker, address - sizeof(code), code, sizeof(code));
    return machine_ends_in_call(code);
}

uint64_t frame_pointer_find(struct peeker *peeker, const struct rule *rule, uint64_t instruction,
                            uint64_t sp)
{
    struct frame_description function;
    if (machine_preserved[rule->base] != MACHINE_FRAME_POINTER || !describe(instruction, &function))
        return 0;
    uint8_t prologue[MACHINE_PROLOGUE_SIZE] = {0};
    peek(peeker, function.start, prologue, MIN_OF(sizeof(prologue), function.end - function.start));

    /* The return address, the saved registers and the locals lie below the CFA, in that order. */
    uint64_t cfa = sp + machine_locals_size(prologue) + sizeof(uint64_t);
    for (size_t i = 0; i < MACHINE_PRESERVED_COUNT; i++)
        cfa += rule->saved[i] ? sizeof(uint64_t) : 0;
    for (unsigned pushed = 0; pushed <= MAX_PUSHED; pushed++, cfa += sizeof(uint64_t)) {
        if (is_return_address(peeker, peek_word(peeker, cfa + (uint64_t)MACHINE_RETURN_OFFSET)))
            return cfa - (uint64_t)rule->cfa_offset;
    }
    return 0;
}
