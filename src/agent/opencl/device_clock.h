/*
 * Puts a device's time stamps on the host clock.
 *
 * OpenCL does not say which clock stamps events: PoCL uses CLOCK_MONOTONIC_RAW, Intel's CPU runtime
 * CLOCK_MONOTONIC, and NVIDIA something near CLOCK_REALTIME. But a command is stamped as queued
 * during its enqueue call, so each command bounds the offset between the clocks from both sides.
 * The estimate moves only as far as those bounds demand, and between commands it follows the drift
 * that earlier ones showed. Durations are always the device's own.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct command_times {
    /* On the device's clock. */
    uint64_t queued, start, end;
    /* On the host's: the enqueue call, and a time at which the command was known to be over. */
    uint64_t call_begin, call_end, seen;
};

/* Host time less device time, at a device time. */
struct clock_point {
    uint64_t at;
    int64_t offset;
};

/* It starts zeroed and has no lock. */
struct device_clock {
    struct clock_point estimate;
    /* A point from a short call, against which later ones show the drift. */
    struct clock_point anchor;
    double drift;
};

/*
 * Returns the command's start on the host clock, which is never before its call began. If it can,
 * it is also no earlier than `after`, and the command ends no later than it was seen to.
 */
uint64_t device_clock_place(struct device_clock *clock, const struct command_times *times,
                            uint64_t after);
