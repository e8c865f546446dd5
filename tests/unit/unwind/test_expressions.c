#include <dwarf.h>

#include "agent/stack/cfi_step.h"
#include "unit/unit.h"

static const uint64_t word = 0x1122334455667788;

/* As the rule for the return address, with a CFA of 1000 and register 3 pointing at `word`. */
static uint64_t evaluate(const uint8_t *code, size_t size)
{
    struct cfi_row row = {
        .cfa = {.recipe = CFI_IN_REGISTER, .operand = MACHINE_SP},
        .columns[MACHINE_PC] = {CFI_IS_EXPRESSION, (uint32_t)size, (uintptr_t)code},
    };
    struct registers callee = {.values = {[3] = (uintptr_t)&word, [MACHINE_SP] = 1000}}, caller;
    static struct stack_memory memory;
    if (!memory.high)
        stack_memory_init(&memory);
    cfi_step(&row, &memory, &callee, &caller);
    return caller.values[MACHINE_PC];
}

#define ASSERT_GIVES(expected, ...)                                                                \
    assert_int_equal(evaluate((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})), expected)

TEST(constants_registers_and_memory)
{
    ASSERT_GIVES(1000, DW_OP_nop);
    ASSERT_GIVES(31, DW_OP_lit31);
    ASSERT_GIVES(255, DW_OP_const1u, 0xff);
    ASSERT_GIVES(-1, DW_OP_const1s, 0xff);
    ASSERT_GIVES(-256, DW_OP_const2s, 0, 0xff);
    ASSERT_GIVES(0x80000001, DW_OP_const4u, 1, 0, 0, 0x80);
    ASSERT_GIVES(-2, DW_OP_const8s, 0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff);
    ASSERT_GIVES(127, DW_OP_constu, 0x7f);
    ASSERT_GIVES(-1, DW_OP_consts, 0x7f);
    ASSERT_GIVES(992, DW_OP_bregx, MACHINE_SP, 0x78);
    ASSERT_GIVES(word, DW_OP_breg3, 0, DW_OP_deref);
    ASSERT_GIVES(0x7788, DW_OP_breg3, 0, DW_OP_deref_size, 2);
}

TEST(arithmetic)
{
    static const struct {
        uint8_t operation;
        int64_t of_minus_7_and_2;
    } cases[] = {
        {DW_OP_and, 0},   {DW_OP_or, -5},   {DW_OP_xor, -5},  {DW_OP_plus, -5}, {DW_OP_minus, -9},
        {DW_OP_mul, -14}, {DW_OP_div, -3},  {DW_OP_mod, 1},   {DW_OP_shl, -28}, {DW_OP_shra, -2},
        {DW_OP_eq, 0},    {DW_OP_ne, 1},    {DW_OP_lt, 1},    {DW_OP_le, 1},    {DW_OP_gt, 0},
        {DW_OP_ge, 0},    {DW_OP_drop, -7}, {DW_OP_over, -7}, {DW_OP_swap, -7}, {DW_OP_dup, 2},
        {DW_OP_neg, -2},  {DW_OP_not, -3},  {DW_OP_rot, -7},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        ASSERT_GIVES(cases[i].of_minus_7_and_2, DW_OP_const1s, 0xf9, DW_OP_lit2,
                     cases[i].operation);
    ASSERT_GIVES(250, DW_OP_lit2, DW_OP_shr);
    ASSERT_GIVES(1000, DW_OP_neg, DW_OP_abs);
    ASSERT_GIVES(1005, DW_OP_plus_uconst, 5);
    ASSERT_GIVES(1000, DW_OP_lit1, DW_OP_lit2, DW_OP_pick, 2);
}

TEST(branches)
{
    ASSERT_GIVES(1000, DW_OP_skip, 1, 0, DW_OP_lit5);
    ASSERT_GIVES(1000, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5);
    ASSERT_GIVES(5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit5);
}

TEST(errors_give_zero)
{
    ASSERT_GIVES(0, DW_OP_lit0, DW_OP_div, DW_OP_lit1);
    ASSERT_GIVES(0, DW_OP_plus, DW_OP_lit1);
    ASSERT_GIVES(0, DW_OP_deref);
    ASSERT_GIVES(0, DW_OP_skip, 0xfd, 0xff);
    ASSERT_GIVES(0, DW_OP_skip, 0xfc, 0xff);
    ASSERT_GIVES(0, DW_OP_dup, DW_OP_skip, 0xfc, 0xff);
    ASSERT_GIVES(0, DW_OP_const4u, 1);
    ASSERT_GIVES(0, DW_OP_lit1, DW_OP_call_frame_cfa);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_registers_and_memory),
        cmocka_unit_test(arithmetic),
        cmocka_unit_test(branches),
        cmocka_unit_test(errors_give_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
