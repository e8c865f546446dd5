/* Names a kernel whose measurement does not end, while the program still hangs. */
#pragma once

#include <stdint.h>

struct watch {
    const char *symbol;
    uint64_t since;
    struct watch *next;
};

/* `watch` and `symbol`, which may be NULL, must stay valid from one to the other. */
void watchdog_begin(struct watch *watch, const char *symbol);
void watchdog_end(struct watch *watch);

/* Tells the user of the oldest watch, if it has lasted longer than that. */
void watchdog_check(uint64_t patience_ns);
