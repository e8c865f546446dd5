/*
 * Three locks keep slow work from holding up quick work, and bound the memory. Only `pool_lock` is
 * ever taken under another. The sweeps have a run of their own, since a pass changes its run.
 */
#include "analysis/tiles/timeline.h"

#include <pthread.h>
#include <stdlib.h>

#include "analysis/tiles/derived.h"

enum {
    MOST_IDLE_LOANS = 3,
    /* Of TILE_CHILDREN. */
    LEVEL_SHIFT = 2,
    /* A double holds every nanosecond of such a tile: 104 days. */
    LARGEST_SHIFT = 42,
};

struct timeline {
    struct timeline_extent extent;

    /* Guards changes to `run`, the idle loans, oldest first, and the entries of `spools`. */
    pthread_mutex_t pool_lock;
    struct run *run;
    ARRAY(struct loan *) idle;
    /* By process; NULL until it has been swept. */
    struct span_spool **spools;

    /* Held while a tile is scanned on several threads. */
    pthread_mutex_t wide_lock;

    /* Held during a sweep. It guards the rest, which the first sweep sets up. */
    pthread_mutex_t sweep_lock;
    struct run *sweep_run;
    struct sharing *sharing;
    FILE *spool_file;
};

struct timeline_extent timeline_extent_of(const struct run *run)
{
    struct timeline_extent extent = {.time.start = run->processes.count ? NONE64 : 0};
    for (size_t i = 0; i < run->processes.count; i++) {
        struct interval time = process_time(run, &run->processes.items[i]);
        extent.time.start = MIN_OF(extent.time.start, time.start);
        extent.time.end = MAX_OF(extent.time.end, time.end);
    }
    uint64_t widest = (uint64_t)TILE_BUCKETS << LARGEST_SHIFT;
    extent.time.start = MIN_OF(extent.time.start, NONE64 - widest);
    extent.time.end = MIN_OF(extent.time.end, extent.time.start + widest - 1);
    while ((extent.time.end - extent.time.start) >> extent.shift >= TILE_BUCKETS)
        extent.shift++;
    extent.levels = extent.shift / LEVEL_SHIFT + 1;
    return extent;
}

static unsigned shift_of(const struct timeline_extent *extent, const struct tile_address *address)
{
    return extent->shift - address->level * LEVEL_SHIFT;
}

struct interval timeline_tile_time(const struct timeline_extent *extent,
                                   const struct tile_address *address)
{
    uint64_t width = (uint64_t)TILE_BUCKETS << shift_of(extent, address);
    uint64_t start = extent->time.start + address->index * width;
    return (struct interval){start, start + width};
}

struct timeline *timeline_create(struct run *run)
{
    struct timeline *timeline = xmalloc(sizeof(*timeline));
    *timeline = (struct timeline){
        .extent = timeline_extent_of(run),
        .pool_lock = PTHREAD_MUTEX_INITIALIZER,
        .run = run,
        .spools = xcalloc(run->processes.count, sizeof(struct span_spool *)),
        .wide_lock = PTHREAD_MUTEX_INITIALIZER,
        .sweep_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    return timeline;
}

static void close_loan(struct loan *loan)
{
    event_memo_deinit(&loan->memo);
    pass_close_process(&loan->process);
    free(loan);
}

static void destroy_spool(struct span_spool *spool)
{
    if (spool)
        span_spool_deinit(spool);
    free(spool);
}

void timeline_destroy(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->idle.count; i++)
        close_loan(timeline->idle.items[i]);
    free(timeline->idle.items);
    for (size_t i = 0; i < timeline->run->processes.count; i++)
        destroy_spool(timeline->spools[i]);
    free(timeline->spools);
    if (timeline->sweep_run) {
        sharing_destroy(timeline->sharing);
        run_close(timeline->sweep_run);
    }
    if (timeline->spool_file)
        fclose(timeline->spool_file);
    free(timeline);
}

static struct loan *take_idle(struct timeline *timeline, size_t place)
{
    struct loan **loans = timeline->idle.items, *loan = loans[place];
    memmove(loans + place, loans + place + 1,
            (--timeline->idle.count - place) * sizeof(struct loan *));
    return loan;
}

static struct loan *find_idle(struct timeline *timeline, size_t process)
{
    for (size_t i = timeline->idle.count; i-- > 0;)
        if (timeline->idle.items[i]->process.record == &timeline->run->processes.items[process])
            return take_idle(timeline, i);
    return NULL;
}

struct error *timeline_borrow(struct timeline *timeline, size_t process, struct loan **loan)
{
    pthread_mutex_lock(&timeline->pool_lock);
    struct loan *idle = find_idle(timeline, process);
    *loan = idle ? idle : xcalloc(1, sizeof(**loan));
    struct error *error =
        idle ? NULL : pass_open_process(timeline->run, process, &(*loan)->process);
    pthread_mutex_unlock(&timeline->pool_lock);
    if (error)
        free(*loan);
    return error;
}

const struct event_memo *loan_memo(struct loan *loan)
{
    if (!loan->has_memo)
        event_memo_init(&loan->memo, &loan->process);
    loan->has_memo = true;
    return &loan->memo;
}

void timeline_give_back(struct timeline *timeline, struct loan *loan)
{
    pthread_mutex_lock(&timeline->pool_lock);
    ARRAY_PUSH(&timeline->idle, loan);
    if (timeline->idle.count > MOST_IDLE_LOANS)
        close_loan(take_idle(timeline, 0));
    pthread_mutex_unlock(&timeline->pool_lock);
}

static struct error *prepare_sweeps(struct timeline *timeline)
{
    if (!timeline->spool_file)
        TRY(span_spool_open_file(&timeline->spool_file));
    if (!timeline->sweep_run) {
        TRY(run_reopen(timeline->run, timeline->run->filter.detail, &timeline->sweep_run));
        timeline->sharing = sharing_create(timeline->sweep_run);
    }
    return NULL;
}

/* A trace that still grows may have gained processes, which moves the others. */
static struct error *open_for_sweep(struct timeline *timeline, const char *name,
                                    struct open_process *process)
{
    struct run *run = timeline->sweep_run;
    for (size_t i = 0; i < run->processes.count; i++)
        if (strcmp(run->processes.items[i].name, name) == 0)
            return pass_open_process(run, i, process);
    return error_create("%s is no longer in the trace", name);
}

static struct span_spool *spool_of(struct timeline *timeline, size_t process)
{
    pthread_mutex_lock(&timeline->pool_lock);
    struct span_spool *spool = timeline->spools[process];
    pthread_mutex_unlock(&timeline->pool_lock);
    return spool;
}

static struct error *sweep_unless_done(struct timeline *timeline, size_t index)
{
    if (spool_of(timeline, index))
        return NULL;
    TRY(prepare_sweeps(timeline));
    struct open_process process;
    TRY(open_for_sweep(timeline, timeline->run->processes.items[index].name, &process));
    struct span_spool *spool = xcalloc(1, sizeof(*spool));
    spool->file = fileno(timeline->spool_file);
    struct error *error = derived_spool(spool, &process, timeline->sharing);
    pass_close_process(&process);
    if (error) {
        destroy_spool(spool);
        return error;
    }
    pthread_mutex_lock(&timeline->pool_lock);
    timeline->spools[index] = spool;
    pthread_mutex_unlock(&timeline->pool_lock);
    return NULL;
}

static struct error *fill_derived(struct timeline *timeline, size_t process, struct tile *tile)
{
    if (!spool_of(timeline, process)) {
        pthread_mutex_lock(&timeline->sweep_lock);
        struct error *error = sweep_unless_done(timeline, process);
        pthread_mutex_unlock(&timeline->sweep_lock);
        TRY(error);
    }
    return span_spool_visit(spool_of(timeline, process), (struct interval){tile->from, tile->to},
                            tile_add, tile);
}

static void fill_events(struct timeline *timeline, struct loan *loan, struct tile *tile)
{
    const struct event_memo *memo = loan_memo(loan);
    bool is_wide = events_thread_count(&loan->process, tile) > 1;
    if (is_wide)
        pthread_mutex_lock(&timeline->wide_lock);
    events_fill(tile, &loan->process, memo);
    if (is_wide)
        pthread_mutex_unlock(&timeline->wide_lock);
}

struct error *timeline_make_tile(struct timeline *timeline, struct loan *loan,
                                 const struct tile_address *address, struct tile *tile)
{
    tile_init(tile, timeline_tile_time(&timeline->extent, address).start,
              shift_of(&timeline->extent, address));
    if (address->layer == LAYER_EVENTS)
        fill_events(timeline, loan, tile);
    else
        TRY(fill_derived(timeline, address->process, tile));
    tile_sort(tile);
    return NULL;
}
