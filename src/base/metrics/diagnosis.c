#include "base/metrics/diagnosis.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/distance.h"
#include "base/metrics/presets.h"
#include "base/metrics/spelling.h"
#include "base/prefix.h"

#define UNKNOWN "counter-unknown"
#define UNSUPPORTED "counter-unsupported"
#define CONFLICT "counter-conflict"

enum {
    SUGGESTIONS = 3,
    /* Of other chips that have a metric. */
    EXAMPLES = 4,
};

static bool open_like(struct metric_chip *other, const struct metric_chip *chip, const char *name,
                      enum metric_use use)
{
    bool is_same = strcmp(name, chip->name) == 0 && use == chip->target.use;
    struct metric_target target = {chip->target.library, name,
                                   is_same ? chip->target.availability : NULL, use};
    return metric_chip_init(other, &target, &(struct metric_problem){0});
}

static bool explain_by_other_chips(const struct metric_chip *chip, const char *word,
                                   const char *name, struct metric_problem *problem)
{
    metric_fail(problem, UNSUPPORTED, "the counter '%s' is not supported on this GPU (%s)", word,
                chip->name);
    struct metric_names chips = metric_chip_others(chip);
    unsigned found = 0;
    for (size_t i = 0; i < chips.count && found < EXAMPLES; i++) {
        struct metric_chip other;
        if (!open_like(&other, chip, chips.items[i], chip->target.use))
            continue;
        if (metric_chip_describe(&other, name, NULL))
            metric_append(problem->text, "%s %s", found++ ? "," : ", only on others such as",
                          other.name);
        metric_chip_deinit(&other);
    }
    metric_append(problem->text, "; 'kernpath list counters' shows what it has");
    return found;
}

/* Nsight Compute takes these as metrics, and finds or computes them by itself. */
static const char *advice_for_pseudo_metric(const char *name)
{
    static const struct {
        const char *prefix, *advice;
    } kinds[] = {
        {"launch__", "'kernpath report kernels --full' shows each launch's shape and occupancy"},
        {"device__", "'kernpath list devices' describes the GPU"},
        {"smsp__pcsamp_", "use --pc-sampling"},
        {"pmsampling:", "use --gpu-metrics"},
        {"derived__", "name the counters that it is made of"},
        {"breakdown:", "name the counters that it is made of"},
        {"group:", "name its counters, or a preset such as memory"},
        {"flop_count_", "use the preset roofline"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (has_prefix(name, kinds[i].prefix))
            return kinds[i].advice;
    return NULL;
}

struct nearest {
    /* Nearest first. */
    struct {
        char name[METRIC_NAME];
        size_t distance;
    } best[SUGGESTIONS];
    size_t count;
};

/* Offers `head` and `tail` together, as a name at this distance. */
static void offer(struct nearest *nearest, size_t distance, const char *head, const char *tail)
{
    size_t place = nearest->count;
    while (place > 0 && distance < nearest->best[place - 1].distance)
        place--;
    if (place == SUGGESTIONS || distance == SIZE_MAX)
        return;
    nearest->count = MIN_OF(nearest->count + 1, SUGGESTIONS);
    memmove(&nearest->best[place + 1], &nearest->best[place],
            (nearest->count - 1 - place) * sizeof(nearest->best[0]));
    snprintf(nearest->best[place].name, METRIC_NAME, "%s%s", head, tail);
    nearest->best[place].distance = distance;
}

static void offer_bases(struct nearest *nearest, const struct metric_chip *chip, const char *base,
                        const char *suffix)
{
    for (enum metric_type type = 0; type < METRIC_TYPE_COUNT; type++) {
        struct metric_names bases = metric_chip_bases(chip, type);
        for (size_t i = 0; i < bases.count; i++)
            offer(nearest, distance_between(base, bases.items[i]), bases.items[i], "");
    }
    /* Where it has one, a suggestion keeps the suffix that was typed. */
    for (size_t i = 0; i < nearest->count; i++) {
        char *name = nearest->best[i].name;
        size_t length = strlen(name);
        snprintf(name + length, METRIC_NAME - length, "%s", suffix);
        if (!metric_chip_describe(chip, name, NULL))
            name[length] = '\0';
    }
}

static void find_nearest(struct nearest *nearest, const struct metric_chip *chip, const char *name)
{
    const char *unit = strstr(name, "__");
    const char *suffix = strchrnul(unit ? unit : name, '.');
    char base[METRIC_NAME];
    snprintf(base, sizeof(base), "%.*s", (int)(suffix - name), name);

    struct metric_facts facts;
    if (metric_chip_describe(chip, base, &facts)) {
        struct metric_names suffixes = metric_chip_suffixes(chip, facts.type, base);
        for (size_t i = 0; i < suffixes.count; i++)
            offer(nearest, distance_between(suffix, suffixes.items[i]), base, suffixes.items[i]);
        return;
    }
    offer_bases(nearest, chip, base, suffix);
    for (const struct metric_preset *preset = metric_presets; preset->name; preset++)
        offer(nearest, distance_between(name, preset->name), preset->name, "");
    for (const struct legacy_metric *legacy = legacy_metrics; legacy->name; legacy++)
        offer(nearest, distance_between(name, legacy->name), legacy->name, "");
}

void metric_diagnose_name(const struct metric_chip *chip, const char *word, const char *name,
                          struct metric_problem *problem)
{
    const char *advice = advice_for_pseudo_metric(name);
    if (explain_by_other_chips(chip, word, name, problem))
        return;
    if (advice) {
        metric_fail(problem, UNKNOWN, "unknown counter '%s': no hardware counts it; %s", word,
                    advice);
        return;
    }
    struct nearest nearest = {0};
    find_nearest(&nearest, chip, name);
    metric_fail(problem, UNKNOWN, "unknown counter '%s'", word);
    for (size_t i = 0; i < nearest.count; i++)
        metric_append(problem->text, "%s %s", i ? "," : "; the nearest are", nearest.best[i].name);
    metric_append(problem->text, "; 'kernpath list counters REGEX' searches all");
}

struct trial {
    const struct metric_chip *chip;
    const char *const *names;
    bool may_replay;
};

/* Of the first `count` names and then `extra`, unless that is NULL. 0 if CUPTI refuses them. */
static uint32_t passes_of(const struct trial *trial, size_t count, const char *extra)
{
    struct metric_chip fresh;
    struct metric_configuration configuration = {0};
    const char **names = calloc(count + 1, sizeof(*names));
    if (names && open_like(&fresh, trial->chip, trial->chip->name, trial->chip->target.use)) {
        memcpy(names, trial->names, count * sizeof(*names));
        names[count] = extra;
        struct metric_names tried = {names, count + (extra != NULL)};
        if (metric_chip_configure(&fresh, tried, &configuration))
            configuration.passes = 0;
        metric_chip_deinit(&fresh);
    }
    free(configuration.image);
    free(names);
    return configuration.passes;
}

/* The name that spoils the ones before it, given that all `count` together are spoilt. */
static size_t find_culprit(const struct trial *trial, size_t count, const char *extra)
{
    size_t good = 0, bad = count;
    while (bad - good > 1) {
        size_t middle = good + (bad - good) / 2;
        uint32_t passes = passes_of(trial, middle, extra);
        *(passes == 1 || (passes && trial->may_replay) ? &good : &bad) = middle;
    }
    return good;
}

static void explain_refusal(const struct trial *trial, size_t count, struct metric_problem *problem)
{
    size_t culprit = find_culprit(trial, count, NULL);
    const char *name = trial->names[culprit];
    if (!culprit || !passes_of(trial, 0, name))
        metric_fail(problem, UNSUPPORTED,
                    "the counter '%s' is not supported on this GPU (%s): CUPTI lists it and cannot "
                    "measure it; leave it out",
                    name, trial->chip->name);
    else
        metric_fail(problem, CONFLICT,
                    "the counter '%s' conflicts with '%s': CUPTI cannot measure both in one run; "
                    "record twice, and give both traces to 'kernpath report'",
                    name, trial->names[find_culprit(trial, culprit, name)]);
}

static void explain_passes(const struct trial *trial, size_t count, uint32_t passes,
                           struct metric_problem *problem)
{
    size_t culprit = find_culprit(trial, count, NULL);
    const char *name = trial->names[culprit];
    if (!culprit || passes_of(trial, 0, name) > 1)
        metric_fail(problem, CONFLICT, "the counter '%s' takes several passes by itself", name);
    else
        metric_fail(problem, CONFLICT, "the counter '%s' conflicts with '%s' in one pass", name,
                    trial->names[find_culprit(trial, culprit, name)]);
    metric_append(problem->text, ": the set needs %u passes on %s, and %s", passes,
                  trial->chip->name,
                  trial->chip->target.use == METRICS_OVER_TIME
                      ? "sampling has one"
                      : "--replay=none allows one; measure fewer at a time, or allow replay");
}

void metric_diagnose_set(const struct metric_chip *chip, struct metric_names names, bool may_replay,
                         struct metric_problem *problem)
{
    struct trial trial = {chip, names.items, .may_replay = true};
    uint32_t passes = passes_of(&trial, names.count, NULL);
    trial.may_replay = may_replay || !passes;
    if (!passes)
        explain_refusal(&trial, names.count, problem);
    else if (passes > 1 && !may_replay)
        explain_passes(&trial, names.count, passes, problem);
    else
        metric_fail(problem, "counters-failed", "CUPTI failed to configure the counters");
}
