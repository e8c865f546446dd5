/*
 * Expressions (DWARF 5, section 2.5) describe signal trampolines, PLT entries, functions that
 * realign their stack, and some assembly. An error of any kind fails the cursor over the code.
 */
#include "agent/stack/cfi_step.h"

enum operation {
    DW_OP_addr = 0x03,
    DW_OP_deref = 0x06,
    /* Unsigned and signed in turn, of 1, 2, 4 and 8 bytes. */
    DW_OP_const1u = 0x08,
    DW_OP_const8s = 0x0f,
    DW_OP_constu = 0x10,
    DW_OP_consts = 0x11,
    DW_OP_dup = 0x12,
    DW_OP_drop = 0x13,
    DW_OP_over = 0x14,
    DW_OP_pick = 0x15,
    DW_OP_swap = 0x16,
    DW_OP_rot = 0x17,
    DW_OP_abs = 0x19,
    DW_OP_and = 0x1a,
    DW_OP_div = 0x1b,
    DW_OP_minus = 0x1c,
    DW_OP_mod = 0x1d,
    DW_OP_mul = 0x1e,
    DW_OP_neg = 0x1f,
    DW_OP_not = 0x20,
    DW_OP_or = 0x21,
    DW_OP_plus = 0x22,
    DW_OP_plus_uconst = 0x23,
    DW_OP_shl = 0x24,
    DW_OP_shr = 0x25,
    DW_OP_shra = 0x26,
    DW_OP_xor = 0x27,
    DW_OP_bra = 0x28,
    DW_OP_eq = 0x29,
    DW_OP_ge = 0x2a,
    DW_OP_gt = 0x2b,
    DW_OP_le = 0x2c,
    DW_OP_lt = 0x2d,
    DW_OP_ne = 0x2e,
    DW_OP_skip = 0x2f,
    DW_OP_lit0 = 0x30,
    DW_OP_lit31 = 0x4f,
    DW_OP_breg0 = 0x70,
    DW_OP_breg31 = 0x8f,
    DW_OP_bregx = 0x92,
    DW_OP_deref_size = 0x94,
    DW_OP_nop = 0x96,
};

enum {
    MAX_DEPTH = 16,
    /* An expression can loop. */
    MAX_OPERATIONS = 256,
};

struct evaluation {
    struct cursor code;
    const uint8_t *start;
    struct stack_memory *memory;
    const struct registers *registers;
    size_t depth;
    uint64_t stack[MAX_DEPTH];
};

static uint64_t fail(struct evaluation *evaluation)
{
    cursor_fail(&evaluation->code);
    return 0;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth < MAX_DEPTH)
        evaluation->stack[evaluation->depth++] = value;
    else
        fail(evaluation);
}

static uint64_t pop(struct evaluation *evaluation)
{
    return evaluation->depth > 0 ? evaluation->stack[--evaluation->depth] : fail(evaluation);
}

static uint64_t item_below(struct evaluation *evaluation, size_t below_top)
{
    if (below_top >= evaluation->depth)
        return fail(evaluation);
    return evaluation->stack[evaluation->depth - 1 - below_top];
}

/* Moves the top value under the next `count`. */
static void sink(struct evaluation *evaluation, size_t count)
{
    if (count >= evaluation->depth) {
        fail(evaluation);
        return;
    }
    uint64_t top = item_below(evaluation, 0);
    uint64_t *place = &evaluation->stack[evaluation->depth - 1 - count];
    memmove(place + 1, place, count * sizeof(*place));
    *place = top;
}

static void jump(struct evaluation *evaluation, bool is_taken)
{
    struct cursor *code = &evaluation->code;
    int16_t distance = (int16_t)cursor_u16(code);
    if (!is_taken || code->failed)
        return;
    if (distance < evaluation->start - code->position || distance > code->end - code->position)
        fail(evaluation);
    else
        code->position += distance;
}

static uint64_t use_register(const struct stack_memory *memory, const struct registers *registers,
                             uint64_t number)
{
    if (number >= MACHINE_REGISTER_COUNT)
        return 0;
    trail_add(memory->trail, registers->origins[number], registers->values[number]);
    return registers->values[number];
}

static uint64_t read_constant(struct cursor *code, uint8_t operation)
{
    unsigned variant = operation - DW_OP_const1u, width = 1U << (variant / 2);
    uint64_t sign = (uint64_t)(variant % 2) << (8 * width - 1);
    return (cursor_unsigned(code, width) ^ sign) - sign;
}

static uint64_t read_memory(struct evaluation *evaluation, size_t size)
{
    uint64_t word = stack_memory_use(evaluation->memory, pop(evaluation));
    return size < sizeof(word) ? word & ((UINT64_C(1) << 8 * size) - 1) : word;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t operation)
{
    uint64_t right = pop(evaluation), left = pop(evaluation);
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        /* INT64_MIN / -1 would trap. */
        if (right == UINT64_MAX)
            return -left;
        return right ? (uint64_t)((int64_t)left / (int64_t)right) : fail(evaluation);
    case DW_OP_mod:
        return right ? left % right : fail(evaluation);
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> MIN_OF(right, 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        return fail(evaluation);
    }
}

/* The result of an operation that pushes one. */
static uint64_t compute(struct evaluation *evaluation, uint8_t operation)
{
    struct cursor *code = &evaluation->code;
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31)
        return operation - DW_OP_lit0;
    if (operation >= DW_OP_const1u && operation <= DW_OP_const8s)
        return read_constant(code, operation);
    if ((operation >= DW_OP_breg0 && operation <= DW_OP_breg31) || operation == DW_OP_bregx) {
        uint64_t number =
            operation == DW_OP_bregx ? cursor_uleb(code) : (uint64_t)operation - DW_OP_breg0;
        return use_register(evaluation->memory, evaluation->registers, number) +
               (uint64_t)cursor_sleb(code);
    }
    switch (operation) {
    case DW_OP_addr:
        return cursor_u64(code);
    case DW_OP_constu:
    case DW_OP_consts:
        return cursor_leb(code, operation == DW_OP_consts);
    case DW_OP_deref:
        return read_memory(evaluation, sizeof(uint64_t));
    case DW_OP_deref_size:
        return read_memory(evaluation, cursor_u8(code));
    case DW_OP_dup:
        return item_below(evaluation, 0);
    case DW_OP_over:
        return item_below(evaluation, 1);
    case DW_OP_pick:
        return item_below(evaluation, cursor_u8(code));
    case DW_OP_abs:
        return (int64_t)item_below(evaluation, 0) < 0 ? -pop(evaluation) : pop(evaluation);
    case DW_OP_neg:
        return -pop(evaluation);
    case DW_OP_not:
        return ~pop(evaluation);
    case DW_OP_plus_uconst:
        return pop(evaluation) + cursor_uleb(code);
    default:
        return combine(evaluation, operation);
    }
}

static void operate(struct evaluation *evaluation, uint8_t operation)
{
    switch (operation) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(evaluation, operation == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        jump(evaluation, operation == DW_OP_skip || pop(evaluation) != 0);
        break;
    default:
        push(evaluation, compute(evaluation, operation));
    }
}

/* Returns 0 on an error. */
static uint64_t evaluate(const struct cfi_column *column, struct stack_memory *memory,
                         const struct registers *registers, uint64_t cfa)
{
    struct evaluation evaluation = {
        .code = cursor_over((const void *)column->operand, column->size),
        .start = (const uint8_t *)column->operand,
        .memory = memory,
        .registers = registers,
    };
    push(&evaluation, cfa);
    for (int i = 0; i < MAX_OPERATIONS && cursor_left(&evaluation.code) > 0; i++)
        operate(&evaluation, cursor_u8(&evaluation.code));
    return evaluation.code.failed || cursor_left(&evaluation.code) > 0 ? 0 : pop(&evaluation);
}

/* A saved register is not used yet by being restored: most hold what no walk cares about. */
static uint64_t recover(const struct cfi_column *column, struct stack_memory *memory,
                        const struct registers *callee, uint64_t cfa, uint64_t *origin)
{
    *origin = 0;
    switch (column->recipe) {
    case CFI_AT_OFFSET:
        *origin = cfa + column->operand;
        return stack_memory_read(memory, *origin);
    case CFI_IS_OFFSET:
        return cfa + column->operand;
    case CFI_IN_REGISTER:
        return use_register(memory, callee, column->operand);
    case CFI_AT_EXPRESSION:
        *origin = evaluate(column, memory, callee, cfa);
        return stack_memory_read(memory, *origin);
    case CFI_IS_EXPRESSION:
        return evaluate(column, memory, callee, cfa);
    default:
        return 0;
    }
}

void cfi_step(const struct cfi_row *row, struct stack_memory *memory,
              const struct registers *callee, struct registers *caller)
{
    uint64_t origin, cfa = recover(&row->cfa, memory, callee, 0, &origin);
    trail_add(memory->trail, origin, cfa);
    if (row->cfa.recipe == CFI_IN_REGISTER)
        cfa += row->cfa_offset;

    *caller = *callee;
    caller->values[MACHINE_SP] = cfa;
    caller->values[MACHINE_PC] = 0;
    for (size_t i = 0; i < MACHINE_REGISTER_COUNT; i++) {
        if (row->columns[i].recipe != CFI_UNCHANGED)
            caller->values[i] = recover(&row->columns[i], memory, callee, cfa, &caller->origins[i]);
    }
    /* These two lead to the next frame. */
    use_register(memory, caller, MACHINE_SP);
    use_register(memory, caller, MACHINE_PC);
    caller->origins[MACHINE_SP] = caller->origins[MACHINE_PC] = 0;
}
