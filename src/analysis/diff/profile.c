#include "analysis/diff/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/bill.h"
#include "analysis/fold.h"
#include "analysis/health.h"
#include "analysis/recorded.h"
#include "analysis/select.h"
#include "base/buffer.h"

/* Of one expense. */
struct account {
    /* Each piece of work or of a gap is an observation. */
    struct slots pieces;
    /* Summed by the slot of the step. */
    double step_ns[SLOT_COUNT];
    uint64_t count, count_in_steps;
};

struct process_costs {
    struct bill bill;
    /* By the index of the expense. */
    ARRAY(struct account) accounts;
    struct slots steps;
    uint64_t step_count, work_in_steps;
};

struct merging {
    struct profile *profile;
    struct definitions *shared;
    struct folder folder;
    size_t processes_with_steps;
    /* From a device's index to true. */
    struct map devices;
};

static void observe(struct process_costs *costs, uint32_t index, uint64_t ns)
{
    if (index >= costs->accounts.count)
        ARRAY_EXTEND(&costs->accounts, index + 1);
    slots_append(&costs->accounts.items[index].pieces, (double)ns);
    costs->accounts.items[index].count++;
}

static void take_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                      const struct host_call *call)
{
    (void)call;
    struct process_costs *costs = state;
    bill_add_work(&costs->bill, sweep, work);
    if (select_time(sweep->process->run, work->span.start) && select_work(sweep->process, work))
        observe(costs, bill_find_work(&costs->bill, work), work->span.end - work->span.start);
}

/* Idle time is compared by cause alone. */
static void take_gap(const struct sweep *sweep, void *state, const struct gap *gap)
{
    struct process_costs *costs = state;
    struct gap plain = {.start = gap->start,
                        .end = gap->end,
                        .cause = gap->is_start_up ? GAP_START_UP : gap->cause};
    bill_add_gap(&costs->bill, sweep, &plain);
    observe(costs, bill_find_gap(&costs->bill, &plain), gap->end - gap->start);
}

static void take_step(const struct sweep *sweep, void *state, const struct step *step)
{
    struct process_costs *costs = state;
    const struct step_plan *plan = &sweep->plan;
    if (!bill_counts(&costs->bill, sweep, step) || step->index >= plan->count)
        return;
    size_t slot = (step->index - plan->warm_up) * SLOT_COUNT / (plan->count - plan->warm_up);
    costs->steps.sums[slot] += (double)step_duration(step);
    costs->steps.counts[slot]++;
    costs->step_count++;
    costs->work_in_steps += step->work_count;
    ARRAY_EXTEND(&costs->accounts, costs->bill.expenses.count);
    for (size_t i = 0; i < costs->bill.touched.count; i++) {
        uint32_t index = costs->bill.touched.items[i];
        costs->accounts.items[index].step_ns[slot] += (double)costs->bill.expenses.items[index].ns;
        costs->accounts.items[index].count_in_steps += costs->bill.expenses.items[index].count;
    }
}

static struct cost *cost_of(struct merging *merging, struct translator *translator,
                            const struct expense *expense)
{
    struct cost_key key = {.kind = COST_IDLE};
    if (expense->cause == GAP_CAUSE_COUNT) {
        struct totals_key work = translate_key(translator, &expense->key);
        bool is_copy = work.work_kind == WORK_COPY || work.work_kind == WORK_FILL;
        key = (struct cost_key){is_copy ? COST_COPY : COST_KERNEL, work.name,
                                fold_line_path(&merging->folder, merging->shared, work.path)};
    } else {
        key.name = definitions_add_string(merging->shared, gap_cause_name(expense->cause));
    }
    struct profile *profile = merging->profile;
    uint32_t id = intern_add(&profile->keys, &key, sizeof(key), NULL);
    ARRAY_EXTEND(&profile->costs, id);
    profile->costs.items[id - 1].key = key;
    return &profile->costs.items[id - 1];
}

static void merge_accounts(struct merging *merging, const struct sweep *sweep,
                           const struct process_costs *costs)
{
    CLEANUP(translator_deinit)
    struct translator translator = {.from = sweep->process->definitions, .to = merging->shared};
    for (size_t i = 0; i < costs->accounts.count; i++) {
        const struct account *account = &costs->accounts.items[i];
        struct cost *cost = cost_of(merging, &translator, &costs->bill.expenses.items[i]);
        struct series piece = series_of(&account->pieces);
        series_add(&cost->ns[PER_RUN], &piece, (double)account->count);
        cost->count[PER_RUN] += (double)account->count;
        if (cost->key.kind != COST_IDLE)
            series_add(&merging->profile->gpu, &piece, (double)account->count);
        if (!account->count_in_steps)
            continue;
        struct slots steps = costs->steps;
        memcpy(steps.sums, account->step_ns, sizeof(steps.sums));
        struct series step = series_of(&steps);
        series_add(&cost->ns[PER_STEP], &step, 1);
        cost->count[PER_STEP] += (double)account->count_in_steps / (double)costs->step_count;
    }
}

static char *describe_mode(const struct open_process *process)
{
    static const struct {
        const char *property, *option, *usual;
    } settings[] = {
        {"api", "api", "work"},
        {"stacks", "stacks", "auto"},
        {"torch", "torch", "0"},
        {PROPERTY_CAPTURE, "capture", "all"},
        {PROPERTY_PC_PERIOD, "pc-sampling", ""},
        {PROPERTY_PC_MODE, "pc-mode", "continuous"},
        {PROPERTY_LIGHT, "light", "0"},
        {PROPERTY_COUNTERS, "counters", ""},
        {PROPERTY_GPU_METRICS_HZ, "gpu-metrics", ""},
    };
    if (process->record->lacks_results)
        return xstrdup("torch.profiler");
    struct buffer mode = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
        const char *value = recorded_property(process, settings[i].property);
        if (value && strcmp(value, settings[i].usual) != 0)
            buffer_printf(&mode, "%s--%s=%s", mode.size ? " " : "", settings[i].option, value);
    }
    if (process->record->all.whole_graphs && !process->record->is_light)
        buffer_printf(&mode, "%s--graphs=whole", mode.size ? " " : "");
    buffer_append_text(&mode, mode.size ? "" : "the default options");
    return buffer_release(&mode);
}

static void describe_process(struct profile *profile, const struct open_process *process)
{
    const char *driver = recorded_property(process, PROPERTY_DRIVER);
    if (!profile->mode)
        profile->mode = describe_mode(process);
    if (!profile->driver && driver)
        profile->driver = xstrdup(driver);
    profile->is_excerpt |= recorded_is_excerpt(process->record);
}

static void merge(const struct sweep *sweep, void *state, void *context)
{
    struct process_costs *costs = state;
    struct merging *merging = context;
    struct profile *profile = merging->profile;
    merge_accounts(merging, sweep, costs);
    if (sweep->process->record->all.work)
        describe_process(profile, sweep->process);
    profile->processes += sweep->devices.count > 0;
    for (size_t i = 0; i < sweep->devices.count; i++) {
        double wall = MAX_OF(profile->wall.value, (double)sweep->devices.items[i].wall_ns);
        profile->wall = (struct series){.value = wall, .blind = wall};
        map_put(&merging->devices, sweep->devices.items[i].device, true);
    }
    if (costs->step_count) {
        struct series step = series_of(&costs->steps);
        series_add(&profile->step, &step, 1);
        profile->steps += (double)costs->step_count;
        profile->work_per_step += (double)costs->work_in_steps / (double)costs->step_count;
        profile->has_main_loop =
            sweep->plan.is_main_loop && (profile->has_main_loop || !merging->processes_with_steps);
        merging->processes_with_steps++;
    }
    bill_deinit(&costs->bill);
    free(costs->accounts.items);
}

static void divide(struct series *series, double count)
{
    struct series whole = *series;
    *series = (struct series){0};
    series_add(series, &whole, 1 / count);
}

static void average_steps(struct profile *profile, double processes)
{
    divide(&profile->step, processes);
    profile->steps /= processes;
    profile->work_per_step /= processes;
    for (size_t i = 0; i < profile->costs.count; i++) {
        divide(&profile->costs.items[i].ns[PER_STEP], processes);
        profile->costs.items[i].count[PER_STEP] /= processes;
    }
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static char *name_of(const struct run_device *device)
{
    return xstrdup(device && device->name ? device->name : "an unknown device");
}

static char *rating_text(uint64_t value, uint64_t unit, const char *name)
{
    return value == NONE64 ? NULL : xasprintf("%" PRIu64 " %s", value / unit, name);
}

static char *units_of(const struct run_device *device)
{
    return device ? rating_text(device->limits.units, 1, "units") : NULL;
}

static char *clock_of(const struct run_device *device)
{
    return device ? rating_text(device->limits.clock_hz, 1000000, "MHz") : NULL;
}

static char *bandwidth_of(const struct run_device *device)
{
    return device ? rating_text(device->limits.memory_bytes_per_second, 1000000000, "GB/s") : NULL;
}

/* As "2 x NVIDIA H200". It leaves out the devices for which `describe` gives NULL. */
static char *describe_devices(const struct run *run, const struct map *used,
                              char *(*describe)(const struct run_device *device))
{
    ARRAY(char *) names = {0};
    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(used, &position));) {
        char *name = describe(entry->key == NONE32 ? NULL : &run->devices.items[entry->key]);
        if (name)
            ARRAY_PUSH(&names, name);
    }
    if (names.count)
        qsort(names.items, names.count, sizeof(*names.items), compare_texts);
    struct buffer text = {0};
    for (size_t first = 0, end = 1; first < names.count; end++) {
        if (end < names.count && strcmp(names.items[first], names.items[end]) == 0)
            continue;
        buffer_append_text(&text, first ? " and " : "");
        if (end - first > 1)
            buffer_printf(&text, "%zu x ", end - first);
        buffer_append_text(&text, names.items[first]);
        first = end;
    }
    for (size_t i = 0; i < names.count; i++)
        free(names.items[i]);
    free(names.items);
    return buffer_release(&text);
}

static char *describe_flaws(struct run *run)
{
    if (health_check(run).complete)
        return NULL;
    struct buffer ids = {0};
    CLEANUP(intern_deinit) struct intern seen = {0};
    for (size_t i = 0; i < run->warnings.list.count; i++) {
        const struct warning *warning = &run->warnings.list.items[i];
        bool is_new = false;
        if (warning->incomplete)
            intern_add(&seen, warning->id, strlen(warning->id), &is_new);
        if (is_new)
            buffer_printf(&ids, "%s%s", ids.size ? ", " : "", warning->id);
    }
    return buffer_release(&ids);
}

void profile_init(struct profile *profile, struct run *run, const char *step_region,
                  struct definitions *shared)
{
    static const struct rider rider = {.state_size = sizeof(struct process_costs),
                                       .work = take_work,
                                       .gap = take_gap,
                                       .step = take_step,
                                       .merge = merge};
    *profile = (struct profile){0};
    struct merging merging = {.profile = profile, .shared = shared};
    sweep_run(run, step_region, &(struct ride){&rider, &merging}, 1);
    if (merging.processes_with_steps)
        average_steps(profile, (double)merging.processes_with_steps);
    profile->devices = describe_devices(run, &merging.devices, name_of);
    profile->ratings[RATING_UNITS] = describe_devices(run, &merging.devices, units_of);
    profile->ratings[RATING_CLOCK] = describe_devices(run, &merging.devices, clock_of);
    profile->ratings[RATING_BANDWIDTH] = describe_devices(run, &merging.devices, bandwidth_of);
    profile->flaws = describe_flaws(run);
    folder_deinit(&merging.folder);
    map_deinit(&merging.devices);
}

void profile_deinit(struct profile *profile)
{
    free(profile->costs.items);
    intern_deinit(&profile->keys);
    free(profile->devices);
    for (size_t i = 0; i < RATING_COUNT; i++)
        free(profile->ratings[i]);
    free(profile->driver);
    free(profile->mode);
    free(profile->flaws);
}
