/* The recent past of a process's threads, as a scan in the order of time has shown it. */
#pragma once

#include "analysis/sweep.h"

struct logged_call {
    struct host_call call;
    /* Its place in the log, from 1, and that of its thread's call before it, or 0. */
    uint64_t place, previous;
    /* The latest end among its thread's calls up to this one. Calls nest. */
    uint64_t reach;
    /* How many calls of any class its thread began after `previous`, this one included. */
    uint32_t calls_since;
};

struct logged_sample {
    uint64_t start, end;
    uint32_t path;
    bool is_running;
};

struct thread_log {
    uint64_t latest_place, reach;
    uint32_t calls_since;
    ARRAY(struct logged_sample) samples;
};

struct host_log {
    /* Two rings: the calls by place, and their places by id. */
    struct logged_call *calls;
    uint64_t *places;
    uint64_t count, highest_id;
    /* By thread id. */
    ARRAY(struct thread_log) threads;
};

void host_log_init(struct host_log *log, const struct definitions *definitions);
void host_log_deinit(struct host_log *log);

void host_log_add_call(struct host_log *log, const struct trace_call *call,
                       enum function_class function_class);
void host_log_add_sample(struct host_log *log, const struct trace_host_sample *sample);

/* These give NULL for a call that has left the log, or was never in it. */
struct logged_call *host_log_find(const struct host_log *log, uint64_t id);
const struct logged_call *host_log_at(const struct host_log *log, uint64_t place);
const struct logged_call *host_log_latest(const struct host_log *log, uint32_t thread);

/* The thread's samples that end after `time`, in order. */
const struct logged_sample *host_log_samples(const struct host_log *log, uint32_t thread,
                                             uint64_t time, size_t *count);
