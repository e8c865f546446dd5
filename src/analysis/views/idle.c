/* A row for each cause and call path of idle time, after each device's times and the causes. */
#include "analysis/fold.h"
#include "analysis/select.h"
#include "analysis/sweep.h"
#include "analysis/view.h"

#include <math.h>
#include <stdlib.h>

struct row {
    const char *cause;
    uint32_t stack, after;
    double share;
    uint64_t count, total_ns;
    bool sampled, estimated;
};

#define PLACE_COLUMNS(share_title)                                                                 \
    COLUMN(row, share, COLUMN_SHARE, .title = (share_title)),                                      \
        COLUMN(row, total_ns, COLUMN_DURATION, .title = "idle"),                                   \
        COLUMN(row, count, COLUMN_COUNT, .title = "gaps", .use = SHOW_IF_ROOM),                    \
        COLUMN(row, cause, COLUMN_TEXT, .title = "cause"), COLUMN(row, sampled, COLUMN_BOOL),      \
        COLUMN(row, estimated, COLUMN_BOOL),                                                       \
        COLUMN(row, after, COLUMN_STACK, .title = "after", .use = SHOW_IF_SET),                    \
        COLUMN(row, stack, COLUMN_STACK, .title = "in or before")

static const struct column columns[] = {PLACE_COLUMNS("after start-up")};
static const struct column start_up_columns[] = {PLACE_COLUMNS("of start-up")};

static const struct schema start_up_schema = {
    SCHEMA_OF(row, start_up_columns),
    .noun = "part of start-up",
    .nouns = "parts of start-up",
    .sort = "total_ns",
    .text_rows = 4,
    .key = "start_up",
};

struct cause_row {
    const char *cause, *meaning;
    double share;
    uint64_t count, total_ns;
    bool estimated;
};

static const struct column cause_columns[] = {
    COLUMN(cause_row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(cause_row, total_ns, COLUMN_DURATION, .title = "idle"),
    COLUMN(cause_row, count, COLUMN_COUNT, .title = "gaps", .use = SHOW_IF_ROOM),
    COLUMN(cause_row, cause, COLUMN_TEXT, .title = "cause"),
    COLUMN(cause_row, estimated, COLUMN_BOOL),
    COLUMN(cause_row, meaning, COLUMN_TEXT, .title = "meaning"),
};

static const struct schema causes_schema = {
    SCHEMA_OF(cause_row, cause_columns), .noun = "cause",   .nouns = "causes", .sort = "total_ns",
    .text_rows = GAP_CAUSE_COUNT,        .key = "by_cause", .leads = true,
};

static const char *const meanings[GAP_CAUSE_COUNT] = {
    [GAP_HOST] = "the host sent nothing",
    [GAP_WAIT] = "a wait drained the queue",
    [GAP_COPY] = "a copy held the host up",
    [GAP_ALLOCATION] = "an allocation or a free held the host up",
    [GAP_COMPILE] = "device code was built or loaded",
    [GAP_FIRST_LAUNCH] = "a kernel's first launch, which may load it",
    [GAP_LAUNCH] = "work was on its way to the device",
    [GAP_QUEUED] = "the device moved on to queued work",
    [GAP_STREAM_WAIT] = "work waited for another stream",
    [GAP_REQUESTS] = "a server waited for a request (estimated)",
    [GAP_OTHER_PROCESS] = "another process used the device",
    [GAP_OWN_COST] = "kernpath's own hooks (estimated)",
    [GAP_START_UP] = "before the first work, or the end of warm-up",
    [GAP_EXIT] = "after the last work",
    [GAP_UNKNOWN] = "work that the trace lacks may have run",
};

struct device_row {
    const char *process, *host, *name;
    uint32_t pid, rank, device;
    uint64_t wall_ns, busy_ns, idle_ns, unrecorded_ns;
    double idle_share;
};

static const struct column device_columns[] = {
    COLUMN(device_row, process, COLUMN_TEXT),
    COLUMN(device_row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(device_row, host, COLUMN_TEXT, .title = "host", .use = SHOW_IF_VARIED),
    COLUMN(device_row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(device_row, device, COLUMN_LABEL, .title = "device"),
    COLUMN(device_row, wall_ns, COLUMN_DURATION, .title = "wall"),
    COLUMN(device_row, unrecorded_ns, COLUMN_DURATION, .title = "not recorded", .use = SHOW_IF_SET),
    COLUMN(device_row, busy_ns, COLUMN_DURATION, .title = "busy"),
    COLUMN(device_row, idle_ns, COLUMN_DURATION, .title = "idle"),
    COLUMN(device_row, idle_share, COLUMN_SHARE, .title = "idle"),
    COLUMN(device_row, name, COLUMN_TEXT, .title = "name"),
};

static const struct schema devices_schema = {
    SCHEMA_OF(device_row, device_columns),
    .noun = "device",
    .nouns = "devices",
    .text_rows = 8,
    .key = "devices",
    .leads = true,
};

/* It has no padding. */
struct place {
    uint32_t path, after;
    uint16_t cause;
    bool is_sampled, is_start_up;
};

struct sum {
    uint64_t count, total_ns, last_gap;
    bool is_estimated;
};

struct place_sum {
    struct place place;
    struct sum sum;
};

/* Of one process under its ids, or of the run. */
struct sums {
    ARRAY(struct place_sum) places;
    struct sum causes[GAP_CAUSE_COUNT];
    /* After start-up: the time that has a place, and the part of it in which work was held up. */
    uint64_t placed_ns, held_up_ns;
};

struct process_sums {
    struct sums sums;
    /* From a packed place to its index, plus 1. */
    struct map indexes;
    bool is_filtered;
};

struct run_sums {
    struct sums sums;
    struct intern indexes;
    struct run *run;
    struct table *devices;
    const struct view_options *options;
    struct folder folder;
};

static void add_piece(struct sum *sum, const struct gap *gap)
{
    sum->count += sum->last_gap != gap->number;
    sum->last_gap = gap->number;
    sum->total_ns += gap->end - gap->start;
    sum->is_estimated |= gap->is_estimated;
}

static void add_sum(struct sum *into, const struct sum *from)
{
    into->count += from->count;
    into->total_ns = sum_of(into->total_ns, from->total_ns);
    into->is_estimated |= from->is_estimated;
}

static void begin(const struct sweep *sweep, void *state)
{
    const struct filter *filter = &sweep->process->run->filter;
    ((struct process_sums *)state)->is_filtered = filter->kernel || filter->region;
}

static void take_gap(const struct sweep *sweep, void *state, const struct gap *gap)
{
    struct process_sums *process = state;
    if (process->is_filtered && !(gap->next && select_work(sweep->process, gap->next)))
        return;
    /* A process's ids have 27 bits. */
    uint64_t packed = (uint64_t)gap->path << 36 | (uint64_t)gap->after << 8 | gap->cause << 2 |
                      gap->is_sampled << 1 | gap->is_start_up;
    uint64_t index = map_get(&process->indexes, packed);
    if (!index) {
        struct place place = {gap->path, gap->after, gap->cause, gap->is_sampled, gap->is_start_up};
        ARRAY_PUSH(&process->sums.places, (struct place_sum){.place = place});
        map_put(&process->indexes, packed, index = process->sums.places.count);
    }
    add_piece(&process->sums.places.items[index - 1].sum, gap);
    add_piece(&process->sums.causes[gap->is_start_up ? GAP_START_UP : gap->cause], gap);
    if (!gap->is_start_up && gap->cause < GAP_REQUESTS) {
        process->sums.placed_ns += gap->end - gap->start;
        process->sums.held_up_ns += gap_held_up_ns(gap);
    }
}

static uint32_t path_in_run(struct run_sums *all, struct open_process *process, uint32_t path)
{
    path = translate_path(&process->translator, path);
    return view_row_path(all->options, all->run, &all->folder, path);
}

static void add_devices(const struct sweep *sweep, struct table *table)
{
    const struct run_process *process = sweep->process->record;
    for (size_t i = 0; i < sweep->devices.count; i++) {
        const struct device_time *time = &sweep->devices.items[i];
        uint64_t known_ns = time->busy_ns + time->idle_ns;
        struct device_row row = {
            .process = process->name,
            .host = process->identity.host,
            .name = time->device == NONE32 ? NULL
                                           : sweep->process->run->devices.items[time->device].name,
            .pid = process->identity.pid,
            .rank = process->identity.rank,
            .device = time->device,
            .wall_ns = time->wall_ns,
            .busy_ns = time->busy_ns,
            .idle_ns = time->idle_ns,
            .unrecorded_ns = time->unrecorded_ns,
            .idle_share = known_ns ? (double)time->idle_ns / (double)known_ns : NAN,
        };
        table_add(table, &row);
    }
}

static void merge(const struct sweep *sweep, void *state, void *context)
{
    struct process_sums *process = state;
    struct run_sums *all = context;
    for (size_t i = 0; i < process->sums.places.count; i++) {
        struct place place = process->sums.places.items[i].place;
        place.path = path_in_run(all, sweep->process, place.path);
        place.after = path_in_run(all, sweep->process, place.after);
        uint32_t index = intern_add(&all->indexes, &place, sizeof(place), NULL);
        ARRAY_EXTEND(&all->sums.places, index);
        all->sums.places.items[index - 1].place = place;
        add_sum(&all->sums.places.items[index - 1].sum, &process->sums.places.items[i].sum);
    }
    for (size_t cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        add_sum(&all->sums.causes[cause], &process->sums.causes[cause]);
    all->sums.placed_ns = sum_of(all->sums.placed_ns, process->sums.placed_ns);
    all->sums.held_up_ns = sum_of(all->sums.held_up_ns, process->sums.held_up_ns);
    add_devices(sweep, all->devices);
    free(process->sums.places.items);
    map_deinit(&process->indexes);
}

static void add_row(const struct place_sum *found, bool is_for_text, struct table *table)
{
    const struct place *place = &found->place;
    bool has_no_place = place->cause >= GAP_OTHER_PROCESS;
    struct row row = {
        .cause = gap_cause_name(place->cause),
        .stack = has_no_place && is_for_text ? NONE32 : place->path,
        .after = place->cause == GAP_HOST && !place->is_sampled ? place->after : NONE32,
        .count = found->sum.count,
        .total_ns = found->sum.total_ns,
        .sampled = place->is_sampled,
        .estimated = found->sum.is_estimated,
    };
    table_add(table, &row);
}

static void add_causes(const struct sums *sums, struct table *table)
{
    for (enum gap_cause cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
        const struct sum *sum = &sums->causes[cause];
        struct cause_row row = {
            .cause = gap_cause_name(cause),
            .meaning = meanings[cause],
            .count = sum->count,
            .total_ns = sum->total_ns,
            /* Samples split the host's time, and do not change how much there is. */
            .estimated = sum->is_estimated && cause != GAP_HOST && cause != GAP_START_UP,
        };
        if (row.count)
            table_add(table, &row);
    }
    table_set_shares(table, "total_ns");
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct rider rider = {
        .state_size = sizeof(struct process_sums), .begin = begin, .gap = take_gap, .merge = merge};
    struct run_sums all = {
        .run = run, .devices = table_add_part(table, &devices_schema), .options = options};
    sweep_run(run, options->step, &(struct ride){&rider, &all}, 1);
    sweep_explain_missing(run);
    add_causes(&all.sums, table_add_part(table, &causes_schema));

    /* In a short run, start-up and exit would dwarf the rest. Text has them among the causes. */
    struct table *start_up = table_add_part(table, &start_up_schema);
    for (size_t i = 0; i < all.sums.places.count; i++) {
        const struct place_sum *found = &all.sums.places.items[i];
        if (found->place.cause != GAP_EXIT || !options->is_for_text)
            add_row(found, options->is_for_text, found->place.is_start_up ? start_up : table);
    }
    struct place_sum whole = {{.cause = GAP_START_UP}, all.sums.causes[GAP_START_UP]};
    whole.sum.is_estimated = false;
    if (whole.sum.count && !options->is_for_text)
        add_row(&whole, options->is_for_text, table);
    table_set_shares(table, "total_ns");
    table_set_shares(start_up, "total_ns");
    table->note = gap_held_up_note(all.sums.held_up_ns, all.sums.placed_ns);

    free(all.sums.places.items);
    intern_deinit(&all.indexes);
    folder_deinit(&all.folder);
}

const struct view idle_view = {
    .name = "idle",
    .summary = "why each device was idle, by cause and line",
    .schema = {SCHEMA_OF(row, columns), .noun = "place", .nouns = "places of idle time",
               .sort = "total_ns", .text_rows = 15,
               .estimates =
                   "Estimates: host rows with no line under `after` come from host samples, and "
                   "kernpath's own cost from timing some of its hooks."},
    .detail = DETAIL_PATHS,
    .has_steps = true,
    .fill = fill,
};
