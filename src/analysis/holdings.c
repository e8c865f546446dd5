/*
 * A rising total sets a new peak at each allocation, so the sites are not copied then. A space
 * counts its peaks, and a site that is about to change first notes what it held at the latest.
 *
 * A loop's memory rises and falls, and a cache grows until it has enough. So a leak is judged by
 * the floor: the least that was live at a step's start must rise from each quarter of the steps to
 * the next, and the last step must start above the last floor.
 */
#include "analysis/holdings.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/retries.h"
#include "analysis/select.h"

enum {
    QUARTERS = 4,
    LEAST_MARKS_FOR_LEAK = 2 * QUARTERS,
};

/* What was live at the first mark and at the latest. */
struct trend {
    uint64_t first, last;
};

struct space_state {
    uint64_t peaks, floors[QUARTERS];
    struct trend trend;
};

struct site_state {
    size_t space;
    uint64_t peaks_seen;
    struct trend trend;
};

struct block {
    size_t site;
    uint64_t bytes, call;
};

struct walk {
    struct open_process *process;
    struct holdings *holdings;
    /* One for each of the holdings' own. */
    ARRAY(struct space_state) spaces;
    ARRAY(struct site_state) sites;
    struct intern site_keys;
    /* From an address to its struct block. */
    struct map blocks;
    struct retries retries;
    const struct step_marks *marks;
    size_t marks_passed;
    /* NONE64 once it has passed. */
    uint64_t failure_time;
    /* Or NULL. `time` is that of the event in hand. */
    level_visitor *visit;
    void *context;
    uint64_t time;
};

static size_t find_space(struct walk *walk, uint32_t device)
{
    struct holdings *holdings = walk->holdings;
    for (size_t i = 0; i < holdings->spaces.count; i++)
        if (holdings->spaces.items[i].device == device)
            return i;
    ARRAY_PUSH(&holdings->spaces, (struct memory_space){.device = device});
    ARRAY_EXTEND(&walk->spaces, holdings->spaces.count);
    return holdings->spaces.count - 1;
}

static size_t find_site(struct walk *walk, const struct trace_memory *allocation, uint32_t device)
{
    uint32_t key[] = {allocation->span.path, device, allocation->memory_kind};
    bool is_new;
    uint32_t id = intern_add(&walk->site_keys, key, sizeof(key), &is_new);
    if (is_new) {
        struct memory_site site = {.path = key[0], .device = key[1], .kind = key[2]};
        struct site_state state = {.space = find_space(walk, device)};
        ARRAY_PUSH(&walk->holdings->sites, site);
        ARRAY_PUSH(&walk->sites, state);
    }
    return id - 1;
}

static void note_peak(struct walk *walk, size_t site)
{
    struct site_state *state = &walk->sites.items[site];
    uint64_t *live = walk->holdings->sites.items[site].held.live_bytes;
    uint64_t peaks = walk->spaces.items[state->space].peaks;
    if (state->peaks_seen != peaks)
        live[MOMENT_PEAK] = live[MOMENT_END];
    state->peaks_seen = peaks;
}

/* Returns whether that is a new peak. */
static bool hold(struct holding *held, uint64_t bytes)
{
    held->count++;
    held->bytes = sum_of(held->bytes, bytes);
    held->live_bytes[MOMENT_END] = sum_of(held->live_bytes[MOMENT_END], bytes);
    bool is_peak = held->live_bytes[MOMENT_END] > held->peak_bytes;
    if (is_peak)
        held->peak_bytes = held->live_bytes[MOMENT_END];
    return is_peak;
}

static void let_go(struct holding *held, uint64_t bytes)
{
    held->live_bytes[MOMENT_END] -= MIN_OF(bytes, held->live_bytes[MOMENT_END]);
}

static void tell_level(const struct walk *walk, size_t site)
{
    const struct memory_space *space = &walk->holdings->spaces.items[walk->sites.items[site].space];
    if (walk->visit)
        walk->visit(walk->time, space->device, space->held.live_bytes[MOMENT_END], walk->context);
}

static void release(struct walk *walk, uint64_t address)
{
    AUTO_FREE struct block *block = map_pointer_of(map_remove(&walk->blocks, address));
    if (!block)
        return;
    note_peak(walk, block->site);
    let_go(&walk->holdings->sites.items[block->site].held, block->bytes);
    let_go(&walk->holdings->spaces.items[walk->sites.items[block->site].space].held, block->bytes);
    tell_level(walk, block->site);
}

static void allocate(struct walk *walk, const struct trace_memory *allocation, uint32_t device)
{
    struct block *block = xmalloc(sizeof(*block));
    *block = (struct block){find_site(walk, allocation, device),
                            allocation->bytes == NONE64 ? 0 : allocation->bytes, allocation->call};
    map_put(&walk->blocks, allocation->address, map_value_of(block));
    note_peak(walk, block->site);
    hold(&walk->holdings->sites.items[block->site].held, block->bytes);

    size_t index = walk->sites.items[block->site].space;
    struct memory_space *space = &walk->holdings->spaces.items[index];
    if (hold(&space->held, block->bytes)) {
        space->peak_time = allocation->span.start;
        walk->spaces.items[index].peaks++;
    }
    tell_level(walk, block->site);
}

static void take_allocation(struct walk *walk, const struct trace_event *event)
{
    const struct trace_memory *allocation = &event->memory;
    const struct block *known = map_pointer_of(map_get(&walk->blocks, allocation->address));
    if (known && allocation->span.state == EVENT_CARRIED && known->call == allocation->call)
        return;
    /* An address that is given out again was freed, as by the end of its context. */
    release(walk, allocation->address);

    struct open_process *process = walk->process;
    bool is_on_host = allocation->memory_kind == MEMORY_PINNED;
    uint32_t device = is_on_host ? NONE32 : process_device(process, allocation->device);
    uint32_t wanted = process->run->filter.device;
    if (!select_host_event(process, event, NULL) || (wanted != NONE32 && device != wanted))
        return;
    retries_see(&walk->retries, allocation, device);
    if (allocation->address)
        allocate(walk, allocation, device);
}

static void follow(struct trend *trend, const struct holding *held, bool is_first)
{
    trend->last = held->live_bytes[MOMENT_END];
    if (is_first)
        trend->first = trend->last;
}

static void pass_mark(struct walk *walk)
{
    struct holdings *holdings = walk->holdings;
    size_t mark = walk->marks_passed++, count = walk->marks->list.count;
    size_t quarter = mark * QUARTERS / count;
    bool opens_quarter = !mark || (mark - 1) * QUARTERS / count != quarter;
    for (size_t i = 0; i < walk->sites.count; i++)
        follow(&walk->sites.items[i].trend, &holdings->sites.items[i].held, mark == 0);
    for (size_t i = 0; i < walk->spaces.count; i++) {
        struct space_state *space = &walk->spaces.items[i];
        follow(&space->trend, &holdings->spaces.items[i].held, mark == 0);
        if (opens_quarter || space->trend.last < space->floors[quarter])
            space->floors[quarter] = space->trend.last;
    }
    holdings->steps = walk->marks->list.items[mark].step;
}

static void pass_marks(struct walk *walk, uint64_t call)
{
    const struct step_marks *marks = walk->marks;
    while (marks && walk->marks_passed < marks->list.count &&
           marks->list.items[walk->marks_passed].call < call)
        pass_mark(walk);
}

static void pass_failure(struct walk *walk)
{
    struct holdings *holdings = walk->holdings;
    for (size_t i = 0; i < walk->sites.count; i++) {
        uint64_t *live = holdings->sites.items[i].held.live_bytes;
        live[MOMENT_FAILURE] = live[MOMENT_END];
        holdings->spaces.items[walk->sites.items[i].space].held.live_bytes[MOMENT_FAILURE] +=
            live[MOMENT_END];
    }
    walk->failure_time = NONE64;
}

static void take_event(struct walk *walk, const struct trace_event *event)
{
    walk->time = event->span.start;
    if (event->span.start > walk->failure_time)
        pass_failure(walk);
    pass_marks(walk, event->memory.call);
    if (event->kind == TRACE_ALLOCATION) {
        take_allocation(walk, event);
        return;
    }
    walk->holdings->unmatched_frees += event->memory.bytes == NONE64;
    release(walk, event->memory.address);
}

static uint64_t growth_of(struct trend trend, uint64_t steps)
{
    return steps ? excess_of(trend.last, trend.first) / steps : NONE64;
}

static bool keeps_rising(const struct space_state *space)
{
    for (size_t quarter = 1; quarter < QUARTERS; quarter++)
        if (space->floors[quarter] <= space->floors[quarter - 1])
            return false;
    return space->trend.last > space->floors[QUARTERS - 1];
}

static void finish(struct walk *walk)
{
    struct holdings *holdings = walk->holdings;
    /* A process that has ended holds nothing. */
    if (walk->failure_time != NONE64 && walk->failure_time <= walk->process->record->status.time)
        pass_failure(walk);
    pass_marks(walk, NONE64);
    retries_finish(&walk->retries);
    for (size_t i = 0; i < walk->sites.count; i++) {
        note_peak(walk, i);
        holdings->sites.items[i].held.growth_bytes =
            growth_of(walk->sites.items[i].trend, holdings->steps);
    }
    for (size_t i = 0; i < walk->spaces.count; i++) {
        const struct space_state *state = &walk->spaces.items[i];
        struct memory_space *space = &holdings->spaces.items[i];
        space->held.live_bytes[MOMENT_PEAK] = space->held.peak_bytes;
        space->held.growth_bytes = growth_of(state->trend, holdings->steps);
        space->leaks = walk->marks_passed >= LEAST_MARKS_FOR_LEAK && keeps_rising(state);
    }
}

static void walk_process(struct holdings *holdings, struct open_process *process, struct walk walk)
{
    *holdings = (struct holdings){0};
    walk.process = process;
    walk.holdings = holdings;
    walk.retries = (struct retries){.definitions = process->definitions, .holdings = holdings};
    /* In a ring, an old allocation is left only as a carried row. */
    struct trace_query query = {.kinds = 1U << TRACE_ALLOCATION | 1U << TRACE_FREE,
                                .from = process->run->from,
                                .to = process->run->to,
                                .with_repeats = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        take_event(&walk, event);
    trace_scan_destroy(scan);
    finish(&walk);

    free(walk.spaces.items);
    free(walk.sites.items);
    intern_deinit(&walk.site_keys);
    map_deinit_freeing(&walk.blocks);
}

void holdings_init(struct holdings *holdings, struct open_process *process,
                   const struct step_marks *marks, uint64_t failure_time)
{
    walk_process(holdings, process, (struct walk){.marks = marks, .failure_time = failure_time});
}

void holdings_follow(struct open_process *process, level_visitor *visit, void *context)
{
    AUTO_HOLDINGS struct holdings holdings;
    walk_process(&holdings, process,
                 (struct walk){.failure_time = NONE64, .visit = visit, .context = context});
}

void holdings_deinit(struct holdings *holdings)
{
    free(holdings->spaces.items);
    free(holdings->sites.items);
    free(holdings->failures.items);
}

static void measure_failures(struct open_process *process, void *result)
{
    holdings_init(result, process, NULL, NONE64);
}

static void merge_failures(struct open_process *process, void *result, void *context)
{
    (void)process;
    struct holdings *holdings = result;
    uint64_t *last = context;
    for (size_t i = 0; i < holdings->failures.count; i++) {
        const struct memory_failure *failure = &holdings->failures.items[i];
        if (!failure->is_retried && (*last == NONE64 || failure->time > *last))
            *last = failure->time;
    }
    holdings_deinit(holdings);
}

uint64_t holdings_last_failure(struct run *run)
{
    static const struct pass pass = {sizeof(struct holdings), measure_failures, merge_failures};
    uint64_t time = NONE64;
    pass_run(run, &pass, &time);
    return time;
}
