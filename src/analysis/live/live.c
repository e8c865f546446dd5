#include "analysis/live/live.h"

#include <stdlib.h>

#include "analysis/devices.h"
#include "analysis/recorded.h"
#include "analysis/work_key.h"
#include "base/hash.h"

/* A process whose source cannot say what has ended holds the others back by no more than this. */
#define LONGEST_LAG_NS (2 * NS_PER_S)
/* One whose heartbeat is this far behind the newest does not hold them back at all. */
#define STALLED_NS (5 * NS_PER_S)
#define EVENTS_PER_CLOCK_READING 4096

struct open_work {
    uint64_t since;
    uint32_t name;
};

/* The context of a followed process. */
struct member {
    /* Of its record among the run's, which move. */
    size_t index;
    /* It has the definitions, their translator and the lists of devices. */
    struct open_process process;
    /* Of the process's own totals keys; each gives an index of a site. */
    struct intern keys;
    ARRAY(uint32_t) sites;
    /* From a call and a piece to a struct open_work. */
    struct map open;
};

struct live *live_create(const char *trace, uint32_t rank)
{
    struct live *live = xcalloc(1, sizeof(*live));
    struct follow_options options = {
        .kinds = 1U << TRACE_WORK, .has_rank = rank != NONE32, .rank = rank};
    live->trace = trace;
    live->run = run_create_empty();
    live->run->filter.rank = rank;
    live->follower = trace_follower_create(trace, options);
    live->start = NONE64;
    live->is_caught_up = true;
    return live;
}

static void dismiss(struct followed_process *followed)
{
    struct member *member = followed->context;
    if (!member)
        return;
    translator_deinit(&member->process.translator);
    free(member->process.devices.items);
    free(member->process.queue_devices.items);
    intern_deinit(&member->keys);
    free(member->sites.items);
    map_deinit_freeing(&member->open);
    free(member);
    followed->context = NULL;
}

void live_destroy(struct live *live)
{
    struct followed_process *followed;
    for (size_t i = 0; (followed = trace_follower_process(live->follower, i)); i++)
        dismiss(followed);
    trace_follower_destroy(live->follower);
    for (size_t i = 0; i < live->devices.count; i++)
        busy_time_deinit(&live->devices.items[i].busy);
    free(live->devices.items);
    free(live->sites.items);
    intern_deinit(&live->site_keys);
    folder_deinit(&live->folder);
    error_destroy(live->failure);
    warnings_deinit(&live->warnings);
    run_close(live->run);
    free(live);
}

static struct member *admit(struct live *live, const struct followed_process *followed)
{
    struct run *run = live->run;
    const struct trace_process *found = followed->process;
    struct member *member = xcalloc(1, sizeof(*member));
    member->index = run->processes.count;
    member->process = (struct open_process){
        .definitions = followed->definitions,
        .translator = {.from = followed->definitions, .to = run->definitions},
    };
    ARRAY_PUSH(&run->processes, run_describe_process(run, live->trace, found->name, found));
    live->start = MIN_OF(live->start, MAX_OF(found->identity.start_time, found->kept_from));
    /* Slots count from the base time, so it stands once there is work. */
    if (!live->sites.count)
        run->base_time = MIN_OF(run->base_time, found->identity.start_time);
    return member;
}

/* After a poll, which may have brought new devices and queues. */
static void refresh(struct live *live, struct followed_process *followed)
{
    struct member *member = followed->context;
    if (!member)
        followed->context = member = admit(live, followed);
    struct open_process *process = &member->process;
    process->record = &live->run->processes.items[member->index];
    recorded_read_options(live->run, followed->process, process->record);
    process->devices.count = process->queue_devices.count = 0;
    devices_attach(live->run, process);
    ARRAY_EXTEND(&live->devices, live->run->devices.count);
}

static uint32_t add_site(struct live *live, const struct totals_key *work)
{
    struct definitions *definitions = live->run->definitions;
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, definitions, work->path);
    fold_stack(&live->folder, &stack);
    struct live_key key = {.name = work->name, .path = stack_store(&stack, definitions, 0)};
    key.line = fold_line_path(&live->folder, definitions, work->path);
    bool is_new;
    uint32_t number = intern_add(&live->site_keys, &key, sizeof(key), &is_new);
    if (is_new)
        ARRAY_PUSH(&live->sites, (struct live_site){.key = key});
    return number - 1;
}

static struct live_site *site_of(struct live *live, struct member *member,
                                 const struct trace_work *work)
{
    struct totals_key key = work_key(work);
    bool is_new;
    uint32_t number = intern_add(&member->keys, &key, sizeof(key), &is_new);
    if (is_new) {
        key = translate_key(&member->process.translator, &key);
        ARRAY_PUSH(&member->sites, add_site(live, &key));
    }
    return &live->sites.items[member->sites.items[number - 1]];
}

/* See `piece` in struct trace_work. */
static void track_open(struct member *member, const struct trace_work *work, uint32_t name,
                       bool is_open)
{
    if (!is_open && !member->open.count)
        return;
    free(map_pointer_of(map_remove(&member->open, hash_mix(hash_mix(0, work->call), 0))));
    uint64_t key = hash_mix(hash_mix(0, work->call), work->piece);
    free(map_pointer_of(map_remove(&member->open, key)));
    if (!is_open)
        return;
    struct open_work *open = xmalloc(sizeof(*open));
    *open = (struct open_work){work->span.start, name};
    map_put(&member->open, key, map_value_of(open));
}

static uint64_t slot_of(const struct live *live, uint64_t time)
{
    return run_instant(live->run, time) / LIVE_SLOT_NS;
}

void live_sum_add(struct live_sum *sum, const struct live_sum *more)
{
    sum->count += more->count;
    sum->timed += more->timed;
    sum->total_ns = sum_of(sum->total_ns, more->total_ns);
}

static void add_to_site(const struct live *live, struct live_site *site,
                        const struct trace_span *span)
{
    bool is_timed = span->state == EVENT_DONE;
    struct live_sum one = {1, is_timed, is_timed ? span->end - span->start : 0};
    live_sum_add(&site->all, &one);
    uint64_t number = slot_of(live, is_timed ? span->end : span->start);
    __typeof__(site->slots[0]) *slot = &site->slots[number % LIVE_KEPT_SLOTS];
    if (slot->number < number) {
        slot->number = number;
        slot->sum = (struct live_sum){0};
    }
    if (slot->number == number)
        live_sum_add(&slot->sum, &one);
}

static void add_to_device(const struct live *live, struct live_device *device,
                          const struct run_process *process, const struct trace_span *span)
{
    uint64_t held_ns = MIN_OF(live->latest_start, LIVE_KEPT_SLOTS * LIVE_SLOT_NS);
    if (process->is_light || process->has_counters)
        device->has_unplaced_work = true;
    else if (span->state == EVENT_DONE)
        busy_time_add(&device->busy, (struct interval){span->start, span->end},
                      live->latest_start - held_ns);
}

static void add_work(struct live *live, struct member *member, const struct trace_work *work)
{
    const struct trace_span *span = &work->span;
    struct live_site *site = site_of(live, member, work);
    bool has_run = span->state == EVENT_DONE || span->state == EVENT_UNTIMED;
    track_open(member, work, site->key.name, !has_run);
    if (!has_run)
        return;
    live->latest_start = MAX_OF(live->latest_start, span->start);
    add_to_site(live, site, span);

    struct run_process *record = &live->run->processes.items[member->index];
    record->all.events++;
    record->all.kernels += work->kind == WORK_KERNEL;
    record->all.whole_graphs += work->kind == WORK_GRAPH;
    record->selected = record->all;

    uint32_t device = process_queue_device(&member->process, work->queue);
    if (device != NONE32)
        add_to_device(live, &live->devices.items[device], record, span);
}

/* Returns whether all was read. */
static bool read_events(struct live *live, uint64_t deadline)
{
    struct followed_process *followed;
    const struct trace_event *event;
    for (uint64_t count = 1; (event = trace_follower_next(live->follower, &followed)); count++) {
        add_work(live, followed->context, &event->work);
        if (count % EVENTS_PER_CLOCK_READING == 0 && clock_now() > deadline)
            return false;
    }
    return true;
}

static void count_unfinished(struct live_unfinished *unfinished, const struct member *member)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&member->open, &position));) {
        const struct open_work *open = map_pointer_of(entry->value);
        if (!unfinished->count++ || open->since < unfinished->since) {
            unfinished->since = open->since;
            unfinished->name = open->name;
        }
    }
}

static void update_processes(struct live *live)
{
    struct followed_process *followed;
    live->unfinished = (struct live_unfinished){0};
    for (size_t i = 0; (followed = trace_follower_process(live->follower, i)); i++) {
        const struct member *member = followed->context;
        struct run_process *record = &live->run->processes.items[member->index];
        run_update_process(live->run, record, followed->process);
        record->damaged_bytes = followed->process->damaged_bytes;
        if (followed->is_spent)
            dismiss(followed);
        else
            count_unfinished(&live->unfinished, member);
    }
}

static void find_now(struct live *live)
{
    const struct run *run = live->run;
    uint64_t newest = 0, known = NONE64;
    for (size_t i = 0; i < run->processes.count; i++)
        newest = MAX_OF(newest, run->processes.items[i].status.time);
    live->running_count = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct trace_status *status = &run->processes.items[i].status;
        live->running_count += status->state == PROCESS_RUNNING;
        if (status->state != PROCESS_RUNNING || newest - status->time >= STALLED_NS)
            continue;
        uint64_t lag = excess_of(status->time, status->work_known_until);
        uint64_t own = status->time - MIN_OF(lag, LONGEST_LAG_NS);
        known = MIN_OF(known, MIN_OF(own, status->calls_known_until));
    }
    live->now = live->is_caught_up ? MIN_OF(known, newest) : live->latest_start;
    live->now = MAX_OF(live->now, run->processes.count ? live->start : 0);
}

/* The run keeps only the notices, since the other warnings hold numbers that change. */
static void check_health(struct live *live)
{
    struct run *run = live->run;
    struct warnings notices = run->warnings;
    run->warnings = (struct warnings){0};
    for (size_t i = 0; i < notices.list.count; i++) {
        const struct warning *notice = &notices.list.items[i];
        warnings_add(&run->warnings, notice->id, notice->incomplete, "%s", notice->message);
    }
    if (live->failure)
        warnings_add(&run->warnings, "unreadable", true, "%s", live->failure->message);
    live->health = health_check(run);
    warnings_deinit(&live->warnings);
    live->warnings = run->warnings;
    run->warnings = notices;
}

struct error *live_read(struct live *live, uint64_t deadline)
{
    if (live->is_caught_up) {
        error_destroy(live->failure);
        live->failure = trace_follower_poll(live->follower, false);
        struct followed_process *followed;
        for (size_t i = 0; (followed = trace_follower_process(live->follower, i)); i++)
            refresh(live, followed);
    }
    if (live->failure && !live->run->processes.count)
        return error_create("%s", live->failure->message);
    live->is_caught_up = read_events(live, deadline);
    update_processes(live);
    find_now(live);
    check_health(live);
    return NULL;
}

bool live_has_ended(const struct live *live)
{
    return live->run->processes.count && !live->running_count && live->is_caught_up;
}

/* While work still comes, the recent period ends with the last slot that is whole. */
struct live_period live_period(const struct live *live, bool is_recent)
{
    struct live_period period = {MIN_OF(live->start, live->now), live->now, is_recent};
    if (!is_recent || !live->run->processes.count)
        return period;
    uint64_t base = live->run->base_time;
    uint64_t end = slot_of(live, live->now) + live_has_ended(live);
    uint64_t first = end - MIN_OF(end, LIVE_RECENT_SLOTS);
    period.to = MIN_OF(period.to, base + end * LIVE_SLOT_NS);
    period.from = MIN_OF(MAX_OF(period.from, base + first * LIVE_SLOT_NS), period.to);
    return period;
}

struct live_sum live_site_sum(const struct live *live, const struct live_site *site,
                              const struct live_period *period)
{
    if (!period->is_recent)
        return site->all;
    struct live_sum sum = {0};
    uint64_t first = slot_of(live, period->from);
    uint64_t end = slot_of(live, period->to) + live_has_ended(live);
    for (size_t i = 0; i < LIVE_KEPT_SLOTS; i++)
        if (site->slots[i].number >= first && site->slots[i].number < end)
            live_sum_add(&sum, &site->slots[i].sum);
    return sum;
}
