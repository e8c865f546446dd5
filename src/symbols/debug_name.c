#include "symbols/debug_name.h"

#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/prefix.h"
#include "symbols/demangle.h"

enum {
    /* An inlined copy refers to a definition, and that to a declaration; LTO adds one more. */
    MAX_REFERENCES = 8,
};

char *debug_name_from_linkage(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    const char *symbol = dwarf_formstring(&attribute);
    return symbol && is_mangled(symbol) ? demangle(symbol, DEMANGLE_NAME) : NULL;
}

/* Only the declaration sits inside the scopes of the source. */
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute reference;
        Dwarf_Die target;
        if (!dwarf_attr(&entry, DW_AT_abstract_origin, &reference) &&
            !dwarf_attr(&entry, DW_AT_specification, &reference))
            break;
        if (!dwarf_formref_die(&reference, &target))
            break;
        entry = target;
    }
    return entry;
}

static const char *own_name(Dwarf_Die *entry, const char *member)
{
    const char *name = dwarf_diename(entry);
    if (name)
        return name;
    if (dwarf_tag(entry) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* `member` is the name that will follow this one. */
static void append_name(struct buffer *text, struct debug_index *index, Dwarf_Die *entry,
                        const char *member, int depth)
{
    AUTO_FREE char *linked =
        dwarf_tag(entry) == DW_TAG_subprogram ? debug_name_from_linkage(entry) : NULL;
    if (linked) {
        buffer_append_text(text, linked);
        return;
    }
    const char *name = own_name(entry, member);
    Dwarf_Die declaration = declaration_of(*entry), scope;
    if (depth < DEBUG_MAX_DEPTH && debug_index_find_scope(index, &declaration, &scope)) {
        append_name(text, index, &scope, name, depth + 1);
        buffer_append_text(text, "::");
    }
    buffer_append_text(text, name);
}

char *debug_name(struct debug_index *index, Dwarf_Die *function)
{
    char *linked = debug_name_from_linkage(function);
    if (linked || !dwarf_diename(function))
        return linked;
    struct buffer text = {0};
    append_name(&text, index, function, "", 0);
    return buffer_release(&text);
}
