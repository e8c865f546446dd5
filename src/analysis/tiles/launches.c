#include "analysis/tiles/launches.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    RECENT_CALLS = 4096,
    /* The first look back. It is also how far a device's clock may put work before its call. */
    FIRST_REACH_NS = NS_PER_S / 1000,
};

struct launch {
    uint64_t id;
    struct interval time;
    uint32_t function, thread;
};

struct launches {
    struct launch recent[RECENT_CALLS];
};

struct launches *launches_create(void)
{
    return xcalloc(1, sizeof(struct launches));
}

static struct launch launch_of(const struct trace_call *call)
{
    return (struct launch){
        call->id, {call->span.start, call->span.end}, call->function, call->span.thread};
}

static void tie(struct span *work, const struct launch *launch)
{
    work->launch = launch->time;
    work->site.function = launch->function;
    work->site.thread = launch->thread;
}

void launches_see(struct launches *launches, const struct trace_call *call)
{
    launches->recent[call->id % RECENT_CALLS] = launch_of(call);
}

void launches_tie_recent(const struct launches *launches, struct span *work)
{
    static const struct launch unknown;
    const struct launch *launch = &launches->recent[work->call % RECENT_CALLS];
    tie(work, work->call && launch->id == work->call ? launch : &unknown);
}

struct search {
    ARRAY(struct span *) work;
    /* From the id of each call that is wanted to its struct launch, which is zeroed until found. */
    struct map wanted;
    uint64_t lowest_id;
    /* Of the starts of the work. */
    struct interval time;
};

static void want(struct search *search, struct span *work)
{
    ARRAY_PUSH(&search->work, work);
    if (!map_get(&search->wanted, work->call))
        map_put(&search->wanted, work->call, map_value_of(xcalloc(1, sizeof(struct launch))));
    search->lowest_id = MIN_OF(search->lowest_id, work->call);
    search->time.start = MIN_OF(search->time.start, work->start);
    search->time.end = MAX_OF(search->time.end, work->start);
}

/* Ids rise with time. Returns whether no wanted call can lie before `from`. */
static bool search_between(struct open_process *process, struct search *search, uint64_t from,
                           uint64_t to)
{
    bool is_done = from == 0;
    struct trace_query query = {.kinds = 1U << TRACE_CALL, .from = from, .to = to};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        const struct trace_call *call = &event->call;
        struct launch *launch = map_pointer_of(map_get(&search->wanted, call->id));
        if (launch)
            *launch = launch_of(call);
        is_done |= call->span.start >= from && call->id && call->id <= search->lowest_id;
    }
    trace_scan_destroy(scan);
    return is_done;
}

static void search_backwards(struct open_process *process, struct search *search)
{
    uint64_t from = search->time.start, to = sum_of(search->time.end, FIRST_REACH_NS);
    for (uint64_t reach = FIRST_REACH_NS;; reach = sum_of(reach, reach), to = from) {
        from -= MIN_OF(from, reach);
        if (search_between(process, search, from, to))
            return;
    }
}

void launches_tie_rest(struct open_process *process, struct tile *tile)
{
    struct search search = {.lowest_id = NONE64, .time.start = NONE64};
    for (size_t i = 0; i < tile->tracks.count; i++) {
        struct track *track = &tile->tracks.items[i];
        for (size_t j = 0; j < track->spans.count; j++)
            if (track->spans.items[j].call && !track->spans.items[j].launch.start)
                want(&search, &track->spans.items[j]);
    }
    if (search.work.count)
        search_backwards(process, &search);
    for (size_t i = 0; i < search.work.count; i++) {
        struct span *work = search.work.items[i];
        tie(work, map_pointer_of(map_get(&search.wanted, work->call)));
    }
    free(search.work.items);
    map_deinit_freeing(&search.wanted);
}
