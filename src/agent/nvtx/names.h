/* The texts that NVTX calls carry. */
#pragma once

#include <stddef.h>
#include <wchar.h>

#include "wire/records.h"

/* A little longer than a region's name may be, so that a name that is too long is seen to be cut.
 */
struct nvtx_text {
    char bytes[WIRE_MAX_REGION_NAME + 8];
};

/* Converts to UTF-8, whatever the locale is, and returns text->bytes. NULL gives "". */
const char *nvtx_narrow(const wchar_t *wide, struct nvtx_text *text);

/* Returns a copy that lasts, to serve as the handle. Call it from inside the agent. */
const char *nvtx_register(const char *name);

/* Once, before the first name is registered: makes the table usable in a forked child. */
void nvtx_names_start(void);
