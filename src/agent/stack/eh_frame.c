#include "agent/stack/eh_frame.h"

enum pointer_encoding {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_datarel = 0x30,
    DW_EH_PE_omit = 0xff,
    FORMAT_MASK = 0x0f,
};

/* A row of the table in .eh_frame_hdr. Both are offsets from that section's start. */
struct table_row {
    int32_t function, entry;
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t eh_frame_read_pointer(struct cursor *cursor, uint8_t encoding)
{
    uint64_t position = (uintptr_t)cursor->position;
    uint64_t value = read_number(cursor, encoding);
    if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
        return position + value;
    if ((encoding & ~FORMAT_MASK) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return value;
}

/* From an address to the end of its segment; empty when no segment holds it. */
static struct cursor cursor_at(const struct loaded_object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        uint64_t offset = address - object->bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) && offset < segment->p_filesz)
            return cursor_over((const void *)address, segment->p_filesz - offset);
    }
    return cursor_over(NULL, 0);
}

/* Steps over a CIE or an FDE, and returns what follows its length. */
static struct cursor take_entry(struct cursor *section)
{
    uint64_t length = cursor_u32(section);
    return cursor_split(section, length == UINT32_MAX ? cursor_u64(section) : length);
}

static bool read_augmentation(const char *letters, struct cursor data,
                              struct frame_description *description)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            description->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'S')
            description->is_signal_frame = true;
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'P')
            read_number(&data, cursor_u8(&data));
        else
            return false;
    }
    return !data.failed;
}

static bool read_common_entry(struct cursor section, struct frame_description *description)
{
    struct cursor entry = take_entry(&section);
    uint32_t id = cursor_u32(&entry);
    uint8_t version = cursor_u8(&entry);
    const char *letters = cursor_string(&entry);
    *description = (struct frame_description){.has_augmentation_data = letters[0] == 'z'};
    description->code_alignment = cursor_uleb(&entry);
    description->data_alignment = cursor_sleb(&entry);
    description->return_column = version == 1 ? cursor_u8(&entry) : cursor_uleb(&entry);

    bool is_understood = letters[0] == '\0';
    if (description->has_augmentation_data)
        is_understood =
            read_augmentation(letters + 1, cursor_split(&entry, cursor_uleb(&entry)), description);
    description->initial_instructions = entry;
    return is_understood && id == 0 && (version == 1 || version == 3) && !entry.failed;
}

/* False for a CIE, and for an FDE that does not cover the address. */
static bool read_entry(const struct loaded_object *object, struct cursor entry, uint64_t address,
                       struct frame_description *description)
{
    uint64_t position = (uintptr_t)entry.position;
    uint32_t distance = cursor_u32(&entry);
    if (distance == 0 || !read_common_entry(cursor_at(object, position - distance), description))
        return false;
    description->start = eh_frame_read_pointer(&entry, description->pointer_encoding);
    description->end = description->start + read_number(&entry, description->pointer_encoding);
    if (description->has_augmentation_data)
        cursor_take(&entry, cursor_uleb(&entry));
    description->instructions = entry;
    return !entry.failed && address >= description->start && address < description->end;
}

/* The entry of the last function that starts at or before the address, or 0. */
static uint64_t search_table(struct cursor table, uint64_t base, uint64_t address)
{
    uint64_t entry = 0;
    size_t low = 0, high = cursor_left(&table) / sizeof(struct table_row);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct table_row row;
        memcpy(&row, table.position + middle * sizeof(row), sizeof(row));
        if (base + (uint64_t)row.function <= address) {
            entry = base + (uint64_t)row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return entry;
}

static bool scan_section(const struct loaded_object *object, struct cursor section,
                         uint64_t address, struct frame_description *description)
{
    for (struct cursor entry = take_entry(&section); cursor_left(&entry) > 0;
         entry = take_entry(&section)) {
        if (read_entry(object, entry, address, description))
            return true;
    }
    return false;
}

static struct cursor find_header(const struct loaded_object *object)
{
    const Elf64_Phdr *segment = loader_segment(object, PT_GNU_EH_FRAME);
    return segment ? cursor_at(object, object->bias + segment->p_vaddr) : cursor_over(NULL, 0);
}

bool eh_frame_find(const struct loaded_object *object, uint64_t address,
                   struct frame_description *description)
{
    struct cursor header = find_header(object);
    uint64_t base = (uintptr_t)header.position;
    uint8_t version = cursor_u8(&header), section_encoding = cursor_u8(&header);
    uint8_t count_encoding = cursor_u8(&header), table_encoding = cursor_u8(&header);
    uint64_t section = eh_frame_read_pointer(&header, section_encoding);
    if (version != 1 || header.failed)
        return false;
    /* A linker leaves the table out when it cannot parse one of its inputs. */
    if (count_encoding == DW_EH_PE_omit || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return scan_section(object, cursor_at(object, section), address, description);

    uint64_t count = read_number(&header, count_encoding);
    struct cursor table = cursor_split(&header, count * sizeof(struct table_row));
    struct cursor rest = cursor_at(object, search_table(table, base, address));
    return read_entry(object, take_entry(&rest), address, description);
}
