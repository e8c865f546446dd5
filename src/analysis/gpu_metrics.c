/* Samples and work are walked together by time, holding only the work that a sample can overlap. */
#include "analysis/gpu_metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/recorded.h"
#include "analysis/select.h"
#include "analysis/stack.h"
#include "base/clock.h"

static const struct {
    const char *name;
    enum gpu_metric metric;
} known_metrics[] = {
    {GPU_METRIC_SM, GPU_SM_ACTIVE},       {GPU_METRIC_TENSOR, GPU_TENSOR_ACTIVE},
    {GPU_METRIC_WARPS, GPU_WARPS_ACTIVE}, {GPU_METRIC_ISSUE, GPU_ISSUE_ACTIVE},
    {GPU_METRIC_READ, GPU_READ_RATE},     {GPU_METRIC_OP_READ, GPU_READ_RATE},
    {GPU_METRIC_WRITE, GPU_WRITE_RATE},   {GPU_METRIC_OP_WRITE, GPU_WRITE_RATE},
};

struct sample {
    uint64_t start, end;
    /* An index of the run's devices. */
    uint32_t device;
    double values[GPU_METRIC_COUNT];
};

struct running {
    uint64_t start, end;
    uint32_t device;
    /* Its ids as a subject, both 0 unless it passes the filter. */
    uint32_t name, region;
};

/* One process's walk. There a GPU_OF_WORK's id is that of its struct totals_key in `keys`. */
struct walk {
    struct open_process *process;
    struct gpu_metrics metrics;
    struct intern keys;
    struct trace_scan *work;
    /* The first work that has not been taken, or NULL. */
    const struct trace_event *next;
    ARRAY(struct running) running;
    /* From the key of a subject to its overlap with the sample in hand. */
    struct map overlaps;
};

static uint64_t key_of(enum gpu_subject subject, uint32_t id)
{
    return (uint64_t)subject << 32 | id;
}

static struct gpu_sums *sums_of(struct gpu_metrics *metrics, uint64_t key)
{
    uint64_t place = map_get(&metrics->places, key);
    if (!place) {
        ARRAY_PUSH(&metrics->sums, (struct gpu_sums){.subject = key >> 32, .id = (uint32_t)key});
        place = metrics->sums.count;
        map_put(&metrics->places, key, place);
    }
    return &metrics->sums.items[place - 1];
}

typedef void subject_visitor(struct walk *walk, uint64_t key, uint64_t ns);

/* Work counts once in each region that was open at its launch. */
static void visit_subjects(struct walk *walk, const struct running *work, subject_visitor *visit,
                           uint64_t ns)
{
    if (work->name)
        visit(walk, key_of(GPU_OF_WORK, work->name), ns);
    for (uint32_t region = work->region; region;
         region = path_parent(walk->process->definitions, region))
        visit(walk, key_of(GPU_OF_REGION, region), ns);
}

static void count_work(struct walk *walk, uint64_t key, uint64_t ns)
{
    struct gpu_sums *sums = sums_of(&walk->metrics, key);
    sums->count++;
    sums->total_ns = sum_of(sums->total_ns, ns);
}

static void note_overlap(struct walk *walk, uint64_t key, uint64_t ns)
{
    map_put(&walk->overlaps, key, sum_of(map_get(&walk->overlaps, key), ns));
}

static struct running take(struct walk *walk, const struct trace_work *work)
{
    struct open_process *process = walk->process;
    struct running taken = {work->span.start, work->span.end,
                            .device = process_queue_device(process, work->queue)};
    if (!select_time(process->run, work->span.start) || !select_work(process, work))
        return taken;
    struct totals_key key = {.event_kind = TRACE_WORK,
                             .work_kind = work->kind,
                             .name = work->name,
                             .graph = work->kind == WORK_GRAPH ? work->graph : 0,
                             .direction = work->direction};
    taken.name = intern_add(&walk->keys, &key, sizeof(key), NULL);
    taken.region = work->span.region;
    visit_subjects(walk, &taken, count_work, taken.end - taken.start);
    return taken;
}

/* Leaves in `running` the work that began before `to` and had not ended at `from`. */
static void advance(struct walk *walk, uint64_t from, uint64_t to)
{
    size_t kept = 0;
    for (size_t i = 0; i < walk->running.count; i++) {
        if (walk->running.items[i].end > from)
            walk->running.items[kept++] = walk->running.items[i];
    }
    walk->running.count = kept;
    for (; walk->next && walk->next->span.start < to; walk->next = trace_scan_next(walk->work)) {
        if (walk->next->span.state != EVENT_DONE)
            continue;
        struct running taken = take(walk, &walk->next->work);
        if (taken.end > from)
            ARRAY_PUSH(&walk->running, taken);
    }
}

static void charge(struct gpu_sums *sums, const struct sample *sample, uint64_t ns, double own)
{
    sums->sampled_ns = sum_of(sums->sampled_ns, ns);
    sums->weighted_own += own * (double)ns;
    for (size_t i = 0; i < GPU_METRIC_COUNT; i++) {
        if (isfinite(sample->values[i])) {
            sums->weighted[i] += sample->values[i] * (double)ns;
            sums->weights[i] += (double)ns;
        }
    }
}

static void add_sample(struct walk *walk, const struct sample *sample)
{
    const struct run *run = walk->process->run;
    if (sample->end <= sample->start || sample->device == NONE32 ||
        (run->filter.device != NONE32 && run->filter.device != sample->device))
        return;
    uint64_t length = sample->end - sample->start, busy = 0;
    if (select_time(run, sample->start))
        charge(sums_of(&walk->metrics, key_of(GPU_OF_DEVICE, sample->device)), sample, length, 1);

    advance(walk, sample->start, sample->end);
    for (size_t i = 0; i < walk->running.count; i++) {
        const struct running *work = &walk->running.items[i];
        uint64_t from = MAX_OF(work->start, sample->start), to = MIN_OF(work->end, sample->end);
        if (work->device == sample->device && to > from) {
            busy = sum_of(busy, to - from);
            visit_subjects(walk, work, note_overlap, to - from);
        }
    }
    size_t position = 0;
    for (const struct map_entry *overlap; (overlap = map_next(&walk->overlaps, &position));)
        charge(sums_of(&walk->metrics, overlap->key), sample, overlap->value,
               (double)overlap->value / (double)MAX_OF(length, busy));
    map_deinit(&walk->overlaps);
}

enum gpu_metric gpu_metric_read(const struct definitions *definitions,
                                const struct trace_counter *row, double *value)
{
    const struct trace_metric *metric = definitions_get(definitions, TRACE_METRIC, row->metric);
    const char *name = metric ? definitions_string(definitions, metric->name) : NULL;
    double seconds = (double)(row->span.end - row->span.start) / (double)NS_PER_S;
    for (size_t i = 0; name && i < ARRAY_LENGTH(known_metrics); i++) {
        enum gpu_metric known = known_metrics[i].metric;
        if (strcmp(name, known_metrics[i].name) == 0) {
            *value = trace_counter_value(row) / (known >= GPU_READ_RATE ? seconds : 100);
            return known;
        }
    }
    return GPU_METRIC_COUNT;
}

/* A sample's rows share a start and were added together, so a scan yields them in a row. */
static void add_samples(struct walk *walk)
{
    struct open_process *process = walk->process;
    struct trace_query query = {
        .kinds = 1U << TRACE_GPU_METRIC, .from = process->run->from, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    struct sample sample = {0};
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        uint32_t device = process_device(process, event->counter.device);
        if (event->span.state != EVENT_DONE)
            continue;
        if (event->span.start != sample.start || device != sample.device) {
            add_sample(walk, &sample);
            sample = (struct sample){event->span.start, event->span.end, .device = device};
            for (size_t i = 0; i < GPU_METRIC_COUNT; i++)
                sample.values[i] = NAN;
        }
        double value;
        enum gpu_metric metric = gpu_metric_read(process->definitions, &event->counter, &value);
        if (metric != GPU_METRIC_COUNT)
            sample.values[metric] = value;
    }
    add_sample(walk, &sample);
    trace_scan_destroy(scan);
}

static void measure(struct open_process *process, void *result)
{
    if (!recorded_property(process, PROPERTY_GPU_METRICS_HZ))
        return;
    struct walk *walk = result;
    struct trace_query query = {
        .kinds = 1U << TRACE_WORK, .from = process->run->from, .to = NONE64};
    walk->process = process;
    walk->work = trace_scan_create(process->reader, &query);
    walk->next = trace_scan_next(walk->work);
    add_samples(walk);
    advance(walk, NONE64, process->run->to);
    trace_scan_destroy(walk->work);
    free(walk->running.items);
}

static uint32_t id_in_run(struct open_process *process, const struct walk *walk,
                          const struct gpu_sums *sums)
{
    if (sums->subject == GPU_OF_WORK)
        return translate_key(&process->translator, intern_get(&walk->keys, sums->id, NULL)).name;
    return sums->subject == GPU_OF_REGION ? translate_path(&process->translator, sums->id)
                                          : sums->id;
}

static void merge(struct open_process *process, void *result, void *context)
{
    struct walk *walk = result;
    for (size_t i = 0; i < walk->metrics.sums.count; i++) {
        const struct gpu_sums *own = &walk->metrics.sums.items[i];
        struct gpu_sums *sums =
            sums_of(context, key_of(own->subject, id_in_run(process, walk, own)));
        sums->count = sum_of(sums->count, own->count);
        sums->total_ns = sum_of(sums->total_ns, own->total_ns);
        sums->sampled_ns = sum_of(sums->sampled_ns, own->sampled_ns);
        sums->weighted_own += own->weighted_own;
        for (size_t j = 0; j < GPU_METRIC_COUNT; j++) {
            sums->weighted[j] += own->weighted[j];
            sums->weights[j] += own->weights[j];
        }
    }
    gpu_metrics_deinit(&walk->metrics);
    intern_deinit(&walk->keys);
}

void gpu_metrics_gather(struct run *run, struct gpu_metrics *metrics)
{
    static const struct pass pass = {sizeof(struct walk), measure, merge};
    pass_run(run, &pass, metrics);
}

void gpu_metrics_deinit(struct gpu_metrics *metrics)
{
    free(metrics->sums.items);
    map_deinit(&metrics->places);
}

double gpu_sums_mean(const struct gpu_sums *sums, enum gpu_metric metric)
{
    return sums->weights[metric] > 0 ? sums->weighted[metric] / sums->weights[metric] : NAN;
}
