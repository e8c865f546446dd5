/* A row for each rank. Beside them are what made ranks late, and how the hosts' clocks differ. */
#include <math.h>
#include <stdlib.h>

#include "analysis/ranks/job.h"
#include "analysis/ranks/lateness.h"
#include "analysis/view.h"

struct row {
    const char *process, *host, *matched_by;
    uint32_t rank, pid;
    uint64_t gpu_busy_ns, comm_ns, wait_ns, transfer_ns, unmatched_ns, overlap_ns, late_ns;
    uint64_t count, matched;
    double straggler;
    bool lower_bound, estimated;
};

static const struct column columns[] = {
    COLUMN(row, process, COLUMN_TEXT),
    COLUMN(row, rank, COLUMN_LABEL, .title = "rank"),
    COLUMN(row, pid, COLUMN_LABEL, .title = "pid"),
    COLUMN(row, gpu_busy_ns, COLUMN_DURATION, .title = "busy"),
    COLUMN(row, count, COLUMN_COUNT, .title = "count", .use = SHOW_IF_ROOM),
    COLUMN(row, matched, COLUMN_COUNT, .title = "matched", .use = SHOW_IF_FULL),
    COLUMN(row, comm_ns, COLUMN_DURATION, .title = "NCCL"),
    COLUMN(row, wait_ns, COLUMN_DURATION, .title = "waiting"),
    COLUMN(row, transfer_ns, COLUMN_DURATION, .title = "transfer"),
    COLUMN(row, unmatched_ns, COLUMN_DURATION, .title = "unmatched", .use = SHOW_IF_SET),
    COLUMN(row, overlap_ns, COLUMN_DURATION, .title = "overlap"),
    COLUMN(row, late_ns, COLUMN_DURATION, .title = "late by", .use = SHOW_IF_ROOM),
    COLUMN(row, straggler, COLUMN_SHARE, .title = "came last", .has_no_bar = true),
    COLUMN(row, matched_by, COLUMN_TEXT, .title = "matched by", .use = SHOW_IF_FULL),
    COLUMN(row, lower_bound, COLUMN_BOOL),
    COLUMN(row, estimated, COLUMN_BOOL),
    COLUMN(row, host, COLUMN_TEXT, .title = "host", .use = SHOW_IF_VARIED),
};

struct delay_row {
    const char *process, *cause;
    uint32_t rank, pid, stack;
    uint64_t count, late_ns;
};

static const struct column delay_columns[] = {
    COLUMN(delay_row, process, COLUMN_TEXT),
    COLUMN(delay_row, rank, COLUMN_LABEL, .title = "rank"),
    COLUMN(delay_row, pid, COLUMN_LABEL, .title = "pid"),
    COLUMN(delay_row, late_ns, COLUMN_DURATION, .title = "late by"),
    COLUMN(delay_row, count, COLUMN_COUNT, .title = "times"),
    COLUMN(delay_row, cause, COLUMN_TEXT, .title = "cause"),
    COLUMN(delay_row, stack, COLUMN_STACK, .title = "in or before"),
};

static const struct schema delays_schema = {
    SCHEMA_OF(delay_row, delay_columns),
    .noun = "cause of lateness",
    .nouns = "causes of lateness",
    .sort = "late_ns",
    .text_rows = 6,
    .key = "late",
};

struct clock_row {
    const char *host;
    /* The first on the host, and on the host that it is compared with. */
    uint32_t rank, base_rank;
    uint64_t ahead_ns, behind_ns, error_ns, matches;
    bool estimated;
};

static const struct column clock_columns[] = {
    COLUMN(clock_row, rank, COLUMN_LABEL, .title = "clock of rank"),
    COLUMN(clock_row, base_rank, COLUMN_LABEL, .title = "against rank"),
    COLUMN(clock_row, ahead_ns, COLUMN_DURATION, .title = "ahead", .use = SHOW_IF_SET),
    COLUMN(clock_row, behind_ns, COLUMN_DURATION, .title = "behind", .use = SHOW_IF_SET),
    COLUMN(clock_row, error_ns, COLUMN_DURATION, .title = "error"),
    COLUMN(clock_row, matches, COLUMN_COUNT, .title = "matches"),
    COLUMN(clock_row, estimated, COLUMN_BOOL),
    COLUMN(clock_row, host, COLUMN_TEXT, .title = "host", .use = SHOW_IF_SET),
};

static const struct schema clocks_schema = {
    SCHEMA_OF(clock_row, clock_columns),
    .noun = "clock",
    .nouns = "clocks",
    .sort = "error_ns",
    .text_rows = 4,
    .key = "clocks",
};

static const char *host_of(const struct run_process *process)
{
    return *process->identity.host ? process->identity.host : NULL;
}

static void add_turn(struct row *row, const struct turn *turn, uint64_t *lasts)
{
    uint64_t duration = turn->end - turn->start;
    row->count++;
    row->comm_ns += duration;
    if (!turn->is_matched) {
        row->unmatched_ns += duration;
        return;
    }
    row->matched++;
    row->wait_ns += turn->wait_ns;
    row->transfer_ns += duration - turn->wait_ns;
    row->late_ns += turn_is_last(turn) ? turn->late_ns : 0;
    row->lower_bound |= turn->is_partial;
    row->estimated |= turn->is_by_order;
    *lasts += turn_is_last(turn);
}

static struct row describe(const struct job *job, const struct member *member)
{
    const struct run_process *process = member->process;
    struct row row = {
        .process = process->name,
        .host = host_of(process),
        .rank = process->identity.rank,
        .pid = process->identity.pid,
        .gpu_busy_ns = member->busy_ns,
        .overlap_ns = member->overlap_ns,
        .straggler = NAN,
    };
    uint64_t lasts = 0;
    for (size_t i = 0; i < member->turns.count; i++)
        if (member->turns.items[i].is_selected)
            add_turn(&row, &member->turns.items[i], &lasts);
    if (row.matched) {
        row.straggler = (double)lasts / (double)row.matched;
        row.matched_by = row.estimated ? "order" : "number";
        row.estimated |= job->clocks.count > 1;
    } else {
        row.wait_ns = row.transfer_ns = row.late_ns = NONE64;
    }
    if (!process_has_timeline(process))
        row.count = row.matched = row.comm_ns = row.unmatched_ns = row.overlap_ns = NONE64;
    return row;
}

static void add_delays(struct run *run, struct folder *folder, const struct member *member,
                       struct table *table)
{
    struct delays delays = delays_of(member, run, folder, false);
    for (size_t i = 0; i < delays.list.count; i++) {
        const struct delay *delay = &delays.list.items[i];
        struct delay_row row = {
            .process = member->process->name,
            .cause = delay_cause_name(delay),
            .rank = member->process->identity.rank,
            .pid = member->process->identity.pid,
            .stack = delay->stack ? delay->stack : NONE32,
            .count = delay->count,
            .late_ns = delay->late_ns,
        };
        table_add(table, &row);
    }
    free(delays.list.items);
}

static void add_clocks(const struct job *job, struct table *table)
{
    for (size_t i = 0; i < job->clocks.count; i++) {
        const struct clock *clock = &job->clocks.items[i];
        if (!clock->matches)
            continue;
        struct clock_row row = {
            .host = host_of(clock->first_process),
            .rank = clock->first_process->identity.rank,
            .base_rank = job->clocks.items[clock->base].first_process->identity.rank,
            .ahead_ns = clock->offset_ns > 0 ? (uint64_t)clock->offset_ns : 0,
            .behind_ns = clock->offset_ns < 0 ? -(uint64_t)clock->offset_ns : 0,
            .error_ns = clock->error_ns,
            .matches = clock->matches,
            .estimated = true,
        };
        table_add(table, &row);
    }
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    AUTO_JOB struct job job = {0};
    AUTO_FOLDER struct folder folder = {0};
    sweep_run(run, options->step, &(struct ride){&turns_rider, &job.members}, 1);
    sweep_explain_missing(run);
    job_settle(&job, run);
    for (size_t i = 0; i < job.doubts.list.count; i++)
        warnings_add(&run->warnings, job.doubts.list.items[i].id, false, "%s",
                     job.doubts.list.items[i].message);

    struct table *delays = table_add_part(table, &delays_schema);
    bool has_turns = false;
    for (size_t i = 0; i < job.members.list.count; i++) {
        const struct member *member = &job.members.list.items[i];
        struct row row = describe(&job, member);
        table_add(table, &row);
        add_delays(run, &folder, member, delays);
        has_turns |= member->turns.count > 0;
    }
    add_clocks(&job, table_add_part(table, &clocks_schema));
    if (!has_turns)
        table->note = "The trace has no timed kernels of NCCL, which this view compares.";
}

const struct view ranks_view = {
    .name = "ranks",
    .summary = "waiting and transfer in collectives, and the straggler",
    .schema = {SCHEMA_OF(row, columns), .noun = "rank", .nouns = "ranks", .sort = "late_ns",
               .text_rows = 16,
               .estimates = "Estimates: collectives were matched by their order, or compared "
                            "across hosts."},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
