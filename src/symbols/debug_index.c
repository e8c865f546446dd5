/*
 * Units are found by the ranges in their own entries, because clang writes no .debug_aranges. A
 * unit's entries are walked once, when it is first asked about, so the cost follows the code that
 * the program ran and not the size of the library. An entry is kept as its address in the mapped
 * file, from which libdw can make it again.
 */
#include "symbols/debug_index.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/map.h"
#include "symbols/range_table.h"

struct entry_table {
    /* Values index `entries`. */
    struct range_table ranges;
    ARRAY(void *) entries;
};

struct nesting {
    void *entry, *scope;
};

struct unit {
    struct entry_table functions;
    /* Sorted by entry. */
    ARRAY(struct nesting) nestings;
};

struct debug_index {
    Dwarf *dwarf;
    struct entry_table units;
    /* From Dwarf_CU to struct unit. */
    struct map walked_units;
};

static void entry_table_deinit(struct entry_table *table)
{
    range_table_deinit(&table->ranges);
    free(table->entries.items);
}

static void entry_table_add(struct entry_table *table, Dwarf_Die *entry)
{
    size_t count_before = table->ranges.ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        range_table_add(&table->ranges, start, end - start, (uint32_t)table->entries.count);
    if (table->ranges.ranges.count > count_before)
        ARRAY_PUSH(&table->entries, entry->addr);
}

static bool entry_table_find(const struct entry_table *table, Dwarf *dwarf, uint64_t address,
                             Dwarf_Die *entry)
{
    const struct range *range = range_table_find(&table->ranges, address);
    return range && dwarf_die_addr_die(dwarf, table->entries.items[range->value], entry);
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void walk_children(struct unit *unit, Dwarf_Die *parent, void *scope, int depth)
{
    Dwarf_Die entry;
    if (depth > DEBUG_MAX_DEPTH || dwarf_child(parent, &entry) != 0)
        return;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_lexical_block)
            walk_children(unit, &entry, scope, depth + 1);
        if (!is_scope(tag))
            continue;
        if (tag == DW_TAG_subprogram)
            entry_table_add(&unit->functions, &entry);
        if (scope && !dwarf_hasattr(&entry, DW_AT_linkage_name))
            ARRAY_PUSH(&unit->nestings, (struct nesting){entry.addr, scope});
        walk_children(unit, &entry, entry.addr, depth + 1);
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

static struct unit *unit_of(struct debug_index *index, Dwarf_Die *entry)
{
    struct unit *unit = map_pointer_of(map_get(&index->walked_units, map_value_of(entry->cu)));
    if (unit)
        return unit;
    unit = xcalloc(1, sizeof(*unit));
    map_put(&index->walked_units, map_value_of(entry->cu), map_value_of(unit));

    /* With -gsplit-dwarf the entries are in a .dwo file. */
    uint8_t type;
    Dwarf_Die root, split;
    if (dwarf_cu_info(entry->cu, NULL, &type, &root, &split, NULL, NULL, NULL) == 0)
        walk_children(unit, type == DW_UT_skeleton && split.addr ? &split : &root, NULL, 0);
    range_table_sort(&unit->functions.ranges);
    return unit;
}

struct debug_index *debug_index_create(Elf *elf)
{
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    struct debug_index *index = xcalloc(1, sizeof(*index));
    index->dwarf = dwarf;

    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;) {
        if (root.addr)
            entry_table_add(&index->units, &root);
    }
    range_table_sort(&index->units.ranges);
    if (index->units.entries.count > 0)
        return index;
    debug_index_destroy(index);
    return NULL;
}

void debug_index_destroy(struct debug_index *index)
{
    if (!index)
        return;
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&index->walked_units, &position));) {
        struct unit *unit = map_pointer_of(entry->value);
        entry_table_deinit(&unit->functions);
        free(unit->nestings.items);
        free(unit);
    }
    map_deinit(&index->walked_units);
    entry_table_deinit(&index->units);
    dwarf_end(index->dwarf);
    free(index);
}

bool debug_index_find_unit(struct debug_index *index, uint64_t address, Dwarf_Die *unit)
{
    return entry_table_find(&index->units, index->dwarf, address, unit);
}

bool debug_index_find_function(struct debug_index *index, Dwarf_Die *unit, uint64_t address,
                               Dwarf_Die *function)
{
    return entry_table_find(&unit_of(index, unit)->functions, index->dwarf, address, function);
}

static int compare_nestings(const void *left, const void *right)
{
    const struct nesting *a = left, *b = right;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

bool debug_index_find_scope(struct debug_index *index, Dwarf_Die *entry, Dwarf_Die *scope)
{
    const struct unit *unit = unit_of(index, entry);
    if (unit->nestings.count == 0)
        return false;
    struct nesting key = {.entry = entry->addr};
    const struct nesting *nesting =
        bsearch(&key, unit->nestings.items, unit->nestings.count, sizeof(key), compare_nestings);
    return nesting && dwarf_die_addr_die(index->dwarf, nesting->scope, scope);
}
