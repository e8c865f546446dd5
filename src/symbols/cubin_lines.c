/*
 * ptxas writes the table, whichever compiler made the PTX. It is DWARF 2 but for three things, over
 * which libdw gives wrong answers without an error:
 *   - Every kernel's sequence starts at address 0. Only a relocation tells them apart.
 *   - An extended opcode marks inlined code with the row of its call. That row counts from the
 *     start of the sequence. Of the rows at one address, the last is the innermost. ptxas can write
 *     the first row of a device function twice and count it once, which misleads even nvdisasm.
 *   - Four bytes after the list of files say where in .debug_str the unit's function names begin.
 *     nvlink can leave them 0 in every unit, and then only the first unit's names can be found.
 */
#include "symbols/cubin_lines.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/buffer.h"

enum {
    OLDEST_VERSION = 2,
    NEWEST_VERSION = 4,
    /* Followed by the row of the call, and by the offset of the function's name. */
    EXTENDED_INLINED_CALL = 0x90,
    /* Followed by that offset alone. */
    EXTENDED_FUNCTION_NAME = 0x91,
    LAST_OPCODE = 255,
};

struct section {
    const uint8_t *start;
    struct map addends;
    struct cursor strings;
};

/* What a unit's header says. */
struct unit {
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
    size_t first_file;
    uint32_t names_offset;
    bool lacks_files, lacks_names;
};

/* DWARF's state machine, for one sequence. */
struct sequence {
    uint64_t address, file, caller;
    uint32_t line, function;
    size_t first_row;
    uint64_t last_row_address;
};

struct parser {
    struct cubin_lines *lines;
    struct section section;
    struct unit unit;
    struct sequence sequence;
};

static uint64_t read_relocated(const struct parser *parser, struct cursor *cursor, size_t width)
{
    uint64_t offset = (uint64_t)(cursor->position - parser->section.start);
    return cursor_unsigned(cursor, width) + map_get(&parser->section.addends, offset);
}

static void add_file(struct cubin_lines *lines, const char *directory, const char *name,
                     uint64_t size)
{
    AUTO_BUFFER struct buffer path = {0};
    if (name[0] != '/' && directory[0])
        buffer_printf(&path, "%s/", directory);
    buffer_append_text(&path, name);
    uint32_t id = intern_add(&lines->names, buffer_text(&path), path.size, NULL);
    ARRAY_PUSH(&lines->files, (struct cubin_file){id, size});
}

static void read_files(struct cubin_lines *lines, struct cursor *header)
{
    ARRAY(const char *) directories = {0};
    ARRAY_PUSH(&directories, "");
    for (const char *name; *(name = cursor_string(header));)
        ARRAY_PUSH(&directories, name);
    for (const char *name; *(name = cursor_string(header));) {
        uint64_t directory = cursor_uleb(header);
        cursor_uleb(header); /* The time of its last change. */
        uint64_t size = cursor_uleb(header);
        if (directory < directories.count)
            add_file(lines, directories.items[directory], name, size);
        else
            cursor_fail(header);
    }
    free(directories.items);
}

static bool read_header(struct parser *parser, struct cursor header, uint16_t version)
{
    struct unit *unit = &parser->unit;
    unit->instruction_size = cursor_u8(&header);
    if (version >= 4)
        cursor_u8(&header); /* Operations in an instruction. */
    cursor_u8(&header);     /* Whether rows start as statements. */
    unit->line_base = (int8_t)cursor_u8(&header);
    unit->line_range = cursor_u8(&header);
    unit->opcode_base = cursor_u8(&header);
    if (!unit->line_range || !unit->opcode_base)
        return false;
    unit->operand_counts = cursor_take(&header, unit->opcode_base - 1U);
    unit->first_file = parser->lines->files.count;
    read_files(parser->lines, &header);
    unit->lacks_files = parser->lines->files.count == unit->first_file;
    if (unit->lacks_files)
        add_file(parser->lines, "", "", 0);
    bool has_names = cursor_left(&header) == sizeof(uint32_t);
    unit->names_offset =
        has_names ? (uint32_t)read_relocated(parser, &header, sizeof(uint32_t)) : 0;
    unit->lacks_names = unit->first_file && !unit->names_offset;
    return !header.failed;
}

static void begin_sequence(struct parser *parser)
{
    parser->sequence =
        (struct sequence){.file = 1, .line = 1, .first_row = parser->lines->rows.count};
}

/* The last row reaches up to the current address. */
static void close_row(struct parser *parser)
{
    struct cubin_lines *lines = parser->lines;
    const struct sequence *sequence = &parser->sequence;
    uint64_t start = sequence->last_row_address, end = sequence->address;
    /* A linker leaves the rows of the code that it discards, with no section. */
    bool is_placed = start >= cubin_address(1, 0);
    if (is_placed && start < end && end - start <= UINT32_MAX)
        range_table_add(&lines->addresses, start, end - start, (uint32_t)lines->rows.count - 1);
}

static bool add_row(struct parser *parser)
{
    struct cubin_lines *lines = parser->lines;
    struct sequence *sequence = &parser->sequence;
    uint64_t file = parser->unit.lacks_files ? 0 : sequence->file - 1;
    if (file >= lines->files.count - parser->unit.first_file ||
        sequence->caller > lines->rows.count - sequence->first_row)
        return false;
    struct cubin_row row = {.file = (uint32_t)(parser->unit.first_file + file),
                            .line = sequence->line};
    if (sequence->caller) {
        row.caller = (uint32_t)(sequence->first_row + sequence->caller);
        row.function = sequence->function;
    }
    if (sequence->last_row_address == sequence->address &&
        lines->rows.count > sequence->first_row &&
        memcmp(&row, &lines->rows.items[lines->rows.count - 1], sizeof(row)) == 0)
        return true;
    close_row(parser);
    ARRAY_PUSH(&lines->rows, row);
    sequence->last_row_address = sequence->address;
    return true;
}

static void read_function_name(struct parser *parser, struct cursor *operands)
{
    uint64_t offset = parser->unit.names_offset + cursor_uleb(operands);
    const char *name =
        parser->unit.lacks_names ? NULL : cubin_elf_string(parser->section.strings, offset);
    parser->sequence.function =
        name ? intern_add(&parser->lines->names, name, strlen(name), NULL) : 0;
}

static bool run_extended(struct parser *parser, struct cursor operands)
{
    switch (cursor_u8(&operands)) {
    case DW_LNE_end_sequence:
        close_row(parser);
        begin_sequence(parser);
        break;
    case DW_LNE_set_address:
        parser->sequence.address = read_relocated(parser, &operands, cursor_left(&operands));
        break;
    case EXTENDED_INLINED_CALL:
        parser->sequence.caller = cursor_uleb(&operands);
        read_function_name(parser, &operands);
        break;
    case EXTENDED_FUNCTION_NAME:
        read_function_name(parser, &operands);
        break;
    default:
        break;
    }
    return !operands.failed;
}

static uint64_t address_step(const struct unit *unit, unsigned special_opcode)
{
    return (uint64_t)((special_opcode - unit->opcode_base) / unit->line_range) *
           unit->instruction_size;
}

static bool run_opcode(struct parser *parser, struct cursor *program)
{
    const struct unit *unit = &parser->unit;
    struct sequence *sequence = &parser->sequence;
    uint8_t opcode = cursor_u8(program);
    if (opcode >= unit->opcode_base) {
        sequence->address += address_step(unit, opcode);
        sequence->line += unit->line_base + (opcode - unit->opcode_base) % unit->line_range;
        return add_row(parser);
    }
    switch (opcode) {
    case 0:
        return run_extended(parser, cursor_split(program, cursor_uleb(program)));
    case DW_LNS_copy:
        return add_row(parser);
    case DW_LNS_advance_pc:
        sequence->address += cursor_uleb(program) * unit->instruction_size;
        break;
    case DW_LNS_advance_line:
        sequence->line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        sequence->file = cursor_uleb(program);
        break;
    case DW_LNS_const_add_pc:
        sequence->address += address_step(unit, LAST_OPCODE);
        break;
    case DW_LNS_fixed_advance_pc:
        sequence->address += cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < unit->operand_counts[opcode - 1]; i++)
            cursor_uleb(program);
    }
    return true;
}

static struct error *read_unit(struct parser *parser, struct cursor unit)
{
    uint16_t version = cursor_u16(&unit);
    if (!unit.failed && (version < OLDEST_VERSION || version > NEWEST_VERSION))
        return error_create("its line table has DWARF version %u, and kernpath reads %d to %d",
                            version, OLDEST_VERSION, NEWEST_VERSION);
    bool is_sound = read_header(parser, cursor_split(&unit, cursor_u32(&unit)), version);
    begin_sequence(parser);
    while (is_sound && cursor_left(&unit))
        is_sound = run_opcode(parser, &unit);
    return is_sound && !unit.failed ? NULL : error_create("its line table is cut or damaged");
}

struct error *cubin_lines_init(struct cubin_lines *lines, const struct cubin_elf *elf,
                               const char *section)
{
    uint32_t index = cubin_elf_find_section(elf, section);
    if (!index)
        return NULL;
    struct cursor units = cubin_elf_contents(elf, index);
    if (units.failed)
        return error_create("its line table lies outside it");
    struct parser parser = {
        .lines = lines,
        .section = {.start = units.position,
                    .strings = cubin_elf_contents(elf, cubin_elf_find_section(elf, ".debug_str"))},
    };
    struct error *error = cubin_elf_relocations(elf, index, &parser.section.addends);
    while (!error && cursor_left(&units))
        error = read_unit(&parser, cursor_split(&units, cursor_u32(&units)));
    map_deinit(&parser.section.addends);
    range_table_sort(&lines->addresses);
    return error;
}

void cubin_lines_deinit(struct cubin_lines *lines)
{
    intern_deinit(&lines->names);
    free(lines->files.items);
    free(lines->rows.items);
    range_table_deinit(&lines->addresses);
}
