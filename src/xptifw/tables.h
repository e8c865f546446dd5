/* The dispatcher's one lock, and its strings and objects, which last as long as the process. */
#pragma once

#include <stdint.h>

#include "base/intern.h"

/*
 * Guards every table of the dispatcher, and is held across fork(). Nothing that could run a
 * subscriber's code or take the loader's lock happens under it.
 */
void tables_lock(void);
void tables_unlock(void);

/* Under the lock. Points *text at the table's copy. Returns 0 for NULL or when memory ran out. */
uint32_t tables_add_string(const char **text);

/* Takes the lock. Numbers the names in `names` from 1; 0 for NULL and for one too many. */
uint8_t tables_small_id(struct intern *names, const char *name);
