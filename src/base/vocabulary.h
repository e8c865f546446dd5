/*
 * The words that the agent and the trace share, the same for every GPU API. The values are stored
 * in traces: add at the end, and never renumber. Each *_name() gives the word that reports use,
 * and "unknown" for a value from a later version.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/source_table.h"

/* A number that was not measured. An id that names nothing is 0. */
#define NONE32 UINT32_MAX
#define NONE64 UINT64_MAX

/* The property that holds --capture, in a trace that has windows; and how that names a region. */
#define PROPERTY_CAPTURE "capture"

/* "1" in an import that does not say which calls failed. */
#define PROPERTY_NO_RESULTS "no_results"

/* The region that an import makes of each step of torch.profiler. */
#define REGION_PROFILER_STEP "ProfilerStep"

/* The version of the GPU's driver, in its vendor's words. */
#define PROPERTY_DRIVER "driver"

/* How many ranks the launcher started. */
#define PROPERTY_RANKS "ranks"

/* "1" for a process that may end with no exit handlers though nothing is wrong. */
#define PROPERTY_WORKER "worker"
/* "1" for a process that was cut when all the work that it had issued was stored. */
#define PROPERTY_SETTLED "settled"
/* Why completions were last unknown for longer than WORK_PROMISED_NS: one of the three below. */
#define PROPERTY_DELAY "work-delay"
#define DELAY_HELD_BACK "held-back"
#define DELAY_UNANSWERED "unanswered"
#define DELAY_SUSPENDED "suspended"
#define WORK_PROMISED_NS UINT64_C(250000000)
#define CAPTURE_REGION_PREFIX "region:"
/* --paused, --delay and --duration, as flags, if any was given. */
#define PROPERTY_SCHEDULE "schedule"

/* The rate in Hz, in a process whose threads were sampled. */
#define PROPERTY_HOST_SAMPLING "host_sampling"
enum {
    HOST_SAMPLING_LEAST_HZ = 10,
    HOST_SAMPLING_DEFAULT_HZ = 500,
    HOST_SAMPLING_GREATEST_HZ = 10000,
};

/* The mean time that the agent's hooks took for each recorded call, in nanoseconds. */
#define PROPERTY_OWN_CALL_NS "own_call_ns"

/* What a host sample found a thread doing. */
enum thread_state {
    /* The system does not say. */
    THREAD_UNKNOWN,
    /* On a processor, or waiting for one. */
    THREAD_RUNNING,
    /* Asleep in the kernel: for a lock, a file, a pipe or a timer. */
    THREAD_BLOCKED,
    THREAD_STATE_COUNT,
};

/* The name of the result by which calls first reported that work had faulted on a device. */
#define PROPERTY_FAULT "fault"

#define SOURCE_CONSTANT(id, ...) SOURCE_##id,

enum source {
    EACH_SOURCE(SOURCE_CONSTANT) SOURCE_COUNT,
};

/* As bits. Listening slows the runtime, so `auto` leaves them out. */
#define SYCL_SOURCES (1U << SOURCE_SYCL | 1U << SOURCE_SYCL_ADAPTER)

enum function_class {
    CLASS_OTHER,
    /* Issues a kernel, or a whole graph or command list. */
    CLASS_LAUNCH,
    /* Issues a copy or a fill. */
    CLASS_COPY,
    CLASS_ALLOCATE,
    CLASS_FREE,
    /* Builds, loads or instantiates device code. */
    CLASS_COMPILE,
    CLASS_WAIT,
    CLASS_SIGNAL,
    CLASS_COUNT,
};

enum outcome {
    OUTCOME_OK,
    OUTCOME_FAILED,
    /* The answer to a poll, which is no error. */
    OUTCOME_NOT_READY,
    /* The work went into a graph or a list, and this call ran nothing. */
    OUTCOME_CAPTURED,
    /* It succeeded and is known to have issued no work, as a copy of 0 bytes. */
    OUTCOME_NO_WORK,
    OUTCOME_COUNT,
};

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_FILL,
    /* One span for a whole replay, in place of its nodes. */
    WORK_GRAPH,
    WORK_KIND_COUNT,
};

enum direction {
    DIRECTION_NONE,
    DIRECTION_HOST_TO_DEVICE,
    DIRECTION_DEVICE_TO_HOST,
    DIRECTION_DEVICE_TO_DEVICE,
    DIRECTION_PEER_TO_PEER,
    DIRECTION_HOST_TO_HOST,
    DIRECTION_SET,
    DIRECTION_COUNT,
};

enum memory_kind {
    MEMORY_UNKNOWN,
    MEMORY_PAGEABLE,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_ARRAY,
    MEMORY_MANAGED,
    /* From a stream-ordered pool. */
    MEMORY_POOL,
    /* Physical memory that the program maps itself; its address is the handle. */
    MEMORY_MAPPED,
    MEMORY_KIND_COUNT,
};

enum dependency_kind {
    /* `queue` will signal `event`. */
    DEPENDENCY_SIGNAL,
    /* `queue` waits for `event`. */
    DEPENDENCY_QUEUE_WAITS,
    /* The calling thread waits for `event`, or else for `queue`, or else for `device`. */
    DEPENDENCY_HOST_WAITS,
    DEPENDENCY_KIND_COUNT,
};

enum collective_operation {
    COLLECTIVE_UNKNOWN,
    /* No rank can finish one of these three before every rank has begun it. */
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_SEND,
    COLLECTIVE_RECEIVE,
    COLLECTIVE_OPERATION_COUNT,
};

/* Whether it is between two ranks, whatever the size of its communicator. */
static inline bool collective_is_paired(uint32_t operation)
{
    return operation == COLLECTIVE_SEND || operation == COLLECTIVE_RECEIVE;
}

enum loss_cause {
    LOSS_RING_FULL,
    LOSS_NO_RING,
    LOSS_OUT_OF_MEMORY,
    /* The vendor's library dropped records. */
    LOSS_VENDOR_DROPPED,
    LOSS_UNREADABLE_RECORD,
    /* Work that came with no times, or with an end before its start. */
    LOSS_UNTIMED_WORK,
    /* Work stamped long before its call or after its delivery. It is stored as untimed. */
    LOSS_IMPOSSIBLE_TIME,
    LOSS_LAUNCH_WITHOUT_WORK,
    LOSS_WORK_WITHOUT_CALL,
    /* PC samples that the device took and could not deliver. */
    LOSS_SAMPLES_DROPPED,
    /* Counts the times that it was full: how many samples each cost is unknown. */
    LOSS_SAMPLE_BUFFER_FULL,
    /* Uses of a GPU API by forked children that cannot be recorded, and their regions and marks. */
    LOSS_FORKED_CHILD,
    LOSS_FORKED_REGIONS,
    /* Launches that were measured, and whose values never came. */
    LOSS_COUNTERS_MISSING,
    /* Counts the times that the device's buffer of --gpu-metrics was full. */
    LOSS_METRIC_BUFFER_FULL,
    LOSS_CAUSE_COUNT,
};

enum severity {
    /* Worth knowing; the trace is whole. */
    SEVERITY_WARNING,
    /* Something that was asked for is missing from the trace. */
    SEVERITY_INCOMPLETE,
};

/* A sampling period is 2^n cycles; these are values of n. */
enum {
    PC_PERIOD_LEAST = 5,
    PC_PERIOD_GREATEST = 31,
    PC_PERIOD_DEFAULT = 18,
};

/* Samples a second under --gpu-metrics. */
#define GPU_METRICS_LEAST_HZ 10
#define GPU_METRICS_GREATEST_HZ 20000
#define GPU_METRICS_DEFAULT_HZ 2000

/* What it samples. Some chips have other names for the bytes to and from their memory. */
#define GPU_METRIC_SM "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"
#define GPU_METRIC_ISSUE "sm__inst_executed_realtime.avg.pct_of_peak_sustained_elapsed"
#define GPU_METRIC_TENSOR "sm__pipe_tensor_cycles_active_realtime.avg.pct_of_peak_sustained_elapsed"
#define GPU_METRIC_WARPS "sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed"
#define GPU_METRIC_READ "dram__bytes_read.sum"
#define GPU_METRIC_WRITE "dram__bytes_write.sum"
#define GPU_METRIC_OP_READ "dram__bytes_op_read.sum"
#define GPU_METRIC_OP_WRITE "dram__bytes_op_write.sum"

/* The most instructions whose samples are fetched at a time. */
#define PC_LARGEST_BATCH (1 << 20)

/* How a device's name for a stall reason begins. */
#define STALL_NAME_PREFIX "smsp__pcsamp_warps_issue_stalled_"

/* The keys of a process's properties on PC sampling. Each is absent where it does not apply. */

/* Set once a device is being sampled: the exponent of the period in cycles, and --pc-mode. */
#define PROPERTY_PC_PERIOD "pc_period"
#define PROPERTY_PC_MODE "pc_mode"
/* The value of --stalls. */
#define PROPERTY_STALLS "stalls"
/* "1" under --light, with or without samples. */
#define PROPERTY_LIGHT "light"
/* "1" in an import whose samples name regions that were not measured. */
#define PROPERTY_REGIONS_ESTIMATED "regions_estimated"
/* "1" or "0", from timemory's settings: whether its export is per line, and has region totals. */
#define PROPERTY_TIMEMORY_PER_LINE "timemory_per_line"
#define PROPERTY_TIMEMORY_REGION_TOTALS "timemory_region_totals"

/* The keys of a process's properties on hardware counters. */

/* The value of --counters, whether or not a launch was measured. Such a process has no timeline. */
#define PROPERTY_COUNTERS "counters"
/* Set once a device is being measured: its chip, such as "GH100", and the passes of each launch. */
#define PROPERTY_COUNTER_CHIP "counter_chip"
#define PROPERTY_COUNTER_PASSES "counter_passes"
/* Set once a device is being sampled: the frequency of --gpu-metrics. */
#define PROPERTY_GPU_METRICS_HZ "gpu_metrics_hz"

/* Limits and peaks. Any of them can be NONE64. */
struct device_limits {
    uint64_t memory_bytes, memory_bytes_per_second, cache_bytes, clock_hz;
    uint64_t compute_major, compute_minor;
    /* A unit is a multiprocessor or a compute unit. */
    uint64_t units, warp_size;
    uint64_t warps_per_unit, blocks_per_unit, registers_per_unit, shared_bytes_per_unit;
    uint64_t threads_per_block;
};

/* How a kernel was launched. Any of it can be NONE32. `grid` counts blocks, not threads. */
struct launch_shape {
    uint32_t grid[3], block[3];
    uint32_t registers, static_shared_bytes, dynamic_shared_bytes, local_bytes;
};

/* One rank's part in an operation of NCCL. What is not known is NONE32 or NONE64. */
struct collective {
    /* The same on all its ranks. */
    uint64_t communicator;
    /* Counts from 1 in the communicator; a send or a receive, among those with its peer. */
    uint64_t number;
    /* Of a gather, a scatter or an all-to-all: one rank's piece. */
    uint64_t bytes;
    uint32_t operation;
    /* The communicator's size; and in it, this rank and the peer or root. */
    uint32_t ranks, rank, peer;
    /* How many came before it in its group, which is launched as one. */
    uint32_t place;
    uint32_t unused;
};

extern const struct collective unknown_collective;
extern const struct device_limits unknown_device_limits;
extern const struct launch_shape unknown_launch_shape;

const char *source_name(uint32_t source);
const char *function_class_name(uint32_t function_class);
const char *work_kind_name(uint32_t kind);
const char *direction_name(uint32_t direction);
const char *memory_kind_name(uint32_t kind);
const char *loss_cause_name(uint32_t cause);
const char *collective_operation_name(uint32_t operation);
