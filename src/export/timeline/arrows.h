/* Ids for the arrows from calls to their work. Importers refuse an arrow that nothing started. */
#pragma once

#include <stdint.h>

/* For the whole run. It starts zeroed. */
struct arrows {
    /* An arrow's id is `base` plus its call's. */
    uint64_t base, highest;
    struct arrow_word *started;
};

void arrows_deinit(struct arrows *arrows);

/* Call ids are another process's from here on. */
void arrows_begin_process(struct arrows *arrows);

/* The id for a call that is being drawn; or 0, in a damaged trace. */
uint64_t arrows_start(struct arrows *arrows, uint64_t call);

/* That id, or 0 if the call was not drawn or lies millions of calls back. */
uint64_t arrows_find(const struct arrows *arrows, uint64_t call);
