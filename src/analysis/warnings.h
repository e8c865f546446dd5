/* What a reader of a report must know about the trace. A list starts zeroed. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"
#include "base/intern.h"

struct warning {
    char *id, *message;
    /* It is a reason why the trace is not complete. */
    bool incomplete;
};

struct warnings {
    ARRAY(struct warning) list;
    struct intern seen;
};

void warnings_deinit(struct warnings *warnings);

/* The message names the cause and, where there is one, the fix. A repeat is left out. */
void warnings_add(struct warnings *warnings, const char *id, bool incomplete, const char *format,
                  ...) PRINTF_LIKE(4, 5);
