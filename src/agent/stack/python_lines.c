/* CPython describes these in Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "agent/stack/python_lines.h"

#include "agent/stack/python_layout.h"

/* Pairs of steps, in bytes and lines, to the start of each next line. */
static uint32_t line_in_3_9(struct cursor *table, uint32_t line, uint32_t offset)
{
    for (uint32_t start = 0; cursor_left(table);) {
        start += cursor_u8(table);
        if (start > offset)
            break;
        line += (uint32_t)(int8_t)cursor_u8(table);
    }
    return line;
}

/* Pairs of a range's size and the step to its line. */
static uint32_t line_in_3_10(struct cursor *table, uint32_t line, uint32_t offset)
{
    for (uint32_t end = 0; cursor_left(table);) {
        end += cursor_u8(table);
        int8_t step = (int8_t)cursor_u8(table);
        bool has_line = step != INT8_MIN;
        if (has_line)
            line += (uint32_t)step;
        if (offset < end)
            return has_line ? line : 0;
    }
    return 0;
}

enum location_form {
    /* The three forms from here step by 0, 1 and 2 lines. Those below stay on the line. */
    LOCATION_ONE_LINE = 10,
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
};

/* Six bits a byte, with the sign in the lowest bit. */
static uint32_t read_line_step(struct cursor *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        uint8_t byte = cursor_u8(table);
        value |= (uint32_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It holds a form and a count of instructions. */
static uint32_t line_in_3_11(struct cursor *table, uint32_t line, uint32_t offset)
{
    for (uint32_t end = 0; cursor_left(table);) {
        uint8_t byte = cursor_u8(table);
        if (!(byte & 0x80))
            continue;
        unsigned form = byte >> 3 & 0xf;
        if (form == LOCATION_NO_COLUMNS || form == LOCATION_LONG)
            line += read_line_step(table);
        else if (form >= LOCATION_ONE_LINE && form != LOCATION_NONE)
            line += form - LOCATION_ONE_LINE;
        end += ((byte & 7) + 1) * PYTHON_INSTRUCTION_SIZE;
        if (offset < end)
            return form == LOCATION_NONE ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint32_t offset)
{
    if (minor == 9)
        return line_in_3_9(&table, first_line, offset);
    if (minor == 10)
        return line_in_3_10(&table, first_line, offset);
    return line_in_3_11(&table, first_line, offset);
}
