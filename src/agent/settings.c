#include "agent/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/vocabulary.h"

struct settings agent_settings;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The index of the variable's value among `choices`, of which the first is the default. */
static int read_choice(const char *name, const char *const *choices, const char **invalid)
{
    const char *value = variable(name);
    if (!value)
        return 0;
    for (int i = 0; choices[i]; i++) {
        if (strcmp(value, choices[i]) == 0)
            return i;
    }
    *invalid = name;
    return 0;
}

static const uint32_t automatic = ((1U << SOURCE_COUNT) - 1) & ~SYCL_SOURCES;

static uint32_t source_bits(const char *name, size_t length)
{
    if (length == strlen("auto") && memcmp(name, "auto", length) == 0)
        return automatic;
    for (uint32_t source = 0; source < SOURCE_COUNT; source++) {
        if (strlen(source_name(source)) == length && memcmp(name, source_name(source), length) == 0)
            return source == SOURCE_SYCL ? SYCL_SOURCES : 1U << source;
    }
    return 0;
}

static uint32_t read_sources(const char *name, const char **invalid)
{
    const char *list = variable(name);
    if (!list)
        return automatic;

    uint32_t sources = 0;
    while (*list) {
        size_t length = strcspn(list, ",");
        uint32_t bits = source_bits(list, length);
        if (!bits) {
            *invalid = name;
            return automatic;
        }
        sources |= bits;
        list += length + (list[length] == ',');
    }
    return sources;
}

static void read_capture(const char *name, struct settings *settings, const char **invalid)
{
    static const char *const modes[] = {"all", "api", "regions", NULL};
    const char *value = variable(name);
    char *text = settings->capture_text;
    snprintf(text, sizeof(settings->capture_text), "%s", value ? value : "");
    size_t prefix = strlen(CAPTURE_REGION_PREFIX);
    bool has_name = strncmp(text, CAPTURE_REGION_PREFIX, prefix) == 0 && text[prefix];
    settings->capture_region = has_name ? text + prefix : NULL;
    settings->capture = has_name ? CAPTURE_REGIONS : read_choice(name, modes, invalid);
}

static uint32_t read_number(const char *name, uint32_t least, uint32_t greatest, uint32_t fallback,
                            const char **invalid)
{
    const char *value = variable(name);
    if (!value)
        return fallback;
    char *end;
    unsigned long number = strtoul(value, &end, 10);
    if (!*end && number >= least && number <= greatest)
        return (uint32_t)number;
    *invalid = name;
    return fallback;
}

static void read_sampling(struct sampling_settings *sampling, const char **invalid)
{
    static const char *const modes[] = {"continuous", "region", "serial", NULL};
    static const char *const flag[] = {"0", "1", NULL};
    const uint32_t usual_batch = 4096;

    sampling->is_light = read_choice("KERNPATH_LIGHT", flag, invalid);
    if (!sampling->is_light && !variable("KERNPATH_PC_SAMPLING"))
        return;
    sampling->period = read_number("KERNPATH_PC_SAMPLING", PC_PERIOD_LEAST, PC_PERIOD_GREATEST,
                                   PC_PERIOD_DEFAULT, invalid);
    sampling->mode = read_choice("KERNPATH_PC_MODE", modes, invalid);
    sampling->batch_size = read_number("TIMEMORY_CUPTI_PCSAMPLING_NUM_COLLECT", 1, PC_LARGEST_BATCH,
                                       usual_batch, invalid);
    const char *stalls = variable("KERNPATH_STALLS");
    sampling->stalls = stalls ? strdup(stalls) : NULL;
}

static void read_counters(struct settings *settings, const char **invalid)
{
    static const char *const replay[] = {"kernel", "none", NULL};
    struct counter_settings *counters = &settings->counters;
    const char *list = variable("KERNPATH_COUNTERS");
    counters->may_replay = read_choice("KERNPATH_REPLAY", replay, invalid) == 0;
    if (list && settings->sampling.period)
        *invalid = "KERNPATH_COUNTERS";
    else if (list)
        counters->list = strdup(list);

    if (!variable("KERNPATH_GPU_METRICS"))
        return;
    if (list || settings->sampling.period)
        *invalid = "KERNPATH_GPU_METRICS";
    else
        counters->gpu_metrics_hz =
            read_number("KERNPATH_GPU_METRICS", GPU_METRICS_LEAST_HZ, GPU_METRICS_GREATEST_HZ,
                        GPU_METRICS_DEFAULT_HZ, invalid);
}

static void read_launches(struct launch_settings *launches, const char **invalid)
{
    const char *kernel = variable("KERNPATH_KERNEL");
    launches->kernel = kernel ? strdup(kernel) : NULL;
    launches->skip = read_number("KERNPATH_LAUNCH_SKIP", 0, UINT32_MAX, 0, invalid);
    launches->count = read_number("KERNPATH_LAUNCH_COUNT", 1, UINT32_MAX, UINT32_MAX, invalid);
}

/* A sample is a call path, so there are none without those. */
static uint32_t read_host_sampling(const struct settings *settings, const char **invalid)
{
    const char *const name = "KERNPATH_HOST_SAMPLING", *value = variable(name);
    if (settings->stacks == STACKS_NONE || settings->stacks_of != STACKS_OF_WORK ||
        (value && strcmp(value, "0") == 0))
        return 0;
    return read_number(name, HOST_SAMPLING_LEAST_HZ, HOST_SAMPLING_GREATEST_HZ,
                       HOST_SAMPLING_DEFAULT_HZ, invalid);
}

static bool read_torch(const struct settings *settings, const char **invalid)
{
    static const char *const flag[] = {"0", "1", NULL};
    if (!read_choice("KERNPATH_TORCH", flag, invalid))
        return false;
    if (settings->stacks != STACKS_PYTHON && settings->stacks != STACKS_NONE &&
        settings->stacks_of == STACKS_OF_WORK)
        return true;
    *invalid = "KERNPATH_TORCH";
    return false;
}

const char *settings_read(struct settings *settings)
{
    static const char *const api[] = {"work", "all", "args", NULL};
    static const char *const stacks[] = {"auto", "native", "python", "none", "merged", NULL};
    static const char *const stacks_of[] = {"work", "failures", NULL};
    static const char *const graphs[] = {"nodes", "whole", NULL};

    const char *invalid = NULL;
    const char *cupti = variable("KERNPATH_CUPTI");
    settings->has_output = variable("KERNPATH_OUTPUT") != NULL;
    settings->has_wrapper = variable("KERNPATH_WRAPPER") != NULL;
    settings->api = read_choice("KERNPATH_API", api, &invalid);
    settings->stacks = read_choice("KERNPATH_STACKS", stacks, &invalid);
    settings->stacks_of = read_choice("KERNPATH_STACKS_OF", stacks_of, &invalid);
    settings->host_sampling_hz = read_host_sampling(settings, &invalid);
    settings->has_torch = read_torch(settings, &invalid);
    settings->graphs = read_choice("KERNPATH_GRAPHS", graphs, &invalid);
    read_capture("KERNPATH_CAPTURE", settings, &invalid);
    read_sampling(&settings->sampling, &invalid);
    read_counters(settings, &invalid);
    read_launches(&settings->launches, &invalid);
    /* With no records there are no nodes to follow. */
    if (!settings_have_timeline(settings))
        settings->graphs = GRAPHS_WHOLE;
    settings->sources = read_sources("KERNPATH_SOURCES", &invalid);
    settings->cupti = cupti ? strdup(cupti) : NULL;
    return invalid;
}
