/*
 * Samples have no times, and most name no launch. They come in batches that share all that is known
 * of them: the kernel, the device, and perhaps the region or the call path too. A batch can be of
 * any launch site that agrees with it, and it is split over those by GPU time, or by launches where
 * there are no times. A filter keeps the share of a batch that it keeps of those sites.
 */
#include "analysis/samples.h"

#include <stdlib.h>

#include "analysis/apportion.h"
#include "analysis/sample_time.h"
#include "analysis/select.h"

struct batch_key {
    struct launch_site_key place;
    uint32_t attribution;
};

struct batch {
    struct batch_key key;
    /* Their keys have the run's ids. */
    ARRAY(struct trace_samples) rows;
};

struct batches {
    struct intern keys;
    ARRAY(struct batch) list;
};

/* The sites that a batch can be of. */
struct candidates {
    ARRAY(const struct launch_site *) sites;
    /* Of what passes the filter, for each site and together; and of everything. */
    ARRAY(uint64_t) weights;
    uint64_t selected, all;
};

struct splitter {
    struct samples *samples;
    const struct run *run;
    const struct launch_sites *sites;
    struct sample_time time;
    struct sample_counts counts;
    /* Bits of enum guess that hold for all of the process's samples. */
    uint32_t guesses;
};

void samples_deinit(struct samples *samples)
{
    free(samples->rows.items);
    intern_deinit(&samples->keys);
    ledger_deinit(&samples->charges);
}

static void add_to_batch(struct batches *batches, struct open_process *process,
                         const struct trace_samples *row)
{
    struct translator *translator = &process->translator;
    const struct trace_instruction *instruction =
        definitions_get(process->definitions, TRACE_INSTRUCTION, row->key.instruction);
    uint32_t symbol = instruction ? instruction->function : 0;
    if (!select_kernel(process, WORK_KERNEL, symbol))
        return;

    struct trace_samples copy = *row;
    struct trace_samples_key *key = &copy.key;
    key->instruction = translate_instruction(translator, key->instruction);
    key->stall = translate_stall(translator, key->stall);
    key->device = process_device(process, key->device);
    key->attribution = key->attribution <= SAMPLES_OF_LAUNCH ? key->attribution : 0;
    key->path = key->attribution == SAMPLES_OF_LAUNCH ? translate_path(translator, key->path) : 0;
    key->region = key->attribution ? translate_path(translator, key->region) : 0;

    struct batch_key batch = {
        {translate_kernel_name(translator, symbol), key->device, key->path, key->region},
        key->attribution,
    };
    bool added;
    uint32_t number = intern_add(&batches->keys, &batch, sizeof(batch), &added);
    if (added)
        ARRAY_PUSH(&batches->list, (struct batch){.key = batch});
    ARRAY_PUSH(&batches->list.items[number - 1].rows, copy);
}

static bool agrees(const struct launch_site *site, const struct launch_site_key *place,
                   uint32_t attribution)
{
    return (place->device == NONE32 || site->key.device == NONE32 ||
            site->key.device == place->device) &&
           (attribution < SAMPLES_OF_REGION || site->key.region == place->region) &&
           (attribution < SAMPLES_OF_LAUNCH || site->key.path == place->path);
}

/* Compares only as much as `attribution` knows. */
static void find_candidates(const struct launch_sites *sites, const struct launch_site_key *place,
                            uint32_t attribution, struct candidates *found)
{
    bool has_times = false;
    for (const struct launch_site *site = NULL;
         (site = launch_sites_next(sites, place->name, site));) {
        if (agrees(site, place, attribution)) {
            ARRAY_PUSH(&found->sites, site);
            has_times |= site->all.total_ns > 0;
        }
    }
    for (size_t i = 0; i < found->sites.count; i++) {
        const struct launch_site *site = found->sites.items[i];
        uint64_t all = has_times ? site->all.total_ns : site->all.count;
        uint64_t selected = MIN_OF(has_times ? site->selected.total_ns : site->selected.count, all);
        ARRAY_PUSH(&found->weights, selected);
        found->selected = sum_of(found->selected, selected);
        found->all = sum_of(found->all, all);
    }
}

/*
 * Another run may lack call paths, or name its regions differently. Then its samples still belong
 * to the kernel. Returns how much of what the batch knows was used.
 */
static uint32_t match(const struct splitter *splitter, const struct batch_key *batch,
                      struct candidates *found)
{
    uint32_t attribution = batch->attribution;
    uint32_t least = splitter->run->filter.region ? SAMPLES_OF_REGION : SAMPLES_OF_PROCESS;
    find_candidates(splitter->sites, &batch->place, attribution, found);
    while (!found->sites.count && attribution > least)
        find_candidates(splitter->sites, &batch->place, --attribution, found);
    return found->sites.count ? attribution : batch->attribution;
}

/* For samples that meet no launch, which have only their own place to go by. */
static bool passes_filter(const struct run *run, const struct launch_site_key *place)
{
    const struct filter *filter = &run->filter;
    return filter->from == 0 && filter->to == NONE64 &&
           (filter->device == NONE32 || filter->device == place->device) &&
           (!filter->region || select_has_region(run->definitions, place->region, filter->region));
}

static void keep_row(struct samples *samples, const struct trace_samples *row)
{
    bool added;
    uint32_t number = intern_add(&samples->keys, &row->key, sizeof(row->key), &added);
    if (added) {
        ARRAY_PUSH(&samples->rows, *row);
        return;
    }
    struct trace_samples *sum = &samples->rows.items[number - 1];
    sum->count = sum_of(sum->count, row->count);
    bool is_known = sum->not_issued != NONE64 && row->not_issued != NONE64;
    sum->not_issued = is_known ? sum_of(sum->not_issued, row->not_issued) : NONE64;
}

/* Keeps `part` in `whole` of the batch's rows, and sums what it kept. */
static void keep_rows(struct splitter *splitter, const struct batch *batch, uint64_t part,
                      uint64_t whole, struct work_samples *kept)
{
    const struct definitions *definitions = splitter->run->definitions;
    uint64_t passed = 0;
    for (size_t i = 0; i < batch->rows.count; i++) {
        struct trace_samples row = batch->rows.items[i];
        passed = sum_of(passed, row.count);
        row.count = fraction_of(passed, part, whole) - kept->count;
        if (row.not_issued != NONE64)
            row.not_issued = MIN_OF(fraction_of(row.not_issued, part, whole), row.count);
        if (!row.count)
            continue;
        keep_row(splitter->samples, &row);
        const struct trace_stall *stall = definitions_get(definitions, TRACE_STALL, row.key.stall);
        const char *name = stall ? definitions_string(definitions, stall->name) : NULL;
        stall_counts_add(&kept->stalls, stall_short_name(name), row.count);
        kept->count += row.count;
    }
}

static void charge(struct samples *samples, const struct launch_site_key *place,
                   const struct work_samples *sum)
{
    struct totals_key key = {
        .event_kind = TRACE_WORK,
        .work_kind = WORK_KERNEL,
        .name = place->name,
        .path = place->path,
        .region = place->region,
    };
    ledger_add(&samples->charges, &key, NULL, sum);
}

/* Both the sites' totals and the reasons' come out exact. */
static void split(struct samples *samples, const struct batch_key *batch,
                  const struct candidates *candidates, const struct work_samples *sum)
{
    size_t count = candidates->sites.count;
    AUTO_FREE uint64_t *quotas = xcalloc(count, sizeof(*quotas));
    AUTO_FREE uint64_t *parts = xcalloc(count, sizeof(*parts));
    AUTO_FREE struct work_samples *shares = xcalloc(count, sizeof(*shares));
    apportion(sum->count, candidates->weights.items, count, quotas);
    for (size_t reason = 0; reason < sum->stalls.list.count; reason++) {
        const struct stall_count *stall = &sum->stalls.list.items[reason];
        apportion_from(stall->samples, quotas, count, parts);
        for (size_t i = 0; i < count; i++) {
            shares[i].count += parts[i];
            if (parts[i])
                stall_counts_add(&shares[i].stalls, stall->name, parts[i]);
        }
    }

    apportion(sum->estimated_ns, candidates->weights.items, count, parts);
    for (size_t i = 0; i < count; i++) {
        const struct launch_site *site = candidates->sites.items[i];
        struct launch_site_key place = site->key;
        if (batch->attribution >= SAMPLES_OF_REGION)
            place.region = batch->place.region;
        shares[i].is_sampled = true;
        shares[i].guesses = sum->guesses;
        shares[i].estimated_ns = parts[i];
        if (site->selected.count)
            charge(samples, &place, &shares[i]);
        stall_counts_deinit(&shares[i].stalls);
    }
}

static void add_batch(struct splitter *splitter, const struct batch *batch)
{
    const struct batch_key *key = &batch->key;
    struct candidates candidates = {0};
    uint32_t used = match(splitter, key, &candidates);
    bool is_matched = candidates.all > 0;
    uint64_t part = is_matched ? candidates.selected : passes_filter(splitter->run, &key->place);
    uint64_t whole = is_matched ? candidates.all : 1;

    struct work_samples sum = {.is_sampled = true, .guesses = splitter->guesses};
    sum.guesses |= part && part < whole ? GUESSED_AMOUNT : 0;
    sum.guesses |= key->attribution < SAMPLES_OF_REGION ? GUESSED_REGION : 0;
    sum.guesses |= used < SAMPLES_OF_LAUNCH ? GUESSED_PATH : 0;
    keep_rows(splitter, batch, part, whole, &sum);
    sum.estimated_ns =
        sample_time_of(&splitter->time, key->place.name, key->place.device, sum.count);
    splitter->samples->is_scaled |= sum.guesses & GUESSED_AMOUNT;
    splitter->counts.selected = sum_of(splitter->counts.selected, sum.count);

    if (is_matched) {
        split(splitter->samples, key, &candidates, &sum);
    } else if (part) {
        /* They stay where they were taken, so no guess is added. */
        sum.guesses = splitter->guesses;
        charge(splitter->samples, &key->place, &sum);
        splitter->counts.unmatched = sum_of(splitter->counts.unmatched, sum.count);
    }
    stall_counts_deinit(&sum.stalls);
    free(candidates.sites.items);
    free(candidates.weights.items);
}

/*
 * A kernel that ran on a sampled device and was never hit has 0 samples. That cannot be said where
 * launches are sampled one by one, because some are skipped.
 */
static void charge_unhit(struct splitter *splitter, const struct batches *batches)
{
    CLEANUP(map_deinit) struct map devices = {0};
    for (size_t i = 0; i < batches->list.count; i++) {
        if (batches->list.items[i].key.attribution == SAMPLES_OF_LAUNCH)
            return;
        map_put(&devices, batches->list.items[i].key.place.device, true);
    }
    for (size_t i = 0; i < splitter->sites->list.count; i++) {
        const struct launch_site *site = &splitter->sites->list.items[i];
        bool is_sampled = map_get(&devices, site->key.device) || map_get(&devices, NONE32);
        if (site->selected.count && is_sampled)
            charge(splitter->samples, &site->key, &(struct work_samples){.is_sampled = true});
    }
}

static struct sample_counts add_all(struct splitter *splitter, struct open_process *process)
{
    splitter->guesses = process->record->has_estimated_regions ? GUESSED_REGION : 0;
    struct batches batches = {0};
    size_t count;
    const struct trace_samples *rows = trace_reader_samples(process->reader, &count);
    for (size_t i = 0; i < count; i++) {
        splitter->counts.all = sum_of(splitter->counts.all, rows[i].count);
        add_to_batch(&batches, process, &rows[i]);
    }
    translate_source_lines(&process->translator);

    for (size_t i = 0; i < batches.list.count; i++) {
        add_batch(splitter, &batches.list.items[i]);
        free(batches.list.items[i].rows.items);
    }
    charge_unhit(splitter, &batches);
    free(batches.list.items);
    intern_deinit(&batches.keys);
    return splitter->counts;
}

struct sample_counts samples_add_process(struct samples *samples, struct open_process *process,
                                         const struct totals *selected)
{
    size_t count;
    trace_reader_samples(process->reader, &count);
    if (!count)
        return (struct sample_counts){0};

    CLEANUP(launch_sites_deinit) struct launch_sites sites = {0};
    launch_sites_add(&sites, process, selected);
    struct splitter splitter = {.samples = samples, .run = process->run, .sites = &sites};
    sample_time_init(&splitter.time, process);
    struct sample_counts counts = add_all(&splitter, process);
    sample_time_deinit(&splitter.time);
    return counts;
}

struct sample_counts samples_add_guest(struct samples *samples, struct open_process *guest,
                                       const struct launch_sites *sites)
{
    struct splitter splitter = {.samples = samples, .run = guest->run, .sites = sites};
    return add_all(&splitter, guest);
}
