#include "analysis/recorded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_PERIOD = 31
};

static const char *property_of(const struct trace_process *found, const char *key)
{
    for (size_t i = found->property_count; i-- > 0;)
        if (strcmp(found->properties[i].key, key) == 0)
            return found->properties[i].value;
    return NULL;
}

const char *recorded_property(const struct open_process *process, const char *key)
{
    return property_of(trace_reader_process(process->reader), key);
}

static bool has_value(const struct trace_process *process, const char *key, const char *value)
{
    const char *found = property_of(process, key);
    return found && strcmp(found, value) == 0;
}

/*
 * A window that began with the process has only one row, at its end, which may have gone with the
 * gap. But a gap follows finished work, so a window came before it.
 */
static void restore_first_window(const struct trace_process *process, struct intervals *windows)
{
    size_t count = windows->list.count;
    if (!process->gap_from || (count && windows->list.items[0].start <= process->gap_from))
        return;
    ARRAY_PUSH(&windows->list, (struct interval){0});
    memmove(windows->list.items + 1, windows->list.items, count * sizeof(*windows->list.items));
    windows->list.items[0] = (struct interval){
        MIN_OF(process->identity.start_time, process->gap_from), process->gap_from};
}

/*
 * One that was never closed has several rows with no end, and lasts as long as the recording. One
 * whose end a flight recorder has deleted lasts as long as it is known to.
 */
struct intervals recorded_windows(const struct open_process *process)
{
    struct intervals windows = {0};
    struct trace_query query = {.kinds = 1U << TRACE_WINDOW, .to = NONE64, .with_repeats = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    uint64_t last = process->record->status.time == NONE64 ? 0 : process->record->status.time;
    uint64_t gap_from = trace_reader_process(process->reader)->gap_from;
    bool has_end = false;
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        const struct trace_span *span = &event->span;
        struct interval *latest =
            windows.list.count ? &windows.list.items[windows.list.count - 1] : NULL;
        uint64_t known = trace_scan_is_outdated(scan) ? gap_from : last;
        uint64_t end = trace_span_has_end(span) ? span->end : MAX_OF(known, span->start);
        if (latest && latest->start == span->start) {
            latest->end = has_end ? latest->end : end;
            has_end |= trace_span_has_end(span);
            continue;
        }
        if (latest)
            latest->end = MIN_OF(latest->end, span->start);
        ARRAY_PUSH(&windows.list, (struct interval){span->start, end});
        has_end = trace_span_has_end(span);
    }
    trace_scan_destroy(scan);
    restore_first_window(trace_reader_process(process->reader), &windows);
    for (size_t i = 0; i < windows.list.count; i++) {
        struct interval *window = &windows.list.items[i];
        window->start = MIN_OF(MAX_OF(window->start, process->record->kept_from), window->end);
    }
    return windows;
}

static void count_windows(const struct open_process *process, struct run_process *record)
{
    struct intervals windows = recorded_windows(process);
    record->windows = windows.list.count;
    for (size_t i = 0; i < windows.list.count; i++)
        record->recorded_ns += windows.list.items[i].end - windows.list.items[i].start;
    free(windows.list.items);
}

void recorded_read_options(struct run *run, const struct trace_process *found,
                           struct run_process *record)
{
    record->has_arguments = has_value(found, "api", "args");
    record->has_all_calls = record->has_arguments || has_value(found, "api", "all");
    record->is_idle_worker =
        has_value(found, PROPERTY_WORKER, "1") && has_value(found, PROPERTY_SETTLED, "1");
    record->is_light = has_value(found, PROPERTY_LIGHT, "1");
    record->has_counters = property_of(found, PROPERTY_COUNTERS) != NULL;
    record->has_gpu_metrics = property_of(found, PROPERTY_GPU_METRICS_HZ) != NULL;
    record->lacks_results = has_value(found, PROPERTY_NO_RESULTS, "1");
    record->has_estimated_regions = has_value(found, PROPERTY_REGIONS_ESTIMATED, "1");

    const char *period = property_of(found, PROPERTY_PC_PERIOD);
    unsigned long exponent = period ? strtoul(period, NULL, 10) : 0;
    if (exponent > 0 && exponent <= LONGEST_PERIOD)
        record->sample_period_cycles = UINT64_C(1) << exponent;

    /* The estimate knows nothing of replayed kernels, or of waits for the device. */
    bool is_serialized =
        record->has_counters ||
        (property_of(found, PROPERTY_PC_MODE) && !has_value(found, PROPERTY_PC_MODE, "continuous"));
    record->overhead_ns = is_serialized ? NONE64 : found->overhead_ns;

    const char *delay = property_of(found, PROPERTY_DELAY);
    record->work_delay = delay ? run_keep_text(run, delay) : NULL;

    const char *ranks = property_of(found, PROPERTY_RANKS);
    record->rank_count = ranks ? (uint32_t)MIN_OF(strtoull(ranks, NULL, 10), NONE32) : 0;

    const char *capture = property_of(found, PROPERTY_CAPTURE);
    if (capture) {
        const char *schedule = property_of(found, PROPERTY_SCHEDULE);
        record->capture = run_keep_text(run, capture);
        record->schedule = schedule ? run_keep_text(run, schedule) : NULL;
    }
}

void recorded_read(struct run *run, const struct open_process *process)
{
    recorded_read_options(run, trace_reader_process(process->reader), process->record);
    if (process->record->capture)
        count_windows(process, process->record);
}

struct coverage recorded_coverage(const struct run *run)
{
    struct coverage coverage = {0};
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        coverage.capture = coverage.capture ? coverage.capture : process->capture;
        coverage.schedule = coverage.schedule ? coverage.schedule : process->schedule;
        coverage.windows = MAX_OF(coverage.windows, process->windows);
        coverage.recorded_ns = MAX_OF(coverage.recorded_ns, process->recorded_ns);
    }
    return coverage;
}

char *coverage_cause(const struct coverage *coverage)
{
    const char *schedule = coverage->schedule;
    if (strcmp(coverage->capture, "all") == 0)
        return xstrdup(schedule ? schedule : "kernpath ctl");
    return xasprintf("--capture=%s%s%s", coverage->capture, schedule ? " " : "",
                     schedule ? schedule : "");
}

/* The time that the process's estimate is of, or 0 if that is unknown. */
static uint64_t estimated_span(const struct run_process *process)
{
    if (process->overhead_ns == NONE64 || !process->all.events)
        return 0;
    if (process->capture)
        return process->is_trimmed ? 0 : process->recorded_ns;
    uint64_t end = process->status.time;
    return end == NONE64 ? 0 : excess_of(end, process->identity.start_time);
}

static const char *bound_of(const struct run *run, const struct run_process *process)
{
    /* With no times of work, all that the host lost counts, even while the device was behind. */
    if (process->is_light)
        return "at most";
    /* What the other APIs' drivers take for timing the work is not known. */
    for (size_t i = 0; i < run->devices.count; i++)
        if (run->devices.items[i].source != SOURCE_CUDA)
            return "at least";
    return NULL;
}

struct run_overhead recorded_overhead(const struct run *run)
{
    const struct run_process *most = NULL;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (estimated_span(process) && (!most || process->overhead_ns > most->overhead_ns))
            most = process;
    }
    if (!most)
        return (struct run_overhead){.share = NAN};
    /* The costs of threads are summed, though they may have come at the same time. */
    uint64_t span = estimated_span(most), cost = MIN_OF(most->overhead_ns, span);
    return (struct run_overhead){(double)cost / (double)span, bound_of(run, most)};
}

uint64_t recorded_start(const struct run_process *process)
{
    return MAX_OF(process->identity.start_time, process->kept_from);
}

bool recorded_is_excerpt(const struct run_process *process)
{
    return process->is_trimmed || process->schedule ||
           (process->capture && strcmp(process->capture, "all") == 0);
}

bool recorded_begins_anywhere(const struct run_process *process)
{
    if (process->is_trimmed || !process->schedule)
        return recorded_is_excerpt(process);
    /* --duration by itself chooses only the end. */
    return strstr(process->schedule, "--delay") || strstr(process->schedule, "--paused");
}
