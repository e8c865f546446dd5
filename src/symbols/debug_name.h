/* The names of functions in DWARF, with their namespaces and classes. Both return new strings. */
#pragma once

#include "symbols/debug_index.h"

/* The demangled linkage name. NULL in C, and for many C++ functions that are local to a file. */
char *debug_name_from_linkage(Dwarf_Die *function);

/* That name, or else one put together from the enclosing scopes. NULL if it has no name at all. */
char *debug_name(struct debug_index *index, Dwarf_Die *function);
