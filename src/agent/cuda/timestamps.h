/*
 * CUPTI's stamps on the host clock. CUPTI keeps its default clock, the time of day: with a clock
 * of ours, releases 12.6 to 13.0 can leave kernels untimed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How far CUPTI's stamps may be from the host's own for the same moment. */
#define CUDA_CLOCK_SLACK_NS UINT64_C(20000000)

/* Converts the stamps of one buffer. */
struct cuda_clock {
    /* CUPTI's time less the host's: now, and before the clock was last set. */
    int64_t offset, earlier_offset;
    /* The host times between which the buffer's work ran. */
    uint64_t earliest, latest;
};

bool cuda_clock_init(void);

/* For a buffer that CUPTI has held since host time `since`. Tells the user of a clock step. */
struct cuda_clock cuda_clock_for_buffer(uint64_t since);

/* Converts in place. Both become 0 when either is missing. */
void cuda_clock_convert(const struct cuda_clock *clock, uint64_t *start, uint64_t *end);
