#include "analysis/guests.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/recorded.h"

struct visit {
    struct run *run;
    const struct launch_sites *sites;
};

static void verify(struct open_process *guest, void *result)
{
    (void)result;
    trace_reader_verify(guest->reader);
}

static bool has_notice_of_loss(const struct trace_process *found, const char *id_prefix)
{
    for (size_t i = 0; i < found->notice_count; i++)
        if (found->notices[i].severity != SEVERITY_WARNING &&
            strncmp(found->notices[i].id, id_prefix, strlen(id_prefix)) == 0)
            return true;
    return false;
}

static bool may_have_lost_values(const struct trace_process *found)
{
    static const enum loss_cause causes[] = {LOSS_RING_FULL,       LOSS_NO_RING,
                                             LOSS_OUT_OF_MEMORY,   LOSS_UNREADABLE_RECORD,
                                             LOSS_SAMPLES_DROPPED, LOSS_SAMPLE_BUFFER_FULL,
                                             LOSS_COUNTERS_MISSING};
    for (size_t i = 0; i < ARRAY_LENGTH(causes); i++)
        if (found->losses[causes[i]])
            return true;
    return found->damaged_bytes || found->missing_segments || found->status.state != PROCESS_ENDED;
}

/* Only what bears on its samples or counters: its times are not used. */
static void pass_on_faults(struct run *run, const struct open_process *guest)
{
    const struct trace_process *found = trace_reader_process(guest->reader);
    bool has_counters = guest->record->has_counters;
    bool has_values = has_counters || guest->record->all.samples;
    if (has_notice_of_loss(found, has_counters ? "" : "sampling-") ||
        (has_values && may_have_lost_values(found)))
        warnings_add(&run->warnings, "joined-incomplete", true,
                     "%s may lack %s. `kernpath report` on it alone says why.",
                     guest->record->trace, has_counters ? "counters" : "samples");
}

static void merge(struct open_process *guest, void *result, void *context)
{
    (void)result;
    struct visit *visit = context;
    recorded_read(visit->run, guest);
    struct sample_counts counts = samples_add_guest(&visit->run->samples, guest, visit->sites);
    guest->record->all.samples = counts.all;
    guest->record->selected.samples = counts.selected;
    guest->record->unmatched_samples = counts.unmatched;
    pass_on_faults(visit->run, guest);
}

static void judge_trace(struct run *run, const char *trace)
{
    uint64_t all = 0, unmatched = 0;
    bool has_counters = false;
    for (size_t i = 0; i < run->guests.count; i++) {
        const struct run_process *guest = &run->guests.items[i];
        if (guest->trace == trace) {
            has_counters |= guest->has_counters;
            all = sum_of(all, guest->all.samples);
            unmatched = sum_of(unmatched, guest->unmatched_samples);
        }
    }
    if (!all && !has_counters)
        warnings_add(&run->warnings, "other-run", false,
                     "%s holds another run, whose times are left out, and it has no samples or "
                     "counters to add. Report on it by itself.",
                     trace);
    if (unmatched)
        warnings_add(&run->warnings, "unmatched-samples", false,
                     "%" PRIu64 " of the %" PRIu64 " samples in %s are of kernels that the first "
                     "trace does not have. Check that both are of the same program.",
                     unmatched, all, trace);
}

/* `period` is that of the samples so far, or 0 before the first. */
static void check_periods(struct run *run, const struct run_process *processes, size_t count,
                          uint64_t *period)
{
    for (const struct run_process *process = processes; count--; process++) {
        uint64_t own = process->all.samples ? process->sample_period_cycles : 0;
        if (own && *period && own != *period)
            warnings_add(&run->warnings, "mixed-periods", false,
                         "samples that were taken every %" PRIu64 " and every %" PRIu64 " cycles "
                         "are added up, so shares lean to the run with the shorter period. Record "
                         "all with one --pc-sampling=PERIOD.",
                         *period, own);
        *period = *period ? *period : own;
    }
}

void guests_join(struct run *run, const struct launch_sites *sites)
{
    static const struct pass pass = {.result_size = 1, .measure = verify, .merge = merge};
    pass_run_guests(run, &pass, &(struct visit){run, sites});
    for (size_t i = 0; i < run->guests.count; i++)
        if (i == 0 || run->guests.items[i].trace != run->guests.items[i - 1].trace)
            judge_trace(run, run->guests.items[i].trace);
    uint64_t period = 0;
    check_periods(run, run->processes.items, run->processes.count, &period);
    check_periods(run, run->guests.items, run->guests.count, &period);
}
