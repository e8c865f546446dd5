/*
 * A replay is the work that shares a call and a graph. Nothing marks its last node, and keeping
 * every replay open would take memory by the event. But the replays of one graph run in turn, so a
 * replay is over once several later ones of the same graph have begun on the device. An untimed
 * node arrives early, at its call's time, and does not count as such a beginning.
 */
#include "analysis/replays.h"

#include <stdlib.h>

#include "analysis/select.h"
#include "base/hash.h"

#define OPEN_PER_GRAPH 16

struct open_replay {
    uint64_t key, start, covered_until, gap_ns;
    uint32_t graph, nodes;
    bool begun, selected, untimed, whole;
};

struct recent_replays {
    struct open_replay *items[OPEN_PER_GRAPH];
    size_t next;
};

struct joiner {
    struct open_process *process;
    void (*visit)(const struct replay *replay, void *context);
    void *context;
    /* To struct open_replay by its key, and to struct recent_replays by graph. */
    struct map open, recent;
};

static void finish(const struct joiner *joiner, struct open_replay *open)
{
    struct replay replay = {
        .graph = open->graph,
        .nodes = open->whole ? NONE32 : open->nodes,
        .duration_ns = open->untimed ? NONE64 : open->covered_until - open->start,
        .gap_ns = open->untimed || open->whole ? NONE64 : open->gap_ns,
    };
    if (open->selected && select_time(joiner->process->run, open->start))
        joiner->visit(&replay, joiner->context);
    free(open);
}

static void *find_or_add(struct map *map, uint64_t key, size_t size)
{
    void *item = map_pointer_of(map_get(map, key));
    if (!item) {
        item = xcalloc(1, size);
        map_put(map, key, map_value_of(item));
    }
    return item;
}

static void begin(struct joiner *joiner, struct open_replay *open, uint64_t start)
{
    open->begun = true;
    open->start = open->covered_until = start;

    struct recent_replays *recent = find_or_add(&joiner->recent, open->graph, sizeof(*recent));
    struct open_replay **oldest = &recent->items[recent->next++ % OPEN_PER_GRAPH];
    if (*oldest) {
        map_remove(&joiner->open, (*oldest)->key);
        finish(joiner, *oldest);
    }
    *oldest = open;
}

static void add_node(struct joiner *joiner, const struct trace_work *work)
{
    /* A whole span needs no call to be told from the next. */
    uint64_t identity = work->call ? work->call : work->span.start;
    uint64_t key = hash_mix(hash_mix(1, identity), work->graph);
    struct open_replay *open = find_or_add(&joiner->open, key, sizeof(*open));
    if (!open->nodes++) {
        open->key = key;
        open->graph = work->graph;
        open->start = work->span.start;
    }
    open->whole |= work->kind == WORK_GRAPH;
    open->selected |= select_work(joiner->process, work);
    if (work->span.state == EVENT_UNTIMED || work->span.end < work->span.start) {
        open->untimed = true;
        return;
    }

    if (!open->begun)
        begin(joiner, open, work->span.start);
    if (work->span.start > open->covered_until)
        open->gap_ns += work->span.start - open->covered_until;
    open->covered_until = MAX_OF(open->covered_until, work->span.end);
}

void replays_visit(struct open_process *process,
                   void (*visit)(const struct replay *replay, void *context), void *context)
{
    struct joiner joiner = {.process = process, .visit = visit, .context = context};
    struct trace_query query = {.kinds = 1U << TRACE_WORK, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        const struct trace_work *work = &event->work;
        bool ran = work->span.state == EVENT_DONE || work->span.state == EVENT_UNTIMED;
        if (ran && work->graph && (work->call || work->kind == WORK_GRAPH))
            add_node(&joiner, work);
    }
    trace_scan_destroy(scan);

    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(&joiner.open, &position));)
        finish(&joiner, map_pointer_of(entry->value));
    map_deinit(&joiner.open);
    map_deinit_freeing(&joiner.recent);
}
