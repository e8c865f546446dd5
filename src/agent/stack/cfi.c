#include "agent/stack/cfi.h"

enum instruction {
    DW_CFA_nop = 0x00,
    DW_CFA_set_loc = 0x01,
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_offset_extended = 0x05,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_same_value = 0x08,
    DW_CFA_register = 0x09,
    DW_CFA_remember_state = 0x0a,
    DW_CFA_restore_state = 0x0b,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_register = 0x0d,
    DW_CFA_def_cfa_offset = 0x0e,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_expression = 0x10,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_def_cfa_sf = 0x12,
    DW_CFA_def_cfa_offset_sf = 0x13,
    DW_CFA_val_offset = 0x14,
    DW_CFA_val_offset_sf = 0x15,
    DW_CFA_val_expression = 0x16,
    DW_CFA_GNU_args_size = 0x2e,
    DW_CFA_GNU_negative_offset_extended = 0x2f,
    /* These three carry an operand in their low bits. */
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,
    OPERAND_MASK = 0x3f,
};

static uint64_t read_offset(const struct cfi_interpreter *interpreter, struct cursor *code,
                            bool is_signed)
{
    return cursor_leb(code, is_signed) * (uint64_t)interpreter->description->data_alignment;
}

static struct cfi_column column_of(enum cfi_recipe recipe, uint64_t operand)
{
    return (struct cfi_column){.recipe = recipe, .operand = operand};
}

static struct cfi_column read_expression(struct cursor *code, enum cfi_recipe recipe)
{
    struct cursor expression = cursor_split(code, cursor_uleb(code));
    return (struct cfi_column){recipe, (uint32_t)cursor_left(&expression),
                               (uintptr_t)expression.position};
}

/* The rest of an instruction about register `number`. Fails the cursor on any other. */
static struct cfi_column read_column(const struct cfi_interpreter *interpreter, struct cursor *code,
                                     uint8_t instruction, uint64_t number)
{
    switch (instruction) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
        return column_of(CFI_AT_OFFSET, read_offset(interpreter, code, false));
    case DW_CFA_offset_extended_sf:
        return column_of(CFI_AT_OFFSET, read_offset(interpreter, code, true));
    case DW_CFA_GNU_negative_offset_extended:
        return column_of(CFI_AT_OFFSET, -read_offset(interpreter, code, false));
    case DW_CFA_val_offset:
        return column_of(CFI_IS_OFFSET, read_offset(interpreter, code, false));
    case DW_CFA_val_offset_sf:
        return column_of(CFI_IS_OFFSET, read_offset(interpreter, code, true));
    case DW_CFA_register:
        return column_of(CFI_IN_REGISTER, cursor_uleb(code));
    case DW_CFA_expression:
        return read_expression(code, CFI_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(code, CFI_IS_EXPRESSION);
    case DW_CFA_undefined:
        return column_of(CFI_UNDEFINED, 0);
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        if (number < MACHINE_REGISTER_COUNT)
            return interpreter->initial.columns[number];
        break;
    case DW_CFA_same_value:
        break;
    default:
        cursor_fail(code);
    }
    return column_of(CFI_UNCHANGED, 0);
}

static void change_column(struct cfi_interpreter *interpreter, struct cursor *code,
                          uint8_t instruction, uint64_t number)
{
    struct cfi_column column = read_column(interpreter, code, instruction, number);
    /* Vector registers never lead to a caller. */
    if (number < MACHINE_REGISTER_COUNT)
        interpreter->row.columns[number] = column;
}

/* These three return false for an instruction of another sort. */
static bool change_cfa(struct cfi_interpreter *interpreter, struct cursor *code,
                       uint8_t instruction)
{
    struct cfi_row *row = &interpreter->row;
    switch (instruction) {
    case DW_CFA_def_cfa:
        row->cfa = column_of(CFI_IN_REGISTER, cursor_uleb(code));
        row->cfa_offset = cursor_uleb(code);
        return true;
    case DW_CFA_def_cfa_sf:
        row->cfa = column_of(CFI_IN_REGISTER, cursor_uleb(code));
        row->cfa_offset = read_offset(interpreter, code, true);
        return true;
    case DW_CFA_def_cfa_register:
        row->cfa = column_of(CFI_IN_REGISTER, cursor_uleb(code));
        return true;
    case DW_CFA_def_cfa_offset:
        row->cfa_offset = cursor_uleb(code);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_offset = read_offset(interpreter, code, true);
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa = read_expression(code, CFI_IS_EXPRESSION);
        return true;
    default:
        return false;
    }
}

static bool change_location(struct cfi_interpreter *interpreter, struct cursor *code,
                            uint8_t instruction)
{
    const struct frame_description *description = interpreter->description;
    switch (instruction) {
    case DW_CFA_set_loc:
        interpreter->location = eh_frame_read_pointer(code, description->pointer_encoding);
        return true;
    case DW_CFA_advance_loc1:
        interpreter->location += cursor_u8(code) * description->code_alignment;
        return true;
    case DW_CFA_advance_loc2:
        interpreter->location += cursor_u16(code) * description->code_alignment;
        return true;
    case DW_CFA_advance_loc4:
        interpreter->location += cursor_u32(code) * description->code_alignment;
        return true;
    default:
        return false;
    }
}

static bool change_state(struct cfi_interpreter *interpreter, struct cursor *code,
                         uint8_t instruction)
{
    switch (instruction) {
    case DW_CFA_remember_state:
        if (interpreter->remembered_count < CFI_MAX_REMEMBERED)
            interpreter->remembered[interpreter->remembered_count++] = interpreter->row;
        else
            cursor_fail(code);
        return true;
    case DW_CFA_restore_state:
        if (interpreter->remembered_count > 0)
            interpreter->row = interpreter->remembered[--interpreter->remembered_count];
        else
            cursor_fail(code);
        return true;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        return true;
    default:
        return instruction == DW_CFA_nop;
    }
}

static bool run(struct cfi_interpreter *interpreter, struct cursor code, uint64_t address)
{
    while (cursor_left(&code) > 0 && interpreter->location <= address) {
        uint8_t instruction = cursor_u8(&code);
        uint8_t operand = instruction & OPERAND_MASK, packed = instruction & ~OPERAND_MASK;
        if (packed == DW_CFA_advance_loc)
            interpreter->location += operand * interpreter->description->code_alignment;
        else if (packed)
            change_column(interpreter, &code, packed, operand);
        else if (!change_cfa(interpreter, &code, instruction) &&
                 !change_location(interpreter, &code, instruction) &&
                 !change_state(interpreter, &code, instruction))
            change_column(interpreter, &code, instruction, cursor_uleb(&code));
    }
    return !code.failed;
}

const struct cfi_row *cfi_find_row(struct cfi_interpreter *interpreter,
                                   const struct frame_description *description, uint64_t address)
{
    interpreter->row = (struct cfi_row){.is_signal_frame = description->is_signal_frame};
    interpreter->initial = interpreter->row;
    interpreter->remembered_count = 0;
    interpreter->location = description->start;
    interpreter->description = description;
    if (description->return_column != MACHINE_PC ||
        !run(interpreter, description->initial_instructions, address))
        return NULL;
    interpreter->initial = interpreter->row;
    return run(interpreter, description->instructions, address) ? &interpreter->row : NULL;
}
