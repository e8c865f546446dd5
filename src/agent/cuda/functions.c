/*
 * Functions are matched by name against the loaded CUPTI's own list, so an agent built with older
 * headers still sees what later releases add.
 *
 * Each hooked call costs some 300 ns inside CUPTI. Every launch passes through the driver, so the
 * runtime's launch functions are no work of their own.
 */
#include "agent/cuda/functions.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/settings.h"
#include "agent/tables/cuda_driver.h"
#include "agent/tables/cuda_runtime.h"
#include "base/map.h"

/* Release 13.0 has 807 ids for the driver and 523 for the runtime. */
enum {
    MAX_CALLBACKS = 1536,
    MAX_NAME = 128
};

struct rule {
    /* For matches(), against the name without _ptsz or _ptds. The first match wins. */
    const char *pattern;
    enum function_class function_class;
    enum cuda_detail detail;
};

/* A detail names an exact version: the first versions of some functions have 32-bit sizes. */
static const struct rule driver_rules[] = {
    {"cuLaunchKernel", CLASS_LAUNCH, DETAIL_LAUNCH},
    {"cuLaunchCooperativeKernel", CLASS_LAUNCH, DETAIL_LAUNCH},
    {"cuLaunchKernelEx", CLASS_LAUNCH, DETAIL_LAUNCH_WITH_CONFIG},
    {"cuGraphLaunch", CLASS_LAUNCH, DETAIL_GRAPH_LAUNCH},
    {"cuLaunch", CLASS_LAUNCH, DETAIL_NONE},
    {"cuLaunchGrid*", CLASS_LAUNCH, DETAIL_NONE},
    {"cuLaunch*Kernel*", CLASS_LAUNCH, DETAIL_NONE},
    {"cuGraphLaunch*", CLASS_LAUNCH, DETAIL_NONE},

    {"cuMemcpy?(Async|WithAttributesAsync)", CLASS_COPY, DETAIL_LENGTH_THIRD},
    {"cuMemcpy[HD]to[HD]*_v2", CLASS_COPY, DETAIL_LENGTH_THIRD},
    {"cuMemcpy@(Ato[HD]|[HD]toA)*_v2", CLASS_COPY, DETAIL_LENGTH_FOURTH},
    {"cuMemcpy@(AtoA_v2|Peer|PeerAsync)", CLASS_COPY, DETAIL_LENGTH_FIFTH},
    {"cuMemcpy2D?(Async|Unaligned)_v2", CLASS_COPY, DETAIL_2D_COPY},
    {"cuMemcpy3D?(Async)_v2", CLASS_COPY, DETAIL_3D_COPY},
    {"cuMemcpy3DPeer?(Async)", CLASS_COPY, DETAIL_3D_PEER_COPY},
    {"cuMemsetD@(8|16|32)@(_v2|Async)", CLASS_COPY, DETAIL_LENGTH_THIRD},
    {"cuMemsetD2D@(8|16|32)@(_v2|Async)", CLASS_COPY, DETAIL_2D_FILL},
    {"cuMemcpy*", CLASS_COPY, DETAIL_NONE},
    {"cuMemset*", CLASS_COPY, DETAIL_NONE},
    {"cuMem*Prefetch*", CLASS_COPY, DETAIL_NONE},

    {"cuMemAlloc_v2", CLASS_ALLOCATE, DETAIL_ALLOCATE_DEVICE},
    {"cuMemAllocPitch_v2", CLASS_ALLOCATE, DETAIL_ALLOCATE_PITCHED},
    {"cuMemAllocHost_v2", CLASS_ALLOCATE, DETAIL_ALLOCATE_PINNED},
    {"cuMemHostAlloc", CLASS_ALLOCATE, DETAIL_ALLOCATE_PINNED},
    {"cuMemHostAlloc_v2", CLASS_ALLOCATE, DETAIL_ALLOCATE_PINNED},
    {"cuMemAllocManaged", CLASS_ALLOCATE, DETAIL_ALLOCATE_MANAGED},
    {"cuMemAllocAsync", CLASS_ALLOCATE, DETAIL_ALLOCATE_POOL},
    {"cuMemAllocFromPoolAsync", CLASS_ALLOCATE, DETAIL_ALLOCATE_POOL},
    {"cuMemCreate", CLASS_ALLOCATE, DETAIL_ALLOCATE_MAPPED},
    {"cuMemMap", CLASS_ALLOCATE, DETAIL_MAP},
    {"cuMemSetAccess", CLASS_ALLOCATE, DETAIL_NONE},
    {"cuMemRetainAllocationHandle", CLASS_ALLOCATE, DETAIL_RETAIN_HANDLE},
    {"cuMemHostRegister", CLASS_ALLOCATE, DETAIL_REGISTER},
    {"cuMemHostRegister_v2", CLASS_ALLOCATE, DETAIL_REGISTER},
    {"cuMemAlloc*", CLASS_ALLOCATE, DETAIL_NONE},
    {"cu*Array*Create*", CLASS_ALLOCATE, DETAIL_NONE},

    {"cuMemFree_v2", CLASS_FREE, DETAIL_FREE},
    {"cuMemFreeHost", CLASS_FREE, DETAIL_FREE},
    {"cuMemFreeAsync", CLASS_FREE, DETAIL_FREE},
    {"cuMemRelease", CLASS_FREE, DETAIL_RELEASE_HANDLE},
    {"cuMemUnmap", CLASS_FREE, DETAIL_UNMAP},
    {"cuMemHostUnregister", CLASS_FREE, DETAIL_FREE},
    {"cuMemFree*", CLASS_FREE, DETAIL_NONE},
    {"cu*ArrayDestroy*", CLASS_FREE, DETAIL_NONE},

    {"cuModuleLoad*", CLASS_COMPILE, DETAIL_NONE},
    {"cuLibraryLoad*", CLASS_COMPILE, DETAIL_NONE},
    {"cuLinkAdd*", CLASS_COMPILE, DETAIL_NONE},
    {"cuLinkComplete*", CLASS_COMPILE, DETAIL_NONE},
    {"cuGraphInstantiate*", CLASS_COMPILE, DETAIL_INSTANTIATE},
    {"cuGraphExecUpdate*", CLASS_COMPILE, DETAIL_GRAPH_UPDATE},
    {"cuGraphUpload*", CLASS_COMPILE, DETAIL_NONE},

    {"cuEventRecord", CLASS_SIGNAL, DETAIL_RECORD_EVENT},
    {"cuEventRecordWithFlags", CLASS_SIGNAL, DETAIL_RECORD_EVENT},
    {"cu*CtxRecordEvent*", CLASS_SIGNAL, DETAIL_NONE},
    {"cuStreamWriteValue*", CLASS_SIGNAL, DETAIL_NONE},
    {"cuSignalExternalSemaphores*", CLASS_SIGNAL, DETAIL_NONE},

    {"cuStreamWaitEvent", CLASS_WAIT, DETAIL_STREAM_WAITS},
    {"cuEventSynchronize", CLASS_WAIT, DETAIL_WAIT_FOR_EVENT},
    {"cuStreamSynchronize", CLASS_WAIT, DETAIL_WAIT_FOR_STREAM},
    {"cuCtxSynchronize", CLASS_WAIT, DETAIL_WAIT_FOR_CURRENT_CONTEXT},
    {"cuCtxSynchronize_v2", CLASS_WAIT, DETAIL_WAIT_FOR_CONTEXT},
    {"cu*Synchronize*", CLASS_WAIT, DETAIL_NONE},
    {"cu*CtxWaitEvent*", CLASS_WAIT, DETAIL_NONE},
    {"cuStreamWaitValue*", CLASS_WAIT, DETAIL_NONE},
    {"cuWaitExternalSemaphores*", CLASS_WAIT, DETAIL_NONE},

    /* A node that is added by hand is charged to this call. */
    {"cuGraphAdd*Node*", CLASS_OTHER, DETAIL_NONE},
    {"cu*CtxDestroy*", CLASS_OTHER, DETAIL_END_CONTEXT},
    {"cuDevicePrimaryCtxReset*", CLASS_OTHER, DETAIL_END_CONTEXT},
    {"cuDevicePrimaryCtxRelease*", CLASS_OTHER, DETAIL_END_CONTEXT},
    {NULL, CLASS_OTHER, DETAIL_NONE},
};

static const struct rule runtime_rules[] = {
    {"cudaMemcpy*", CLASS_COPY, DETAIL_NONE},
    {"cudaMemset*", CLASS_COPY, DETAIL_NONE},
    {"cudaMem*Prefetch*", CLASS_COPY, DETAIL_NONE},
    {"cudaMalloc*", CLASS_ALLOCATE, DETAIL_NONE},
    {"cudaHostAlloc*", CLASS_ALLOCATE, DETAIL_NONE},
    {"cudaHostRegister*", CLASS_ALLOCATE, DETAIL_NONE},
    {"cudaFree*", CLASS_FREE, DETAIL_NONE},
    {"cudaHostUnregister*", CLASS_FREE, DETAIL_NONE},
    {"cudaLibraryLoad*", CLASS_COMPILE, DETAIL_NONE},
    {"cudaGraphInstantiate*", CLASS_COMPILE, DETAIL_NONE},
    {"cudaGraphExecUpdate*", CLASS_COMPILE, DETAIL_NONE},
    {"cudaGraphUpload*", CLASS_COMPILE, DETAIL_NONE},
    {"cudaEventRecord*", CLASS_SIGNAL, DETAIL_NONE},
    {"cudaSignalExternalSemaphores*", CLASS_SIGNAL, DETAIL_NONE},
    {"cuda*Synchronize*", CLASS_WAIT, DETAIL_NONE},
    {"cudaStreamWaitEvent*", CLASS_WAIT, DETAIL_NONE},
    {"cudaWaitExternalSemaphores*", CLASS_WAIT, DETAIL_NONE},
    {NULL, CLASS_OTHER, DETAIL_NONE},
};

struct domain {
    CUpti_CallbackDomain id;
    const struct rule *rules;
    struct cuda_function *functions;
    const struct api_table *table;
    enum publish_api streams;
    /* Every function is hooked. */
    bool is_whole;
    bool has_subscriber;
};

static struct cuda_function driver_functions[MAX_CALLBACKS], runtime_functions[MAX_CALLBACKS];

static struct domain domains[] = {
    {CUPTI_CB_DOMAIN_DRIVER_API, driver_rules, driver_functions, &cuda_driver_table,
     PUBLISH_CUDA_DRIVER, false, false},
    {CUPTI_CB_DOMAIN_RUNTIME_API, runtime_rules, runtime_functions, &cuda_runtime_table,
     PUBLISH_CUDA_RUNTIME, false, false},
};

static bool remove_per_thread_mark(char *name)
{
    char *mark = strstr(name, "_ptsz");
    if (!mark)
        mark = strstr(name, "_ptds");
    if (mark)
        memmove(mark, mark + strlen("_ptsz"), strlen(mark) - strlen("_ptsz") + 1);
    return mark != NULL;
}

static bool matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static void describe(const char *name, struct cuda_function *function)
{
    function->is_published = !matches("cu?(da)GetError@(Name|String)*", name);
    function->has_no_result = matches("@(cudaGetError|cudaCreateChannelDesc|__cuda)*", name) &&
                              !matches("__cuda@(Launch|Pop|GetKernel)*", name);
    if (matches("cu?(da)Launch?(Cooperative)Kernel?(Ex|ExC)?(_*)", name))
        function->naming = NAMING_LAUNCH;
    else if (matches("@(cuModuleGetFunction|cu?(da)LibraryGetKernel)?(_*)", name))
        function->naming = NAMING_LOOKUP;
}

static void classify(const char *full_name, const struct rule *rule, struct cuda_function *function)
{
    char name[MAX_NAME];
    snprintf(name, sizeof(name), "%s", full_name);
    bool per_thread = remove_per_thread_mark(name);
    function->name = full_name;
    /* The cu64 functions were never public. */
    if (strncmp(name, "cu64", strlen("cu64")) == 0)
        return;
    while (rule->pattern && !matches(rule->pattern, name))
        rule++;
    function->role = cuda_role_of(name);
    if (!rule->pattern ||
        (agent_settings.sampling.is_light && rule->function_class != CLASS_LAUNCH))
        return;

    function->is_work = true;
    function->function_class = rule->function_class;
    function->detail = rule->detail;
    function->per_thread = per_thread;
    /* Migrations of managed memory are not among the records. */
    bool has_record = settings_have_timeline(&agent_settings) && !strstr(name, "Prefetch");
    function->issues_work =
        rule->function_class == CLASS_LAUNCH || (rule->function_class == CLASS_COPY && has_record);
    function->blocks =
        strstr(name, "Synchronize") || (strstr(name, "Memcpy") && !strstr(name, "Async"));
}

static enum cuda_control control_of(const char *name)
{
    if (agent_settings.capture != CAPTURE_API || !matches("cu?(da)Profiler@(Start|Stop)*", name))
        return CONTROL_NONE;
    return strstr(name, "Start") ? CONTROL_START : CONTROL_STOP;
}

static enum cuda_watch watch_of(const char *name)
{
    if (matches("cuCtx@(SetCurrent|PushCurrent|Create)*", name))
        return WATCH_THREAD;
    if (matches("cuStream@(Begin|End)Capture*", name))
        return WATCH_CAPTURE;
    if (matches("cu?(GreenCtx)StreamCreate?(WithPriority)", name))
        return WATCH_STREAM_BEGINS;
    if (matches("cu@(IpcOpenMemHandle|Mem?(Pool)ImportFromShareableHandle|ImportExternalMemory)*",
                name))
        return WATCH_IMPORT;
    return matches("cuStreamDestroy*", name) ? WATCH_STREAM_ENDS : WATCH_NONE;
}

static bool can_rest(const struct cuda_function *function)
{
    if (!function->is_work)
        return !function->control && !function->watch && function->role != ROLE_UNLOAD &&
               function->naming != NAMING_LOOKUP;
    return function->function_class == CLASS_LAUNCH || function->function_class == CLASS_COPY ||
           function->function_class == CLASS_WAIT || function->function_class == CLASS_SIGNAL;
}

static void init_domain(struct domain *domain)
{
    domain->has_subscriber = publish_open(domain->streams);
    domain->is_whole = domain->has_subscriber || agent_settings.api != API_WORK;
    for (uint32_t callback = 1; callback < MAX_CALLBACKS; callback++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(domain->id, callback, &name) != CUPTI_SUCCESS || !name)
            continue;
        struct cuda_function *function = &domain->functions[callback];
        function->table = domain->table;
        function->streams = domain->streams;
        function->control = control_of(name);
        function->watch = watch_of(name);
        classify(name, domain->rules, function);
        if (domain->is_whole) {
            /* Names change between releases, and ids do not. */
            function->description = api_function_at(domain->table, callback);
            describe(name, function);
        }
        function->can_rest = can_rest(function);
    }
}

bool cuda_functions_init(void)
{
    for (size_t d = 0; d < ARRAY_LENGTH(domains); d++)
        init_domain(&domains[d]);
    bool has_launches = driver_functions[CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel].name != NULL;
    return has_launches || cupti_check(CUPTI_ERROR_NOT_COMPATIBLE, "cuptiGetCallbackName");
}

static bool is_wanted(const struct domain *domain, const struct cuda_function *function)
{
    return function->name && (domain->is_whole || function->is_work || function->control ||
                              function->role || function->watch);
}

static bool set_hook(const struct domain *domain, uint32_t callback, bool is_on)
{
    struct cuda_function *function = &domain->functions[callback];
    if (function->is_hooked == is_on)
        return true;
    function->is_hooked = is_on;
    CUptiResult result = cupti.EnableCallback(is_on, cupti.subscriber, domain->id, callback);
    /* A CUPTI of a later minor release names functions that the driver does not have. */
    bool is_absent = result == CUPTI_ERROR_INVALID_PARAMETER &&
                     callback != CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
    return is_absent || cupti_check(result, "cuptiEnableCallback");
}

static bool hook_each(const struct domain *domain, bool with_resting)
{
    for (uint32_t callback = 1; callback < MAX_CALLBACKS; callback++) {
        const struct cuda_function *function = &domain->functions[callback];
        if (is_wanted(domain, function) && (with_resting || !function->can_rest) &&
            !set_hook(domain, callback, true))
            return false;
    }
    return true;
}

/*
 * Only the driver's hooks ever change. With release 13.0, one of the runtime's that went on beside
 * other threads' calls has crashed the process.
 */
static bool can_switch(const struct domain *domain)
{
    return domain->id == CUPTI_CB_DOMAIN_DRIVER_API && !domain->has_subscriber;
}

static bool enable_domain(const struct domain *domain, bool is_in_window)
{
    bool with_resting = is_in_window || !can_switch(domain);
    if (!domain->is_whole || !with_resting)
        return hook_each(domain, with_resting);
    for (uint32_t callback = 1; callback < MAX_CALLBACKS; callback++)
        domain->functions[callback].is_hooked = true;
    return CUPTI_TRY(EnableDomain, true, cupti.subscriber, domain->id);
}

bool cuda_functions_enable(bool is_in_window)
{
    return enable_domain(&domains[0], is_in_window) && enable_domain(&domains[1], is_in_window);
}

bool cuda_functions_wake(void)
{
    return hook_each(&domains[0], true);
}

void cuda_functions_rest(void)
{
    for (uint32_t callback = 1; callback < MAX_CALLBACKS && can_switch(&domains[0]); callback++) {
        const struct cuda_function *function = &driver_functions[callback];
        if (function->can_rest && function->function_class != CLASS_WAIT)
            set_hook(&domains[0], callback, false);
    }
}

struct cuda_function *cuda_function_find(CUpti_CallbackDomain domain, CUpti_CallbackId callback)
{
    struct cuda_function *functions =
        domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_functions : runtime_functions;
    return callback < MAX_CALLBACKS && functions[callback].name ? &functions[callback] : NULL;
}

uint32_t cuda_function_define(struct cuda_function *function)
{
    /* It comes before the lock of the definitions. A forked child never gets here. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct map ids_by_name;

    char name[MAX_NAME];
    size_t start = strspn(function->name, "_");
    snprintf(name, sizeof(name), "%.*s", (int)(start + strcspn(function->name + start, "_")),
             function->name);
    uint32_t key = define_string(name);

    pthread_mutex_lock(&lock);
    uint32_t id = (uint32_t)map_get(&ids_by_name, key);
    if (!id) {
        id = define_function(SOURCE_CUDA, function->function_class, name);
        if (key && id && !map_try_put(&ids_by_name, key, id))
            agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    }
    pthread_mutex_unlock(&lock);
    function->id = id;
    return id;
}
