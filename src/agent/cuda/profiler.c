#include "agent/cuda/profiler.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/cuda/library.h"
#include "agent/define.h"
#include "agent/settings.h"

struct profiler profiler;

static const char *subject(void)
{
    return agent_settings.counters.list ? "counters" : "GPU metrics";
}

static const char *bind_functions(void)
{
#define BIND(name, parameters)                                                                     \
    profiler.name = (__typeof__(profiler.name))dlsym(cupti.library, "cupti" #name);                \
    if (!profiler.name)                                                                            \
        return "cupti" #name;
    PROFILER_FUNCTIONS(BIND)
#undef BIND
    return NULL;
}

/* CUPTI opens libnvperf_host.so with RTLD_DEEPBIND, and then a sanitizer ends the process. */
static bool check_sanitizers(void)
{
    if (!dlsym(RTLD_DEFAULT, "__interceptor_dlopen") ||
        !dlopen("libnvperf_host.so", RTLD_LAZY | RTLD_NOLOAD))
        return true;
    agent_alert(SEVERITY_INCOMPLETE, "counters-failed",
                "%s are missing, and the rest is recorded: CUPTI cannot read them in a program "
                "with AddressSanitizer or ThreadSanitizer. Build it without.",
                subject());
    return false;
}

bool profiler_init(void)
{
    const char *missing = bind_functions();
    if (missing)
        agent_alert(SEVERITY_INCOMPLETE, "counters-failed",
                    "%s are missing, and the rest is recorded: this CUPTI has no %s. Name one of "
                    "release 12.6 Update 2 or later with --cupti.",
                    subject(), missing);
    else
        metric_load_companions(cupti.library);
    return !missing && check_sanitizers();
}

struct diagnosis {
    const char *id, *remedy;
};

static struct diagnosis diagnose(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return (struct diagnosis){"counters-denied",
                                  "The GPU's counters are restricted to administrators: run as "
                                  "root or with CAP_SYS_ADMIN, or load the nvidia module with "
                                  "NVreg_RestrictProfilingToAdminUsers=0"};
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return (struct diagnosis){
            "counters-denied",
            "Ask the host's administrator to allow profiling on this virtual GPU"};
    case CUPTI_ERROR_HARDWARE_BUSY:
        return (struct diagnosis){
            "counters-busy", "Another process holds the GPU's counters: end the other profiler, "
                             "pause DCGM with `dcgmi profile --pause`, or measure only one "
                             "rank on each GPU"};
    default:
        return (struct diagnosis){"counters-failed",
                                  "Check that no other profiler, rank or DCGM is using this GPU's "
                                  "counters and that MPS is off, and run `kernpath doctor`"};
    }
}

bool profiler_check(CUptiResult result, const char *step)
{
    if (result == CUPTI_SUCCESS)
        return true;
    struct diagnosis diagnosis = diagnose(result);
    agent_alert(SEVERITY_INCOMPLETE, diagnosis.id,
                "%s are missing, and the rest is recorded: CUPTI could not %s (%s). %s.", subject(),
                step, cupti_result_name(result), diagnosis.remedy);
    return false;
}

/* With a null `image` it only finds the size. */
static CUptiResult ask_availability(uint32_t ordinal, CUcontext context, uint8_t *image,
                                    size_t *size)
{
    struct range_availability *of_context = PROFILER_PARAMETERS(
        range_availability, .context = context, .image_size = *size, .image = image);
    struct pm_availability *of_device = PROFILER_PARAMETERS(pm_availability, .device = ordinal,
                                                            .image_size = *size, .image = image);
    CUptiResult result = context ? profiler.ProfilerGetCounterAvailability(of_context)
                                 : profiler.PmSamplingGetCounterAvailability(of_device);
    *size = context ? of_context->image_size : of_device->image_size;
    return result;
}

static CUptiResult read_availability(struct device_metrics *metrics, uint32_t ordinal,
                                     CUcontext context)
{
    size_t size = 0;
    CUptiResult result = ask_availability(ordinal, context, NULL, &size);
    if (result != CUPTI_SUCCESS || size == 0)
        return result;
    metrics->availability = malloc(size);
    return metrics->availability ? ask_availability(ordinal, context, metrics->availability, &size)
                                 : CUPTI_ERROR_OUT_OF_MEMORY;
}

static bool resolve(struct device_metrics *metrics, enum metric_use use, const char *const *lists)
{
    struct metric_target target = {cupti.library, metrics->chip, metrics->availability, use};
    struct metric_problem problem;
    while (!metric_set_init(&metrics->set, &target, *lists, agent_settings.counters.may_replay,
                            &problem)) {
        if (*++lists)
            continue;
        agent_alert(SEVERITY_INCOMPLETE, problem.id,
                    "%s are missing, and the rest is recorded: %s.", subject(), problem.text);
        return false;
    }
    if (metrics->set.warnings[0])
        agent_notice(SEVERITY_WARNING, "counters-adjusted", "%s", metrics->set.warnings);
    return true;
}

static CUptiResult name_values(struct device_metrics *metrics)
{
    metrics->numbers = calloc(metrics->set.count, sizeof(*metrics->numbers));
    metrics->values = calloc(metrics->set.count, sizeof(*metrics->values));
    if (!metrics->numbers || !metrics->values)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < metrics->set.count; i++) {
        struct metric_facts facts = {.unit = ""};
        metric_chip_describe(&metrics->set.chip, metrics->set.names[i], &facts);
        metrics->values[i].name = define_string(metrics->set.names[i]);
        metrics->values[i].unit = define_string(facts.unit);
    }
    return CUPTI_SUCCESS;
}

static bool find_metrics(struct device_metrics *metrics, uint32_t ordinal, CUcontext context,
                         const char *const *lists)
{
    struct profiler_chip *chip = PROFILER_PARAMETERS(profiler_chip, .device = ordinal);
    if (!profiler_check(profiler.ProfilerInitialize(PROFILER_PARAMETERS(profiler_start, )),
                        "start its profiler") ||
        !profiler_check(profiler.DeviceGetChipName(chip), "name the GPU's chip"))
        return false;
    metrics->chip = chip->name;
    return profiler_check(read_availability(metrics, ordinal, context), "list the counters") &&
           resolve(metrics, context ? METRICS_PER_LAUNCH : METRICS_OVER_TIME, lists) &&
           profiler_check(name_values(metrics), "be given its buffers");
}

bool device_metrics_init(struct device_metrics *metrics, uint32_t ordinal, CUcontext context,
                         const char *const *lists)
{
    /* CUPTI does not say that two threads may start its profiler at once. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool are_found = find_metrics(metrics, ordinal, context, lists);
    pthread_mutex_unlock(&lock);
    return are_found;
}

bool device_metrics_read(struct device_metrics *metrics, const uint8_t *image, size_t size,
                         size_t index)
{
    if (!profiler_check(metric_set_evaluate(&metrics->set, image, size, index, metrics->numbers),
                        "work out the values"))
        return false;
    for (size_t i = 0; i < metrics->set.count; i++)
        metrics->values[i].value = metrics->numbers[i];
    return true;
}
