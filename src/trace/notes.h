/* A process's notices and properties, with their own copies of the texts. They start zeroed. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/model.h"

struct notes {
    ARRAY(struct trace_notice) notices;
    ARRAY(struct trace_property) properties;
    struct intern texts;
    /* By the addresses of texts: the notices seen, and each key's index in `properties` plus 1. */
    struct intern seen;
    struct map keys;
};

void notes_deinit(struct notes *notes);

/* A copy that lasts as long as the notes. NULL gives "". */
const char *notes_keep(struct notes *notes, const char *text);
struct trace_identity notes_keep_identity(struct notes *notes,
                                          const struct trace_identity *identity);

/* Both return whether anything changed. A property replaces one with the same key. */
bool notes_add_notice(struct notes *notes, const struct trace_notice *notice);
bool notes_add_property(struct notes *notes, const struct trace_property *property);
