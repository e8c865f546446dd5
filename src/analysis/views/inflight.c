/*
 * A row for each piece of work that was issued and never seen to finish. Beside them are the
 * threads, the calls that reported a device's fault, and the processes grouped by where they are.
 */
#include "analysis/inflight.h"

#include <stdlib.h>

#include "analysis/peer_groups.h"
#include "analysis/ranks/absent.h"
#include "analysis/select.h"
#include "analysis/view.h"
#include "analysis/work_key.h"

/* Text shares its rows out, so that a long queue does not hide the head of another. */
#define LEAST_ROWS_PER_STREAM 2

/* The members and columns that say whose row it is. */
#define WHOSE_MEMBERS                                                                              \
    const char *process, *host;                                                                    \
    uint32_t rank, pid

#define WHOSE_COLUMNS(row)                                                                         \
    COLUMN(row, process, COLUMN_TEXT), COLUMN(row, host, COLUMN_TEXT),                             \
        COLUMN(row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),                      \
        COLUMN(row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_ROOM)

#define WHOSE(record)                                                                              \
    .process = (record)->name, .host = (record)->identity.host, .rank = (record)->identity.rank,   \
    .pid = (record)->identity.pid

#define PATH_COLUMN(row) COLUMN(row, stack, COLUMN_STACK, .use = SHOW_BELOW)

struct row {
    WHOSE_MEMBERS;
    const char *name, *kind, *call, *state;
    uint32_t device, stream, tid, stack;
    uint64_t issued_ns, age_ns, position, behind, bytes;
    bool suspect;
    /* Its process's index and the size of that one's smallest group; its stream among all. */
    size_t owner, company, stream_number;
};

static const struct column columns[] = {
    WHOSE_COLUMNS(row),
    COLUMN(row, tid, COLUMN_LABEL, .title = "tid", .use = SHOW_IF_FULL),
    COLUMN(row, device, COLUMN_LABEL, .title = "device", .use = SHOW_IF_VARIED),
    COLUMN(row, stream, COLUMN_LABEL, .title = "stream"),
    COLUMN(row, issued_ns, COLUMN_INSTANT, .title = "issued", .use = SHOW_IF_FULL),
    COLUMN(row, age_ns, COLUMN_DURATION, .title = "for"),
    COLUMN(row, position, COLUMN_LABEL),
    COLUMN(row, behind, COLUMN_COUNT, .title = "behind it", .use = SHOW_IF_SET),
    COLUMN(row, state, COLUMN_TEXT, .title = "state"),
    COLUMN(row, suspect, COLUMN_BOOL, .title = "suspect", .use = SHOW_IF_SET),
    COLUMN(row, call, COLUMN_TEXT, .title = "call", .use = SHOW_IF_FULL),
    COLUMN(row, kind, COLUMN_TEXT),
    COLUMN(row, bytes, COLUMN_BYTES, .title = "bytes", .use = SHOW_IF_FULL),
    COLUMN(row, name, COLUMN_KERNEL, .title = "in flight"),
    PATH_COLUMN(row),
};

struct thread_row {
    WHOSE_MEMBERS;
    const char *thread, *state, *call;
    uint32_t tid, stack;
    uint64_t since_ns, duration_ns;
    bool sampled;
};

static const struct column thread_columns[] = {
    WHOSE_COLUMNS(thread_row),
    COLUMN(thread_row, tid, COLUMN_LABEL, .title = "tid"),
    COLUMN(thread_row, thread, COLUMN_TEXT, .title = "thread", .use = SHOW_IF_ROOM),
    COLUMN(thread_row, since_ns, COLUMN_INSTANT, .title = "since", .use = SHOW_IF_FULL),
    COLUMN(thread_row, duration_ns, COLUMN_DURATION, .title = "for"),
    COLUMN(thread_row, state, COLUMN_TEXT, .title = "state"),
    COLUMN(thread_row, sampled, COLUMN_BOOL),
    COLUMN(thread_row, call, COLUMN_TEXT, .title = "call", .use = SHOW_IF_SET),
    PATH_COLUMN(thread_row),
};

static const struct schema threads_schema = {
    SCHEMA_OF(thread_row, thread_columns),
    .noun = "thread",
    .nouns = "threads",
    .text_rows = 8,
    .key = "threads",
};

struct fault_row {
    WHOSE_MEMBERS;
    const char *call, *result;
    uint64_t time_ns;
    uint32_t stack;
};

static const struct column fault_columns[] = {
    WHOSE_COLUMNS(fault_row),
    COLUMN(fault_row, time_ns, COLUMN_INSTANT, .title = "at"),
    COLUMN(fault_row, result, COLUMN_TEXT, .title = "fault on the device", .is_whole = true),
    COLUMN(fault_row, call, COLUMN_TEXT, .title = "first reported by"),
    PATH_COLUMN(fault_row),
};

static const struct schema faults_schema = {
    SCHEMA_OF(fault_row, fault_columns),
    .noun = "fault",
    .nouns = "faults",
    .text_rows = 4,
    .key = "faults",
    .leads = true,
};

enum place_kind {
    PLACE_STREAM,
    PLACE_THREAD,
    PLACE_NO_WORK,
};

struct group_row {
    uint64_t count;
    const char *ranks, *kind, *name;
    uint32_t stack;
};

static const struct column group_columns[] = {
    COLUMN(group_row, count, COLUMN_LABEL, .title = "processes"),
    COLUMN(group_row, ranks, COLUMN_TEXT, .title = "ranks"),
    COLUMN(group_row, kind, COLUMN_TEXT, .title = "where"),
    COLUMN(group_row, name, COLUMN_KERNEL, .title = "what"),
    PATH_COLUMN(group_row),
};

static const struct schema groups_schema = {
    SCHEMA_OF(group_row, group_columns),
    .noun = "group",
    .nouns = "groups",
    .sort = "count",
    .text_rows = 12,
    .key = "groups",
    .leads = true,
};

struct listing {
    struct run *run;
    ARRAY(struct row) rows;
    size_t stream_count;
    struct table *threads, *faults;
    struct peer_groups groups;
};

static const struct trace_status *status_of(const struct open_process *process)
{
    return &trace_reader_process(process->reader)->status;
}

static const char *kept_string(struct run *run, const struct open_process *process, uint32_t id)
{
    const char *text = definitions_string(process->definitions, id);
    return text ? run_keep_text(run, text) : NULL;
}

static const char *function_name(struct run *run, const struct open_process *process, uint32_t id)
{
    const struct trace_function *function =
        definitions_get(process->definitions, TRACE_FUNCTION, id);
    return function ? kept_string(run, process, function->name) : NULL;
}

static void add_to_group(struct listing *listing, const struct open_process *process,
                         enum place_kind kind, const char *name, uint32_t path)
{
    struct run *run = listing->run;
    struct peer_place place = {kind, definitions_add_string(run->definitions, name), path};
    peer_groups_add(&listing->groups, place, (size_t)(process->record - run->processes.items));
}

static struct totals_key key_of(const struct trace_work *work)
{
    struct totals_key key = work_key(work);
    key.region = work->span.region;
    key.queue = work->queue;
    return key;
}

static struct row describe(struct run *run, struct open_process *process,
                           const struct unfinished_work *unfinished)
{
    const struct trace_work *work = &unfinished->work;
    const struct trace_status *status = status_of(process);
    const struct trace_queue *queue =
        definitions_get(process->definitions, TRACE_QUEUE, work->queue);
    const struct trace_thread *thread =
        definitions_get(process->definitions, TRACE_THREAD, work->span.thread);
    struct totals_key own_key = key_of(work), key = translate_key(&process->translator, &own_key);
    const char *call = function_name(run, process, unfinished->function);
    /* Until a source says more, all that is known of a copy or a replay is its call. */
    bool is_described = work->name || work->graph || work->direction;
    bool was_seen =
        status->work_known_until != NONE64 && work->span.start < status->work_known_until;
    return (struct row){
        WHOSE(process->record),
        .name = is_described || !call ? run_string(run, key.name) : call,
        .kind = is_described ? work_kind_name(work->kind) : NULL,
        .call = call,
        .state = was_seen ? "unfinished" : "unknown",
        .device = process_queue_device(process, work->queue),
        .stream = queue ? queue->number : NONE32,
        .tid = thread ? thread->tid : NONE32,
        .stack = key.path,
        .issued_ns = run_instant(run, work->span.start),
        .age_ns = excess_of(status->time, work->span.start),
        .bytes = work->bytes,
        .owner = (size_t)(process->record - run->processes.items),
    };
}

static void add_stream(struct listing *listing, struct open_process *process,
                       const struct unfinished_work *stream, size_t count, bool has_faulted)
{
    listing->stream_count++;
    for (size_t i = 0; i < count; i++) {
        struct totals_key key = key_of(&stream[i].work);
        if (!select_key(process, &key) || !select_time(listing->run, stream[i].work.span.start))
            continue;
        struct row row = describe(listing->run, process, &stream[i]);
        row.position = i + 1;
        row.behind = count - row.position;
        row.stream_number = listing->stream_count;
        row.suspect = has_faulted;
        ARRAY_PUSH(&listing->rows, row);
        /* How much has queued up behind the first differs from rank to rank. */
        if (i == 0)
            add_to_group(listing, process, PLACE_STREAM, row.name, row.stack);
    }
}

static const char *state_of(const struct thread_place *place)
{
    if (place->function)
        return "in a call";
    if (place->thread_state == THREAD_BLOCKED)
        return "blocked";
    return place->thread_state == THREAD_RUNNING ? "running" : "sampled";
}

static void add_thread(struct listing *listing, struct open_process *process,
                       const struct thread_place *place)
{
    struct run *run = listing->run;
    const struct trace_span *span = &place->span;
    const struct trace_thread *thread =
        definitions_get(process->definitions, TRACE_THREAD, span->thread);
    struct thread_row row = {
        WHOSE(process->record),
        .thread = thread ? kept_string(run, process, thread->name) : NULL,
        .state = state_of(place),
        .call = function_name(run, process, place->function),
        .tid = thread ? thread->tid : NONE32,
        .stack = translate_path(&process->translator, span->path),
        .since_ns = run_instant(run, span->start),
        .duration_ns = excess_of(MIN_OF(span->end, status_of(process)->time), span->start),
        .sampled = !place->function,
    };
    table_add(listing->threads, &row);
    add_to_group(listing, process, PLACE_THREAD, row.call ? row.call : row.state, row.stack);
}

static void add_fault(struct listing *listing, struct open_process *process,
                      const struct trace_call *call)
{
    struct fault_row row = {
        WHOSE(process->record),
        .call = function_name(listing->run, process, call->function),
        .result = kept_string(listing->run, process, call->result),
        .time_ns = run_instant(listing->run, MIN_OF(call->span.end, status_of(process)->time)),
        .stack = translate_path(&process->translator, call->span.path),
    };
    table_add(listing->faults, &row);
}

static void measure(struct open_process *process, void *result)
{
    inflight_find(process, result);
}

static void warn_of_blind_spots(struct run *run, const struct run_process *process)
{
    if (process->is_light)
        warnings_add(&run->warnings, "light-inflight", false,
                     "--light does not see work finish, so none is listed as in flight. Record "
                     "without it.");
    if (process->capture)
        warnings_add(&run->warnings, "window-inflight", false,
                     "work and calls that began outside a window are not listed, and may be what "
                     "hangs. To see them, record all the time, with --ring-time for a long job.");
}

static void merge(struct open_process *process, void *result, void *context)
{
    struct listing *listing = context;
    struct inflight *inflight = result;
    const struct unfinished_work *work = inflight->work.items;
    for (size_t first = 0, end = 0; first < inflight->work.count; first = end) {
        while (end < inflight->work.count && work[end].work.queue == work[first].work.queue)
            end++;
        add_stream(listing, process, &work[first], end - first, inflight->has_faulted);
    }
    const char *nothing =
        process->record->capture ? "nothing in flight from a window" : "nothing in flight";
    if (!inflight->work.count && !process->record->is_light)
        add_to_group(listing, process, PLACE_NO_WORK, nothing, 0);
    for (size_t i = 0; i < inflight->threads.count; i++)
        add_thread(listing, process, &inflight->threads.items[i]);
    if (inflight->fault.id)
        add_fault(listing, process, &inflight->fault);
    warn_of_blind_spots(listing->run, process->record);
    inflight_deinit(inflight);
}

static void add_groups(const struct listing *listing, struct table *table)
{
    static const char *const kinds[] = {"stream", "thread", "device"};
    for (size_t i = 0; i < listing->groups.list.count; i++) {
        const struct peer_group *group = &listing->groups.list.items[i];
        struct group_row row = {
            .count = group->members.count,
            .ranks = peer_group_members(group, listing->run),
            .kind = kinds[group->place.kind],
            .name = run_string(listing->run, group->place.name),
            .stack = group->place.path,
        };
        table_add(table, &row);
    }
}

/* The processes that differ most come first. */
static void add_rows(struct listing *listing, const struct view_options *options,
                     struct table *table)
{
    static const struct column by_company = COLUMN(row, company, COLUMN_LABEL);
    size_t share = SIZE_MAX;
    if (options->is_for_text && options->top && listing->stream_count)
        share = MAX_OF(options->top / listing->stream_count, LEAST_ROWS_PER_STREAM);
    AUTO_FREE size_t *smallest = peer_groups_smallest(&listing->groups, listing->run);
    size_t in_stream = 0;
    for (size_t i = 0; i < listing->rows.count; i++) {
        struct row *row = &listing->rows.items[i];
        in_stream = i && row->stream_number == row[-1].stream_number ? in_stream + 1 : 1;
        row->company = smallest[row->owner];
        if (in_stream <= share)
            table_add(table, row);
        else
            table->omitted++;
    }
    table_sort(table, &by_company);
    table->order = NULL;
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct pass pass = {sizeof(struct inflight), measure, merge};
    struct listing listing = {.run = run, .faults = table_add_part(table, &faults_schema)};
    absent_add_part(run, table);
    struct table *groups = table_add_part(table, &groups_schema);
    listing.threads = table_add_part(table, &threads_schema);
    pass_run(run, &pass, &listing);
    add_rows(&listing, options, table);
    if (run->processes.count > 1)
        add_groups(&listing, groups);
    peer_groups_deinit(&listing.groups);
    free(listing.rows.items);
}

const struct view inflight_view = {
    .name = "inflight",
    .summary = "unfinished work and blocked threads, live or after death",
    .schema = {SCHEMA_OF(row, columns), .noun = "operation in flight",
               .nouns = "operations in flight", .text_rows = 10},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
