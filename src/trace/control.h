/*
 * Steering a recording through its trace. A request replaces one file there; each collector polls
 * it, and answers with a file in its own folder. Nothing else is needed, not even a lock or clocks
 * that agree, so it works across the hosts of a network file system.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum control_order {
    /* As a request, it asks only that all be written out. */
    CONTROL_NO_ORDER,
    CONTROL_START,
    CONTROL_STOP,
    CONTROL_STOP_FOR_GOOD,
};

struct control_state {
    /* Requests count from 1. */
    uint64_t request;
    /* The latest order, the request that gave it, and its wall time. */
    enum control_order order;
    uint64_t order_request, order_time;
};

/* False when the run has had no request, or the file cannot be read just now. */
bool control_read(const char *trace, const char *run_id, struct control_state *state);

struct error *control_request(const char *trace, enum control_order order, uint64_t *request);

struct control_answer {
    /* The process has acted on all requests up to this one, and its folder shows that; or 0. */
    uint64_t request;
    /* Its last window has closed, so it opens no other. */
    bool is_over;
};

struct error *control_answer(const char *folder, mode_t file_mode, struct control_answer answer);
struct control_answer control_answered(const char *folder);
