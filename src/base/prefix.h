/* How a text begins. A NULL text has no prefix. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool has_prefix(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The rest of the text, or NULL if it lacks the prefix. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    return has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}
