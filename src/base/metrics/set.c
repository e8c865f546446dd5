#include "base/metrics/set.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/metrics/diagnosis.h"
#include "base/metrics/spelling.h"
#include "base/prefix.h"

#define PATTERN_PREFIX "regex:"

struct resolver {
    struct metric_set *set;
    struct metric_problem *problem;
    /* Counts the names that were given twice, too. */
    size_t added;
    bool is_out_of_memory;
};

static void add_name(struct resolver *resolver, const char *base, const char *suffix)
{
    char name[2 * METRIC_NAME];
    snprintf(name, sizeof(name), "%s%s", base, suffix);
    resolver->is_out_of_memory |= !intern_try_add(&resolver->set->texts, name, strlen(name), NULL);
    resolver->added++;
}

/* What a base name stands for. */
static const char *usual_suffix(enum metric_type type)
{
    static const char *const suffixes[METRIC_TYPE_COUNT] = {".sum", ".ratio",
                                                            ".avg.pct_of_peak_sustained_elapsed"};
    return suffixes[type];
}

/* Dots before the unit's name belong to a group, as in "TPC.TriageCompute.sm__cycles_active". */
static bool has_suffix(const char *name)
{
    const char *unit = strstr(name, "__");
    return strchr(unit ? unit : name, '.');
}

/* Returns whether the chip has it. */
static bool add_metric(struct resolver *resolver, const char *name)
{
    struct metric_facts facts;
    if (!metric_chip_describe(&resolver->set->chip, name, &facts))
        return false;
    add_name(resolver, name, has_suffix(name) ? "" : usual_suffix(facts.type));
    return true;
}

static bool add_choice(struct resolver *resolver, const char *choices)
{
    for (char name[METRIC_NAME]; metric_next_choice(&choices, name);)
        if (add_metric(resolver, name))
            return true;
    return false;
}

static bool add_preset(struct resolver *resolver, const struct metric_preset *preset)
{
    size_t before = resolver->added;
    for (const char *const *choices = preset->metrics; *choices; choices++)
        add_choice(resolver, *choices);
    for (const struct operation_counter *counter = operation_counters; counter->name; counter++)
        if (counter->precision >= preset->first_precision && add_metric(resolver, counter->name))
            add_choice(resolver, counter->peak);
    return resolver->added > before ||
           metric_fail(resolver->problem, "counter-unsupported",
                       "the preset '%s' is not supported on this GPU (%s), which has none of its "
                       "counters",
                       preset->name, resolver->set->chip.name);
}

static bool matches(const regex_t *pattern, const char *base, const char *suffix)
{
    char name[2 * METRIC_NAME];
    snprintf(name, sizeof(name), "%s%s", base, suffix);
    return regexec(pattern, name, 0, NULL, 0) == 0;
}

static void add_matches(struct resolver *resolver, const regex_t *pattern, enum metric_type type)
{
    const struct metric_chip *chip = &resolver->set->chip;
    struct metric_names bases = metric_chip_bases(chip, type);
    for (size_t i = 0; i < bases.count; i++) {
        const char *base = bases.items[i];
        if (matches(pattern, base, "")) {
            add_name(resolver, base, usual_suffix(type));
            continue;
        }
        struct metric_names suffixes = metric_chip_suffixes(chip, type, base);
        for (size_t j = 0; j < suffixes.count; j++)
            if (matches(pattern, base, suffixes.items[j]))
                add_name(resolver, base, suffixes.items[j]);
    }
}

/* As in Nsight Compute, it must match a whole name. */
static bool add_pattern(struct resolver *resolver, const char *word)
{
    char whole[METRIC_NAME + sizeof("^()$")];
    snprintf(whole, sizeof(whole), "^(%s)$", word + strlen(PATTERN_PREFIX));
    regex_t pattern;
    if (regcomp(&pattern, whole, REG_EXTENDED | REG_NOSUB))
        return metric_fail(resolver->problem, "counter-unknown",
                           "unknown counter '%s': that is no extended regular expression", word);
    size_t before = resolver->added;
    for (enum metric_type type = 0; type < METRIC_TYPE_COUNT; type++)
        add_matches(resolver, &pattern, type);
    regfree(&pattern);
    return resolver->added > before ||
           metric_fail(resolver->problem, "counter-unknown",
                       "unknown counter '%s': it matches no whole name on %s", word,
                       resolver->set->chip.name);
}

static bool add_word(struct resolver *resolver, const char *word)
{
    if (has_prefix(word, PATTERN_PREFIX))
        return add_pattern(resolver, word);
    struct metric_spelling spelling = metric_spelling_of(word);
    char *warnings = resolver->set->warnings;
    if (spelling.has_threshold)
        metric_append(warnings, "%sCounters take no threshold: %s counts every event.",
                      *warnings ? " " : "", word);

    const struct metric_preset *preset = metric_preset_find(spelling.name);
    if (preset)
        return add_preset(resolver, preset);
    const struct legacy_metric *legacy = legacy_metric_find(spelling.name);
    if (legacy ? add_choice(resolver, legacy->choices) : add_metric(resolver, spelling.name))
        return true;
    if (legacy)
        metric_next_choice(&(const char *){legacy->choices}, spelling.name);
    metric_diagnose_name(&resolver->set->chip, word, spelling.name, resolver->problem);
    return false;
}

static bool add_list(struct resolver *resolver, const char *list)
{
    static const char separators[] = ", \t\n";
    size_t before = resolver->added;
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        size_t length = strcspn(list, separators);
        char word[METRIC_NAME];
        snprintf(word, sizeof(word), "%.*s", (int)MIN_OF(length, METRIC_NAME - 1), list);
        if (!add_word(resolver, word))
            return false;
        list += length;
    }
    return resolver->added > before ||
           metric_fail(resolver->problem, "counter-unknown",
                       "the list of counters is empty; name one, or a preset such as roofline");
}

static bool resolve(struct metric_set *set, const char *list, struct metric_problem *problem)
{
    struct resolver resolver = {set, problem, 0, false};
    if (set->chip.target.use == METRICS_PER_LAUNCH)
        add_name(&resolver, METRIC_DURATION, "");
    if (!add_list(&resolver, list))
        return false;
    set->count = set->texts.count;
    set->names = resolver.is_out_of_memory ? NULL : calloc(set->count, sizeof(*set->names));
    if (!set->names)
        return metric_fail(problem, "counters-failed", "there is no memory for the counters");
    for (uint32_t i = 0; i < set->count; i++)
        set->names[i] = intern_get(&set->texts, i + 1, NULL);
    return true;
}

static bool configure(struct metric_set *set, bool may_replay, struct metric_problem *problem)
{
    struct metric_names names = {set->names, set->count};
    struct metric_configuration configuration;
    int result = metric_chip_configure(&set->chip, names, &configuration);
    set->image = configuration.image;
    set->image_size = configuration.image_size;
    set->passes = configuration.passes;
    if (!result && (set->passes <= 1 || may_replay))
        return true;
    metric_diagnose_set(&set->chip, names, may_replay, problem);
    return false;
}

bool metric_set_init(struct metric_set *set, const struct metric_target *target, const char *list,
                     bool may_replay, struct metric_problem *problem)
{
    *set = (struct metric_set){0};
    if (!metric_chip_init(&set->chip, target, problem))
        return false;
    if (resolve(set, list, problem) &&
        configure(set, may_replay && target->use == METRICS_PER_LAUNCH, problem))
        return true;
    metric_set_deinit(set);
    return false;
}

void metric_set_deinit(struct metric_set *set)
{
    free(set->names);
    free(set->image);
    intern_deinit(&set->texts);
    metric_chip_deinit(&set->chip);
}

int metric_set_evaluate(const struct metric_set *set, const uint8_t *data, size_t size,
                        size_t index, double *values)
{
    const struct metric_host *host = &set->chip.host;
    return host->EvaluateToGpuValues(&(struct host_evaluate){
        HOST_HEADER(host_evaluate, values), .object = host->object, .data = data, .size = size,
        .index = index, .names = set->names, .count = set->count, .values = values});
}
