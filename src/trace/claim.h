/* Which run a trace directory belongs to, and how a run comes to have one. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* The run that has claimed the trace, or NULL. The caller frees it. */
char *trace_directory_owner(const char *path);

/* Waits for a lock that lasts until the descriptor is closed. -1 where there is none to be had. */
int trace_directory_lock(const char *path);

struct trace_claim {
    const char *run_id;
    /* Remove other runs' data. */
    bool force;
    /* Let the group read. */
    bool share;
};

enum claim_outcome {
    /* Another run has the trace, or the path is something else. */
    CLAIM_REFUSED,
    CLAIM_FAILED,
    CLAIM_JOINED,
    /* The directory was there, and empty. */
    CLAIM_ADOPTED,
    CLAIM_CREATED,
};

/* Creates the run's trace or joins it. Any number of processes, on any hosts, may call at once. */
struct error *trace_directory_claim(const char *path, const struct trace_claim *claim,
                                    enum claim_outcome *outcome);

/* Fails where a claim would, and changes nothing. */
struct error *trace_directory_try_claim(const char *path, const struct trace_claim *claim);

/* Undoes a claim that made a trace, unless a process has come to it since. */
void trace_directory_release(const char *path, enum claim_outcome outcome);
