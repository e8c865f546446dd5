/* One process's launches that have counter values. All ids are the process's own. */
#pragma once

#include "analysis/pass.h"

struct measured_value {
    /* A TRACE_METRIC. */
    uint32_t metric;
    double value;
};

struct measured_launch {
    /* It has an end: the duration is the kernel's, by the counters. */
    struct trace_span span;
    uint64_t call;
    /* The kernel's symbol, a string. */
    uint32_t name;
    uint32_t queue, device;
    /* All are finite. One that the device could not give is left out. */
    const struct measured_value *values;
    size_t value_count;
};

typedef void measured_visitor(const struct measured_launch *launch, void *context);

/* Visits those that pass the run's whole filter, by rising start. */
void measured_visit(struct open_process *process, measured_visitor *visit, void *context);
