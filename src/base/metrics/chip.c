#include "base/metrics/chip.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CUPTI_OUT_OF_MEMORY = 8
};

bool metric_fail(struct metric_problem *problem, const char *id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof(problem->text), format, arguments);
    va_end(arguments);
    problem->id = id;
    return false;
}

void metric_append(char *text, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, METRIC_TEXT - used, format, arguments);
    va_end(arguments);
}

static const char *path_of(void *library)
{
    Dl_info found;
    void *symbol = dlsym(library, "cuptiGetVersion");
    return symbol && dladdr(symbol, &found) ? found.dli_fname : "CUPTI";
}

void metric_load_companions(void *library)
{
    static const char *const companions[] = {"libnvperf_host.so", "libnvperf_target.so"};
    const char *path = path_of(library), *slash = strrchr(path, '/');
    for (size_t i = 0; slash && i < ARRAY_LENGTH(companions); i++) {
        char beside[PATH_MAX];
        snprintf(beside, sizeof(beside), "%.*s/%s", (int)(slash - path), path, companions[i]);
        /* If it is not there, CUPTI's own search may still find one. */
        if (!dlopen(beside, RTLD_LAZY | RTLD_LOCAL))
            dlerror();
    }
}

static bool bind_functions(struct metric_host *host, void *library)
{
#define BIND(name, type)                                                                           \
    host->name = (__typeof__(host->name))dlsym(library, "cuptiProfilerHost" #name);                \
    if (!host->name)                                                                               \
        return false;
    HOST_FUNCTIONS(BIND)
#undef BIND
    return true;
}

static bool fail_to_start(const struct metric_chip *chip, int result,
                          struct metric_problem *problem)
{
    const char *path = path_of(chip->target.library);
    struct metric_names chips = metric_chip_others(chip);
    if (!chips.count)
        return metric_fail(problem, "counters-failed",
                           "%s cannot describe counters (error %d); it needs the libnvperf_host.so "
                           "of its own release beside it",
                           path, result);
    if (result != HOST_UNKNOWN_CHIP)
        return metric_fail(problem, "counter-unsupported",
                           "%s has no counters of this kind for the chip %s (error %d)", path,
                           chip->name, result);
    metric_fail(problem, "counter-unsupported",
                "%s does not know the chip %s; name a newer CUPTI with --cupti. This one knows",
                path, chip->name);
    for (size_t i = 0; i < chips.count; i++)
        metric_append(problem->text, "%s %s", i ? "," : "", chips.items[i]);
    return false;
}

bool metric_chip_init(struct metric_chip *chip, const struct metric_target *target,
                      struct metric_problem *problem)
{
    *chip = (struct metric_chip){.target = *target};
    for (size_t i = 0; target->chip[i] && i + 1 < sizeof(chip->name); i++)
        chip->name[i] = (char)toupper((unsigned char)target->chip[i]);
    /* The caller's text may not last, and the chip may move. */
    chip->target.chip = NULL;
    if (!bind_functions(&chip->host, target->library))
        return metric_fail(problem, "counters-failed",
                           "counters need CUPTI 12.6 Update 2 or later, and %s is older; name "
                           "another with --cupti",
                           path_of(target->library));
    metric_load_companions(target->library);

    struct host_initialize call = {HOST_HEADER(host_initialize, object), .use = target->use,
                                   .chip = chip->name, .availability = target->availability};
    int result = chip->host.Initialize(&call);
    chip->host.object = call.object;
    return !result || fail_to_start(chip, result, problem);
}

void metric_chip_deinit(struct metric_chip *chip)
{
    chip->host.Deinitialize(&(struct host_deinitialize){HOST_HEADER(host_deinitialize, object),
                                                        .object = chip->host.object});
}

struct metric_names metric_chip_others(const struct metric_chip *chip)
{
    struct host_chips call = {HOST_HEADER(host_chips, names)};
    int result = chip->host.GetSupportedChips(&call);
    return (struct metric_names){call.names, result ? 0 : call.count};
}

struct metric_names metric_chip_bases(const struct metric_chip *chip, enum metric_type type)
{
    struct host_base_metrics call = {HOST_HEADER(host_base_metrics, count),
                                     .object = chip->host.object, .type = type};
    int result = chip->host.GetBaseMetrics(&call);
    return (struct metric_names){call.names, result ? 0 : call.count};
}

struct metric_names metric_chip_suffixes(const struct metric_chip *chip, enum metric_type type,
                                         const char *base)
{
    struct host_submetrics call = {HOST_HEADER(host_submetrics, suffixes),
                                   .object = chip->host.object, .type = type, .name = base};
    int result = chip->host.GetSubMetrics(&call);
    return (struct metric_names){call.suffixes, result ? 0 : call.count};
}

bool metric_chip_describe(const struct metric_chip *chip, const char *name,
                          struct metric_facts *facts)
{
    struct host_properties call = {HOST_HEADER(host_properties, type), .object = chip->host.object,
                                   .name = name};
    if (chip->host.GetMetricProperties(&call) || (unsigned)call.type >= METRIC_TYPE_COUNT)
        return false;
    if (facts)
        *facts = (struct metric_facts){call.unit ? call.unit : "",
                                       call.description ? call.description : "", call.type};
    return true;
}

static int make_image(const struct metric_host *host, struct metric_configuration *configuration)
{
    struct host_image_size size = {HOST_HEADER(host_image_size, size), .object = host->object};
    int result = host->GetConfigImageSize(&size);
    if (result)
        return result;
    configuration->image = calloc(1, size.size);
    configuration->image_size = size.size;
    if (!configuration->image)
        return CUPTI_OUT_OF_MEMORY;
    return host->GetConfigImage(&(struct host_image){HOST_HEADER(host_image, image),
                                                     .object = host->object, .size = size.size,
                                                     .image = configuration->image});
}

int metric_chip_configure(const struct metric_chip *chip, struct metric_names names,
                          struct metric_configuration *configuration)
{
    const struct metric_host *host = &chip->host;
    *configuration = (struct metric_configuration){0};
    int result = host->ConfigAddMetrics(
        &(struct host_add_metrics){HOST_HEADER(host_add_metrics, count), .object = host->object,
                                   .names = names.items, .count = names.count});
    if (!result)
        result = make_image(host, configuration);
    if (result)
        return result;
    struct host_passes call = {HOST_HEADER(host_passes, passes), .size = configuration->image_size,
                               .image = configuration->image};
    result = host->GetNumOfPasses(&call);
    configuration->passes = (uint32_t)call.passes;
    return result;
}
