#include "analysis/health.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/recorded.h"
#include "analysis/stops.h"
#include "base/buffer.h"
#include "base/clock.h"

#define NAMED_PROCESSES 3

static const struct {
    bool is_drop;
    const char *what, *advice;
} losses[LOSS_CAUSE_COUNT] = {
    [LOSS_RING_FULL] = {true, "records dropped because the collector fell behind",
                        "Leave it a free core, write the trace to a local disk, or record less "
                        "with --api=work"},
    [LOSS_NO_RING] = {true, "records dropped because their thread got no ring",
                      "Use fewer threads that call the GPU at once, or raise the memory limit"},
    [LOSS_OUT_OF_MEMORY] = {true, "records dropped because memory ran out",
                            "Raise the program's memory limit"},
    [LOSS_VENDOR_DROPPED] = {true, "records dropped by the vendor's tracing library",
                             "Synchronize more often, or use --graphs=whole"},
    [LOSS_UNREADABLE_RECORD] = {true, "records that the collector could not read",
                                "The program may have written over kernpath's memory"},
    [LOSS_UNTIMED_WORK] = {false, "GPU operations that came without valid times",
                           "They are in the counts and in no time"},
    [LOSS_IMPOSSIBLE_TIME] = {false, "GPU operations stamped with an impossible time",
                              "They are in the counts and in no time"},
    [LOSS_LAUNCH_WITHOUT_WORK] =
        {false, "launches and copies whose work was never seen to finish",
         "`kernpath report inflight` lists them. Unless it was killed, the "
         "program should wait for the device before it ends"},
    [LOSS_WORK_WITHOUT_CALL] = {false, "GPU operations whose call was not seen",
                                "They are timed, but have no call path"},
    [LOSS_SAMPLES_DROPPED] = {true, "PC samples dropped by the GPU",
                              "Sample less often, with a higher --pc-sampling=PERIOD"},
    [LOSS_SAMPLE_BUFFER_FULL] = {false, "times that the GPU's buffer of PC samples overflowed",
                                 "Sample less often, with a higher --pc-sampling=PERIOD"},
    [LOSS_FORKED_CHILD] = {false, "unrecorded uses of a GPU API by forked children",
                           "Fork before the first use of a GPU, or start children with exec or "
                           "Python's `spawn`"},
    [LOSS_FORKED_REGIONS] = {false, "unrecorded regions of children forked after a GPU was used",
                             "No GPU work is missing. To record a data loader's workers, give it "
                             "multiprocessing_context=\"spawn\""},
    [LOSS_COUNTERS_MISSING] = {false, "measured launches whose counters were lost",
                               "They are in the counts, and in no time or value"},
    [LOSS_METRIC_BUFFER_FULL] = {false, "times that the GPU's buffer of metrics overflowed",
                                 "Sample less often, with a lower --gpu-metrics=HZ"},
};

static bool makes_incomplete(enum loss_cause cause)
{
    return cause != LOSS_FORKED_REGIONS;
}

const char *process_state_name(enum process_state state)
{
    static const char *const names[] = {"running", "ended",     "replaced",
                                        "cut",     "abandoned", "snapshot"};
    return (size_t)state < ARRAY_LENGTH(names) ? names[state] : "unknown";
}

static bool is_running(const struct run_process *process)
{
    return process->status.state == PROCESS_RUNNING;
}

static bool is_cut(const struct run_process *process)
{
    return process->status.state == PROCESS_CUT && !process->is_idle_worker;
}

static bool is_cut_worker(const struct run_process *process)
{
    return process->status.state == PROCESS_CUT && process->is_idle_worker;
}

static bool is_abandoned(const struct run_process *process)
{
    return process->status.state == PROCESS_ABANDONED && !process->stop_code;
}

static bool is_damaged(const struct run_process *process)
{
    return process->damaged_bytes > 0;
}

static bool lacks_segments(const struct run_process *process)
{
    return process->missing_segments > 0;
}

static const struct condition {
    const char *id;
    bool (*applies)(const struct run_process *process);
    const char *message;
} conditions[] = {
    {"running", is_running,
     "still being recorded, so the newest events are missing. If it hangs, `kernpath report "
     "inflight` shows where"},
    {"cut", is_cut,
     "ended without running exit handlers (a signal, a crash or _exit), so the last GPU work may "
     "be missing"},
    {"abandoned", is_abandoned,
     "the trace stops early: its collector was killed, or it was copied while being written. "
     "`kernpath report inflight` shows what was under way then"},
    {"damaged", is_damaged,
     "part of the trace is damaged or cut off and was skipped. If it is a copy, copy it again"},
    {"missing-segments", lacks_segments,
     "some of the trace's segment files are missing. If it is a copy, copy the whole directory"},
};

/* It leaves the trace complete. */
static const struct condition cut_worker = {
    "worker-cut", is_cut_worker,
    "a worker that ended without running exit handlers, as those of a Python pool do. All the GPU "
    "work that it issued is in the trace"};

bool process_is_complete(const struct run_process *process)
{
    for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++)
        if (conditions[i].applies(process))
            return false;
    for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        if (process->losses[cause] && makes_incomplete(cause))
            return false;
    return !process->lacks_data && !process->stop_code;
}

uint64_t process_dropped(const struct run_process *process)
{
    uint64_t dropped = 0;
    for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        if (losses[cause].is_drop)
            dropped = sum_of(dropped, process->losses[cause]);
    return dropped;
}

const char *dropped_records_text(enum loss_cause cause)
{
    return losses[cause].is_drop ? losses[cause].what : NULL;
}

bool process_measured_gpu(const struct run_process *process)
{
    const struct event_counts *all = &process->all;
    if (process->capture && !process->windows)
        return false;
    return all->work > all->untimed ||
           (!all->work && !all->launches && !all->samples && !process->lacks_data);
}

static void append_process(struct buffer *text, const struct run_process *process)
{
    const struct trace_identity *identity = &process->identity;
    if (identity->rank != NONE32)
        buffer_printf(text, "rank %" PRIu32 " (pid %" PRIu32 ")", identity->rank, identity->pid);
    else
        buffer_printf(text, "pid %" PRIu32, identity->pid);
}

/* Returns whether `applies` holds for any process. */
static bool append_those(struct buffer *who, const struct run *run,
                         bool (*applies)(const struct run_process *process))
{
    size_t count = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        if (!applies(&run->processes.items[i]) || ++count > NAMED_PROCESSES)
            continue;
        buffer_append_text(who, count > 1 ? ", " : "");
        append_process(who, &run->processes.items[i]);
    }
    if (count > NAMED_PROCESSES)
        buffer_printf(who, " and %zu more", count - NAMED_PROCESSES);
    return count > 0;
}

static void check_condition(struct run *run, const struct condition *condition, bool incomplete)
{
    AUTO_BUFFER struct buffer who = {0};
    if (append_those(&who, run, condition->applies))
        warnings_add(&run->warnings, condition->id, incomplete, "%s: %s.", buffer_text(&who),
                     condition->message);
}

static void check_conditions(struct run *run)
{
    for (size_t i = 0; i < ARRAY_LENGTH(conditions); i++)
        check_condition(run, &conditions[i], true);
    check_condition(run, &cut_worker, false);
}

static bool was_stopped(const struct run_process *process)
{
    return process->stop_code != 0;
}

/* A full disk stops every rank, so the first one's cause stands for all. */
static void check_stops(struct run *run)
{
    AUTO_BUFFER struct buffer who = {0};
    if (!append_those(&who, run, was_stopped))
        return;
    const struct run_process *first = run->processes.items;
    while (!was_stopped(first))
        first++;
    uint64_t kept = run_instant(run, first->status.time);
    AUTO_FREE char *why = stop_explanation(first->stop_code);
    warnings_add(&run->warnings, "stopped", true,
                 "%s: the recording stopped at %.3f s, and what the program did after that is "
                 "missing: %s.",
                 buffer_text(&who), (double)kept / (double)NS_PER_S, why);
}

static void check_losses(struct run *run)
{
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        uint64_t count = 0;
        for (size_t i = 0; i < run->processes.count; i++)
            count = sum_of(count, run->processes.items[i].losses[cause]);
        if (count)
            warnings_add(&run->warnings, loss_cause_name(cause), makes_incomplete(cause),
                         "%s: %" PRIu64 ". %s.", losses[cause].what, count, losses[cause].advice);
    }
}

/* A rank need not use a GPU, so the trace may be complete all the same. */
static void check_ranks(struct run *run)
{
    if (run->filter.rank != NONE32 || run->filter.tag || run->filter.share_count)
        return;
    uint32_t started = 0, found = 0, first_missing = 0, previous = NONE32;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        uint32_t rank = process->identity.rank;
        started = MAX_OF(started, process->rank_count);
        found += rank != previous && rank != NONE32;
        first_missing += rank == first_missing;
        previous = rank;
    }
    if (found < started)
        warnings_add(&run->warnings, "missing-ranks", false,
                     "the trace has %" PRIu32 " of the job's %" PRIu32 " ranks, and the first that "
                     "it lacks is %" PRIu32
                     ". If they used a GPU, copy in the other nodes' traces, "
                     "or put `kernpath record` inside the launcher, so that it runs on every node.",
                     found, started, first_missing);
}

static void explain_empty_windows(struct run *run, const struct coverage *coverage)
{
    AUTO_FREE char *cause = coverage_cause(coverage);
    const char *advice =
        strcmp(coverage->capture, "all") == 0
            ? "`kernpath ctl start` opens one; --delay and --duration count from the program's "
              "start, not from its first use of a GPU"
            : "`api` needs kernpath_start() or cudaProfilerStart() in the program, and `regions` "
              "or `region:NAME` an NVTX range or kernpath_region_push() with the exact name";
    warnings_add(
        &run->warnings, "empty", false, "nothing was recorded under %s, because %s. %s.", cause,
        coverage->windows ? "no window had a GPU call" : "no window was ever opened", advice);
}

static void explain_empty(struct run *run)
{
    struct coverage coverage = recorded_coverage(run);
    if (coverage.capture)
        explain_empty_windows(run, &coverage);
    else if (run->processes.count)
        warnings_add(&run->warnings, "empty", false,
                     "the program loaded a GPU API, but no call, GPU work or region was recorded. "
                     "`kernpath doctor` checks the driver and the tracing libraries.");
    else
        warnings_add(
            &run->warnings, "empty", false,
            "no process was recorded. The program used no GPU API, found no driver, is "
            "linked statically, left a daemon that has yet to use one, or ran where kernpath's "
            "variables did not reach (sudo, "
            "ssh, a container: see `kernpath env`). `kernpath doctor` checks this machine.");
}

static double seconds_into(const struct run *run, uint64_t time)
{
    return (double)run_instant(run, time) / NS_PER_S;
}

static void explain_trimming(struct run *run)
{
    bool is_trimmed = false;
    uint64_t kept_from = 0, gap_until = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        is_trimmed |= process->is_trimmed;
        kept_from = MAX_OF(kept_from, process->kept_from);
        gap_until = MAX_OF(gap_until, process->gap_until);
    }
    if (!is_trimmed)
        return;
    AUTO_BUFFER struct buffer what = {0};
    if (kept_from)
        buffer_printf(&what, "what came before %.1f s", seconds_into(run, kept_from));
    if (gap_until)
        buffer_printf(&what, "%spart of a time with no finished GPU work, up to %.1f s",
                      what.size ? ", and " : "", seconds_into(run, gap_until));
    warnings_add(&run->warnings, "trimmed", false,
                 "the flight recorder has deleted %s. Counts and times cover the rest; a larger "
                 "--ring-size or --ring-time keeps more.",
                 what.size ? buffer_text(&what) : "the oldest data while it was being read");
}

static void explain_estimates(struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (process->all.whole_graphs && process->is_light)
            warnings_add(&run->warnings, "light-graphs", false,
                         "--light counts a graph's replays, and not the kernels in it. Their "
                         "samples go to direct launches of the same kernel, or else to no call "
                         "path. Record without --light to tell them apart.");
        else if (process->all.whole_graphs && !process->has_counters)
            warnings_add(&run->warnings, "whole-graphs", false,
                         "kernels inside graphs were not measured: each replay is one span, gaps "
                         "included. Record with --graphs=nodes to see them.");
    }
    if (run->samples.is_scaled)
        warnings_add(&run->warnings, "scaled-samples", false,
                     "the filters keep only some launches of a sampled kernel, so its samples are "
                     "an estimate: the same share of all. --pc-mode=region measures them by "
                     "region.");
}

struct health health_check(struct run *run)
{
    struct health health = {.complete = true, .empty = true};
    bool has_match = run->samples.rows.count > 0;
    bool selects_work = filter_selects_work(&run->filter);
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        health.launches = sum_of(health.launches, process->all.launches);
        health.kernels = sum_of(health.kernels, process->all.kernels);
        health.dropped = sum_of(health.dropped, process_dropped(process));
        health.empty &= !process->all.events && !process->all.samples;
        has_match |= (selects_work ? process->selected.work : process->selected.events) > 0;
    }

    check_conditions(run);
    check_stops(run);
    stops_warn_of_unknown_completions(run);
    check_losses(run);
    for (size_t i = 0; i < run->warnings.list.count; i++)
        health.complete &= !run->warnings.list.items[i].incomplete;

    check_ranks(run);
    explain_trimming(run);
    explain_estimates(run);
    /* Another share may have what this one lacks. */
    if (run->filter.share_count)
        return health;
    /* An incomplete trace has given a better reason already. */
    if (health.empty && health.complete)
        explain_empty(run);
    else if (!health.empty && !has_match)
        warnings_add(&run->warnings, "no-match", false, "no event passes the filters.");
    return health;
}
