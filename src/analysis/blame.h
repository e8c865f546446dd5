/* Splits one gap into pieces, each with its cause. */
#pragma once

#include "analysis/host_log.h"

/* What is carried from one of a device's gaps to the next. It starts zeroed. */
struct debt {
    struct drain drain;
    /* How far ahead the host would still be, had that call not blocked. */
    uint64_t lead_ns;
};

/* A gap between two pieces of work, or after the last. */
struct gap_case {
    uint64_t start, end;
    /* The thread that issued the work before it. */
    uint32_t thread_before;
    /* The work that ends it, and that work's call. Either may be NULL. */
    const struct trace_work *work;
    const struct logged_call *call;
    bool is_first_launch, waited_for_stream;
    uint32_t stream_wait_path;
    struct debt *debt;
};

struct blamer {
    const struct definitions *definitions;
    const struct host_log *log;
    /* What kernpath's hooks took for each call, or 0 if that was not measured. */
    uint64_t own_call_ns;
    /* Gets the pieces in order, without `number`, `device`, `is_start_up` and `next`. */
    void (*visit)(struct gap *piece, void *context);
    void *context;
    /* The rest starts zeroed. */
    ARRAY(const struct logged_call *) calls;
    struct map request_paths;
};

void blamer_deinit(struct blamer *blamer);
void blame(struct blamer *blamer, const struct gap_case *gap);
