#include "analysis/counters.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/measured.h"

static bool any_has_counters(const struct run_process *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (processes[i].has_counters)
            return true;
    return false;
}

bool counters_were_recorded(const struct run *run)
{
    return any_has_counters(run->processes.items, run->processes.count) ||
           any_has_counters(run->guests.items, run->guests.count);
}

static void charge(struct run *run, struct ledger *ledger, const struct totals_key *key,
                   const struct counter_sums *more)
{
    struct counter_sums **sums = ledger_counters(ledger, key);
    if (!*sums) {
        *sums = xcalloc(1, sizeof(**sums));
        ARRAY_PUSH(&run->kept_counters, *sums);
    }
    counter_sums_merge(*sums, more);
}

/* One process's sums, with its own ids and texts. */
struct gathered {
    const struct open_process *process;
    struct intern keys;
    /* One for each key. */
    ARRAY(struct counter_sums) sums;
    /* By metric id: all but the values. */
    ARRAY(struct counter_sum) metrics;
    struct counter_sums launch;
};

/* NULL for a metric that is not defined. */
static const struct counter_sum *metric_of(struct gathered *gathered, uint32_t id)
{
    const struct definitions *definitions = gathered->process->definitions;
    const struct trace_metric *metric = definitions_get(definitions, TRACE_METRIC, id);
    if (!metric || !definitions_string(definitions, metric->name))
        return NULL;
    ARRAY_EXTEND(&gathered->metrics, (size_t)id + 1);
    struct counter_sum *known = &gathered->metrics.items[id];
    if (!known->name) {
        known->name = definitions_string(definitions, metric->name);
        known->unit = definitions_string(definitions, metric->unit);
        known->adds_up = counter_adds_up(known->name);
    }
    return known;
}

static void gather_launch(const struct measured_launch *launch, void *context)
{
    struct gathered *gathered = context;
    gathered->launch.list.count = 0;
    for (size_t i = 0; i < launch->value_count; i++) {
        const struct counter_sum *metric = metric_of(gathered, launch->values[i].metric);
        if (metric)
            ARRAY_PUSH(&gathered->launch.list,
                       counter_sum_of(metric->name, metric->unit, metric->adds_up,
                                      launch->values[i].value,
                                      launch->span.end - launch->span.start));
    }
    enum detail detail = gathered->process->run->filter.detail;
    bool keeps_region = detail == DETAIL_ALL || detail == DETAIL_REGIONS || !launch->span.path;
    struct totals_key key = {
        .event_kind = TRACE_WORK,
        .work_kind = WORK_KERNEL,
        .name = launch->name,
        .path = launch->span.path,
        .region = keeps_region ? launch->span.region : 0,
    };
    uint32_t number = intern_add(&gathered->keys, &key, sizeof(key), NULL);
    ARRAY_EXTEND(&gathered->sums, number);
    counter_sums_merge(&gathered->sums.items[number - 1], &gathered->launch);
}

static void gather(struct open_process *process, void *result)
{
    struct gathered *gathered = result;
    gathered->process = process;
    if (process->record->has_counters)
        measured_visit(process, gather_launch, gathered);
}

struct joining {
    struct run *run;
    bool is_at_guests;
    /* The kernels that the run itself has. */
    struct map kernels;
    /* From a kernel's and a counter's name to the id of the run that has given it. */
    struct map givers;
    uint64_t unmatched_launches;
};

/* Keeps the counters that no other run has given, and gives them the run's texts. */
static void claim(struct joining *joining, const struct open_process *process, uint32_t kernel,
                  struct counter_sums *sums)
{
    struct run *run = joining->run;
    const void *giver = joining->is_at_guests ? process->record->identity.run_id : (void *)run;
    size_t kept = 0;
    for (size_t i = 0; i < sums->list.count; i++) {
        struct counter_sum sum = sums->list.items[i];
        uint32_t name = definitions_add_string(run->definitions, sum.name);
        uint64_t key = (uint64_t)kernel << 32 | name;
        if (!map_get(&joining->givers, key))
            map_put(&joining->givers, key, map_value_of(giver));
        sum.name = run_keep_text(run, sum.name);
        sum.unit = sum.unit ? run_keep_text(run, sum.unit) : NULL;
        if (map_get(&joining->givers, key) == map_value_of(giver))
            sums->list.items[kept++] = sum;
    }
    sums->list.count = kept;
}

static void join(struct open_process *process, void *result, void *context)
{
    struct gathered *gathered = result;
    struct joining *joining = context;
    for (uint32_t i = 0; i < gathered->keys.count; i++) {
        struct counter_sums *sums = &gathered->sums.items[i];
        struct totals_key key =
            translate_key(&process->translator, intern_get(&gathered->keys, i + 1, NULL));
        if (!map_get(&joining->kernels, key.name))
            joining->unmatched_launches += counter_sums_launches(sums);
        claim(joining, process, key.name, sums);
        if (sums->list.count)
            charge(joining->run, &joining->run->counters, &key, sums);
        counter_sums_deinit(sums);
    }
    intern_deinit(&gathered->keys);
    free(gathered->sums.items);
    free(gathered->metrics.items);
    counter_sums_deinit(&gathered->launch);
}

static void join_guests(struct joining *joining, const struct pass *pass)
{
    struct run *run = joining->run;
    const struct filter *filter = &run->filter;
    if (filter->from || filter->to != NONE64 || filter->device != NONE32) {
        warnings_add(&run->warnings, "counters-not-joined", false,
                     "The counters of other runs are left out, because --from, --to and --device "
                     "mean nothing there. Use --region or --kernel.");
        return;
    }
    joining->is_at_guests = true;
    joining->unmatched_launches = 0;
    pass_run_guests(run, pass, joining);
    if (joining->unmatched_launches)
        warnings_add(&run->warnings, "unmatched-counters", false,
                     "%" PRIu64 " measured launches are of kernels that the first trace does not "
                     "have. Check that all traces are of the same program.",
                     joining->unmatched_launches);
}

static void load(struct run *run)
{
    static const struct pass pass = {sizeof(struct gathered), gather, join};
    struct joining joining = {.run = run};
    for (size_t i = 0; i < run->totals.rows.count; i++)
        if (run->totals.rows.items[i].key.event_kind == TRACE_WORK)
            map_put(&joining.kernels, run->totals.rows.items[i].key.name, true);
    if (any_has_counters(run->processes.items, run->processes.count))
        pass_run(run, &pass, &joining);
    if (any_has_counters(run->guests.items, run->guests.count))
        join_guests(&joining, &pass);
    map_deinit(&joining.kernels);
    map_deinit(&joining.givers);
}

void counters_group(struct run *run, work_grouping *group, void *context, struct ledger *ledger)
{
    if (!run->has_read_counters)
        load(run);
    run->has_read_counters = true;
    for (size_t i = 0; i < run->counters.samples.count; i++) {
        struct ledger_line line = ledger_line(&run->counters, i);
        struct totals_key key = line.totals->key;
        if (group(run, &key, context))
            charge(run, ledger, &key, line.counters);
    }
}
