#include "analysis/tiles/derived.h"

#include <stdlib.h>

#include "analysis/holdings.h"
#include "analysis/select.h"
#include "analysis/sweep.h"
#include "analysis/tiles/events.h"

static void add_gap(const struct sweep *sweep, void *spool, const struct gap *gap)
{
    (void)sweep;
    struct span span = {.start = gap->start,
                        .end = gap->end,
                        .site = {.label = gap->cause,
                                 .path = gap->path,
                                 .after = gap->after,
                                 .is_estimated = gap->is_estimated,
                                 .is_start_up = gap->is_start_up}};
    span_spool_add(spool, (struct track_key){TRACK_GAPS, gap->device, 0}, &span);
}

static void add_step(const struct sweep *sweep, void *spool, const struct step *step)
{
    struct span span = {.start = step->start,
                        .end = step->end,
                        .site = {.label = step->is_warm_up, .step = step->index}};
    if (select_time(sweep->process->run, step->start))
        span_spool_add(spool, (struct track_key){.kind = TRACK_STEPS}, &span);
}

/* What a space has held since a time. */
struct level {
    uint32_t device;
    uint64_t since, bytes;
};

struct levels {
    struct span_spool *spool;
    ARRAY(struct level) list;
};

static void end_level(struct span_spool *spool, const struct level *level, uint64_t time)
{
    struct span span = {
        .start = level->since, .end = MAX_OF(time, level->since), .value = (double)level->bytes};
    span_spool_add(spool, (struct track_key){TRACK_MEMORY, level->device, 0}, &span);
}

static void change_level(uint64_t time, uint32_t device, uint64_t live_bytes, void *context)
{
    struct levels *levels = context;
    struct level changed = {device, time, live_bytes};
    for (size_t i = 0; i < levels->list.count; i++) {
        if (levels->list.items[i].device == device) {
            end_level(levels->spool, &levels->list.items[i], time);
            levels->list.items[i] = changed;
            return;
        }
    }
    ARRAY_PUSH(&levels->list, changed);
}

struct error *derived_spool(struct span_spool *spool, struct open_process *process,
                            struct sharing *sharing)
{
    static const struct rider rider = {.gap = add_gap, .step = add_step};
    if (process_has_timeline(process->record))
        sweep_process(process, sharing, &rider, spool);

    struct levels levels = {.spool = spool};
    holdings_follow(process, change_level, &levels);
    for (size_t i = 0; i < levels.list.count; i++)
        end_level(spool, &levels.list.items[i], process_time(process->run, process->record).end);
    free(levels.list.items);
    return span_spool_finish(spool);
}
