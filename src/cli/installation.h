/* This copy of kernpath. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vocabulary.h"

/* The absolute path of the agent that belongs to this program. The caller frees it. */
struct error *installation_find_agent(char **path);

/* Where a library that came with this program would be, or NULL. The caller frees it. */
char *installation_library_path(const char *name);

/* NULL when the source is built in; else why it is not. */
const char *installation_lacks(enum source source);
