/* What the files of the CUPTI double share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "double.h"

#define FAIL_IF_ASKED()                                                                            \
    do {                                                                                           \
        int failure = double_failure(__func__);                                                    \
        if (failure)                                                                               \
            return (CUptiResult)failure;                                                           \
    } while (0)

/* The id of this thread's API call. */
uint32_t callbacks_correlation(void);
void callbacks_fail_fatally(void);

void activity_record(const struct operation *operation, CUstream stream, uint64_t start);
bool activity_traces_whole_graphs(void);
void activity_shut_down(void);
/* A copy that outlives the module. */
const char *activity_lasting_name(const char *name);

bool sampling_is_enabled(void);
void sampling_record(const struct operation *operation, CUstream stream, uint64_t start);

#define DOUBLE_CHIP "DOUBLE"

/* A range, which has blocks, or a sample, which has the time in which a kernel ran. */
struct reading {
    uint64_t start, end, blocks, busy_ns;
};

struct data_image {
    size_t room, count;
    struct reading readings[];
};

void profiler_record(const struct operation *operation, CUstream stream, uint64_t start);

/* Copies a record that is complete at time `end` into a buffer, or counts it as dropped. */
void buffers_append(CUpti_Activity *record, size_t size, uint64_t end);
void buffers_count_dropped(void);
/* Its start, and then its end. */
uint64_t *activity_times(CUpti_Activity *record);
