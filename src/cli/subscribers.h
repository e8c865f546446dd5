/* The XPTI subscribers of a recording. */
#pragma once

#include "base/error.h"

/*
 * Checks each library in a list with commas, or NULL, without running any of its code, and makes
 * the paths absolute. Agents are left out. *resolved is NULL when none remains, and the caller
 * frees it.
 */
struct error *subscribers_resolve(const char *list, const char *agent, char **resolved);

/*
 * The value for XPTI_SUBSCRIBERS: the agent, then each library of the lists once. The lists may be
 * NULL. The caller frees it.
 */
char *subscribers_join(const char *agent, const char *first, const char *second);
