#include "agent/cuda/library.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/settings.h"
#include "base/cupti_search.h"
#include "base/hooks.h"
#include "base/prefix.h"
#include "base/xpti.h"

struct cupti cupti;
struct cuda_driver cuda_driver;

/* CUpti_SubscriberParams, which the headers of release 12 lack. */
struct subscriber_names {
    size_t size;
    const char *own;
    char *holder;
    size_t holder_size;
};

struct attempt {
    CUpti_CallbackFunc callback;
    int driver_version;
    bool subscribed;
    /* Why each library so far was passed over. */
    char refusals[768];
    char holder[64];
};

void *cuda_driver_symbol(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return driver ? dlsym(driver, name) : NULL;
}

bool cuda_ordinal_of(CUcontext context, uint32_t *ordinal)
{
    return context && cupti.GetDeviceId(context, ordinal) == CUPTI_SUCCESS &&
           *ordinal < CUDA_MAX_DEVICES;
}

const char *cupti_result_name(CUptiResult result)
{
    const char *name = NULL;
    return cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name ? name : "an error";
}

static const char *remedy_for(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "This user may not profile the GPU: run as root, or load the nvidia module with "
               "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "Ask the host's administrator to allow profiling on this virtual GPU";
    default:
        return "Run `kernpath doctor`, or choose another library with --cupti";
    }
}

bool cupti_check(CUptiResult result, const char *function)
{
    if (result != CUPTI_SUCCESS)
        agent_notice(SEVERITY_INCOMPLETE, "cupti-failed",
                     "CUDA work is missing: %s failed with %s (%d). %s.", function,
                     cupti_result_name(result), (int)result, remedy_for(result));
    return result == CUPTI_SUCCESS;
}

/* Returns false, which lets the search go on. */
PRINTF_LIKE(2, 3) static bool refuse(struct attempt *attempt, const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);

    size_t used = strlen(attempt->refusals);
    if (used + strlen(reason) + sizeof("; ") <= sizeof(attempt->refusals))
        stpcpy(stpcpy(attempt->refusals + used, used ? "; " : ""), reason);
    return false;
}

static bool refuse_as_too_new(struct attempt *attempt, const char *path, int major)
{
    return refuse(attempt, "%s is for CUDA %d, which is newer than the driver", path, major);
}

#define BIND(name)                                                                                 \
    cupti.name = (__typeof__(cupti.name))dlsym(library, "cupti" #name);                            \
    if (!cupti.name)                                                                               \
        return "cupti" #name;

/* Both return the name of a function that is missing, or NULL. */
static const char *bind_functions(void *library)
{
    cupti.library = library;
    cupti.GetGraphExecId = (__typeof__(cupti.GetGraphExecId))dlsym(library, "cuptiGetGraphExecId");
    CUPTI_FUNCTIONS(BIND)
    return NULL;
}

static const char *bind_sampling_functions(void *library)
{
    CUPTI_SAMPLING_FUNCTIONS(BIND)
    return NULL;
}

bool cupti_bind_sampling(void)
{
    const char *missing = bind_sampling_functions(cupti.library);
    if (missing)
        agent_notice(SEVERITY_INCOMPLETE, "sampling-failed",
                     "PC samples are missing: this CUPTI has no %s. Name another with --cupti.",
                     missing);
    return !missing;
}

static CUptiResult subscribe(void *library, struct attempt *attempt)
{
    typedef CUptiResult subscribe_by_name(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                                          struct subscriber_names *);
    subscribe_by_name *by_name = (subscribe_by_name *)dlsym(library, "cuptiSubscribe_v2");
    if (!by_name)
        return cupti.Subscribe(&cupti.subscriber, attempt->callback, NULL);
    struct subscriber_names names = {sizeof(names), "kernpath", attempt->holder,
                                     sizeof(attempt->holder)};
    return by_name(&cupti.subscriber, attempt->callback, NULL, &names);
}

/* DPC++'s CUDA plugin asks for CUPTI when XPTI has subscribers. As one, we would come first. */
static bool has_missed_sycl_plugin(void)
{
    const char *subscribers = getenv(XPTI_SUBSCRIBERS_VARIABLE);
    return subscribers && *subscribers && !strstr(subscribers, AGENT_FILE_NAME);
}

static void report_busy(const struct attempt *attempt)
{
    agent_notice(SEVERITY_INCOMPLETE, "cupti-busy",
                 "CUDA was not recorded: CUPTI serves one tool at a time, and %.63s has it. Run "
                 "without the other profiler or debugger (torch.profiler, Proton, nsys, ncu, "
                 "cuda-gdb).%s",
                 attempt->holder[0] ? attempt->holder : "another tool",
                 has_missed_sycl_plugin()
                     ? " In a SYCL program it is the CUDA plugin: give subscribers with "
                       "--subscriber, and do not replace " XPTI_SUBSCRIBERS_VARIABLE "."
                     : "");
}

/* A library is never closed, even one that is refused: it may have left threads and handlers. */
static bool try_candidate(const struct cupti_candidate *candidate, void *context)
{
    struct attempt *attempt = context;
    const char *path = candidate->path;
    bool may_be_absent = candidate->origin == CUPTI_FROM_LOADER;
    if (cupti_is_too_new(candidate->major, attempt->driver_version))
        return may_be_absent ? false : refuse_as_too_new(attempt, path, candidate->major);

    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        const char *reason = dlerror();
        return may_be_absent ? false : refuse(attempt, "%s", reason);
    }
    const char *missing = bind_functions(library);
    if (missing)
        return refuse(attempt, "%s has no %s", path, missing);

    CUptiResult result = cupti.GetVersion(&cupti.version);
    if (result != CUPTI_SUCCESS)
        return refuse(attempt, "%s: cuptiGetVersion gave %s", path, cupti_result_name(result));
    int major = cupti_major_of(cupti.version, candidate->major);
    if (major < 12)
        return refuse(attempt, "%s is older than CUDA 12", path);
    if (cupti_is_too_new(major, attempt->driver_version))
        return refuse_as_too_new(attempt, path, major);

    result = subscribe(library, attempt);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        report_busy(attempt);
        return true;
    }
    if (result != CUPTI_SUCCESS)
        return refuse(attempt, "%s (API version %u): cuptiSubscribe gave %s", path, cupti.version,
                      cupti_result_name(result));
    attempt->subscribed = true;
    return true;
}

/* No call of the driver's tells it, but libcuda.so.1 is a link to libcuda.so.580.95.05. */
static void define_driver_release(void)
{
    Dl_info library;
    if (!dladdr((void *)CUDA_DRIVER_FUNCTION(cuDriverGetVersion), &library))
        return;
    char *path = realpath(library.dli_fname, NULL);
    const char *release = path ? after_prefix(basename(path), "libcuda.so.") : NULL;
    if (release && strlen(release) > strlen("1.1"))
        define_property(PROPERTY_DRIVER, release);
    free(path);
}

static void define_properties(const char *driver)
{
    Dl_info library;
    if (dladdr((void *)cupti.Subscribe, &library))
        define_property("cupti.path", library.dli_fname);
    char version[16];
    snprintf(version, sizeof(version), "%u", cupti.version);
    define_property("cupti.version", version);
    define_property("cuda.driver", driver);
    define_driver_release();
}

bool cupti_open(CUpti_CallbackFunc callback)
{
    struct attempt attempt = {.callback = callback};
    /* The driver is still starting, and this is the one call that it takes so early. */
    __typeof__(&cuDriverGetVersion) get_version = CUDA_DRIVER_FUNCTION(cuDriverGetVersion);
    if (!get_version || get_version(&attempt.driver_version) != CUDA_SUCCESS) {
        agent_notice(SEVERITY_INCOMPLETE, "cuda-no-driver",
                     "CUDA was not recorded: no working NVIDIA driver (libcuda.so.1) is loaded. "
                     "Check that nvidia-smi works here.");
        return false;
    }
    cuda_driver = (struct cuda_driver){CUDA_DRIVER_FUNCTION(cuCtxPushCurrent_v2),
                                       CUDA_DRIVER_FUNCTION(cuCtxPopCurrent_v2),
                                       CUDA_DRIVER_FUNCTION(cuCtxSynchronize)};
    int major = attempt.driver_version / 1000;
    char driver[32];
    snprintf(driver, sizeof(driver), "%d.%d", major, attempt.driver_version % 1000 / 10);

    if (!cupti_search(agent_settings.cupti, try_candidate, &attempt))
        agent_notice(SEVERITY_INCOMPLETE, "cupti-missing",
                     "CUDA was not recorded: no CUPTI library works with this driver, which is for "
                     "CUDA %s (%s). Install CUPTI (the CUDA toolkit, or `pip install %s`), or name "
                     "one with --cupti.",
                     driver, attempt.refusals[0] ? attempt.refusals : "none was found",
                     major >= 13 ? "nvidia-cuda-cupti" : "nvidia-cuda-cupti-cu12");
    if (attempt.subscribed)
        define_properties(driver);
    return attempt.subscribed;
}
