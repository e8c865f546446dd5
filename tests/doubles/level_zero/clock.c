/* Each device counts ticks from a start of its own, and shows only their low bits. */
#include "double.h"

enum {
    TICKS_BETWEEN_DEVICES = 123456789,
    CONTEXT_TICKS_BEHIND = 987654
};

static uint64_t epoch;

void device_clock_start(void)
{
    epoch = device_clock_now();
}

uint64_t device_clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC_RAW);
}

uint64_t device_clock_to_wall(uint64_t time)
{
    return time - clock_offset_of(CLOCK_MONOTONIC_RAW) + clock_offset_of(CLOCK_REALTIME);
}

static uint64_t ticks_at(const struct device *device, uint64_t time)
{
    uint64_t seconds = (time - epoch) / NS_PER_S, rest = (time - epoch) % NS_PER_S;
    return settings.first_tick + (uint64_t)device->index * TICKS_BETWEEN_DEVICES +
           seconds * settings.ticks_per_s + rest * settings.ticks_per_s / NS_PER_S;
}

static uint64_t low_bits(uint64_t ticks, uint32_t bits)
{
    return ticks & (UINT64_MAX >> (64 - bits));
}

uint64_t device_clock_global_ticks(const struct device *device, uint64_t time)
{
    return low_bits(ticks_at(device, time), settings.global_bits);
}

ze_kernel_timestamp_result_t device_clock_stamp(const struct device *device, uint64_t start,
                                                uint64_t end)
{
    uint64_t first = ticks_at(device, start), last = ticks_at(device, end);
    uint32_t bits = settings.kernel_bits;
    return (ze_kernel_timestamp_result_t){
        .global = {low_bits(first, bits), low_bits(last, bits)},
        .context = {low_bits(first - CONTEXT_TICKS_BEHIND, bits),
                    low_bits(last - CONTEXT_TICKS_BEHIND, bits)},
    };
}
