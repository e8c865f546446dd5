/* kernpath list counters, which `record -L` shares. */
#pragma once

#include "cli/probe_counters.h"

enum list_format {
    LIST_TEXT,
    LIST_JSON,
    LIST_CSV,
};

/* `pattern` chooses among the names, or is NULL. */
struct error *list_counters(const struct counter_question *question, const char *pattern,
                            enum list_format format);
