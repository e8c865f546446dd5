#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The host clock: every time in a ring is on it. */
static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* What to add to a host time to get `clock`'s, from the tightest of a few readings. */
static inline int64_t clock_offset_of(clockid_t clock)
{
    uint64_t tightest = UINT64_MAX;
    int64_t offset = 0;
    for (int attempt = 0; attempt < 5; attempt++) {
        uint64_t before = clock_now();
        uint64_t other = clock_read(clock);
        uint64_t width = clock_now() - before;
        if (width < tightest) {
            tightest = width;
            offset = (int64_t)(other - (before + width / 2));
        }
    }
    return offset;
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

/* A signal may end it early. */
static inline void sleep_for(uint64_t ns)
{
    struct timespec duration = timespec_of(ns);
    nanosleep(&duration, NULL);
}
