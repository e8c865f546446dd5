/*
 * The GPU work of a trace that may still be growing, summed for `kernpath top`. Memory follows the
 * distinct call paths and the work of the last few seconds.
 */
#pragma once

#include "analysis/fold.h"
#include "analysis/health.h"
#include "analysis/live/busy_time.h"
#include "base/clock.h"
#include "trace/follower.h"

/* Recent work is summed by the slot of time in which it ended. */
#define LIVE_SLOT_NS (500 * NS_PER_MS)
#define LIVE_RECENT_SLOTS 10
/* More, since some processes' work is known sooner than others'. */
#define LIVE_KEPT_SLOTS 20

struct live_sum {
    uint64_t count, timed, total_ns;
};

/* Ids are the run's. */
struct live_key {
    /* As in the run's totals. */
    uint32_t name;
    /* The folded call path, and the user's line in it. */
    uint32_t path, line;
};

struct live_site {
    struct live_key key;
    struct live_sum all;
    /* A ring, by a slot's number. */
    struct {
        uint64_t number;
        struct live_sum sum;
    } slots[LIVE_KEPT_SLOTS];
};

struct live_device {
    struct busy_time busy;
    /* A process with no timeline has used it. */
    bool has_unplaced_work;
};

/* Work that was issued a while ago, and has not been seen to end. */
struct live_unfinished {
    uint64_t count;
    /* Of the oldest: when it was issued, and its name in the run's definitions. */
    uint64_t since;
    uint32_t name;
};

struct live {
    /* It has the processes, devices and definitions, and no totals. */
    struct run *run;
    ARRAY(struct live_site) sites;
    /* As the run numbers them. */
    ARRAY(struct live_device) devices;

    /* As of the last live_read(). */
    struct health health;
    struct warnings warnings;
    struct live_unfinished unfinished;
    /* The first time that the trace shows, and the time up to which its work is known. */
    uint64_t start, now;
    size_t running_count;
    /* All that has been stored was read. */
    bool is_caught_up;

    /* The rest is for live.c. */
    const char *trace;
    struct trace_follower *follower;
    struct intern site_keys;
    struct folder folder;
    struct error *failure;
    uint64_t latest_start;
};

/* `rank` may be NONE32, and `trace` must outlive the result. */
struct live *live_create(const char *trace, uint32_t rank);
void live_destroy(struct live *live);

/*
 * Takes in what is new, or stops soon after `deadline` on the host's clock. What cannot be read is
 * a warning, unless that leaves no process.
 */
struct error *live_read(struct live *live, uint64_t deadline);

/* Whether it had processes, and none of them runs. */
bool live_has_ended(const struct live *live);

/* A stretch of time, on the trace's clock. */
struct live_period {
    uint64_t from, to;
    bool is_recent;
};

struct live_period live_period(const struct live *live, bool is_recent);

/* Of the work that ended in the period, with its whole duration. */
struct live_sum live_site_sum(const struct live *live, const struct live_site *site,
                              const struct live_period *period);

void live_sum_add(struct live_sum *sum, const struct live_sum *more);
