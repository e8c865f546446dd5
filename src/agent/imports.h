/* The slots through which a loaded object calls other libraries. */
#pragma once

#include <stdint.h>

/*
 * Makes the object that holds `address` call `replacement` in place of the function `name`. It does
 * nothing if there is no such object or import. Call it with no lock held.
 */
void imports_redirect(uintptr_t address, const char *name, uintptr_t replacement);
