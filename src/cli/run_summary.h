/* The short summary that `record` prints when the program has ended. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct run_summary {
    /* No GPU work, call or region was recorded. */
    bool empty;
    bool complete;
};

/* On stderr. When `quiet`, only the warnings. With a `tag`, of those processes alone. */
struct error *run_summary_print(const char *trace, const char *tag, bool quiet,
                                struct run_summary *summary);
