/* The driver's start, its devices and contexts, and what it tells CUPTI. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "double.h"

static const struct observer *_Atomic observer;
static const char *failing;
static _Atomic int64_t clock_step;
static CUcontext primary_contexts[MAX_DEVICES];
static _Thread_local CUcontext current_context, pushed_over;

__attribute__((constructor)) static void read_failure(void)
{
    failing = getenv("CUDA_DOUBLE_FAIL");
}

int double_failure(const char *function)
{
    if (!failing || strncmp(failing, function, strlen(function)) != 0)
        return 0;
    const char *rest = failing + strlen(function);
    return *rest == '=' ? (int)strtol(rest + 1, NULL, 10) : 0;
}

long double_setting(const char *variable, long fallback)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 0) : fallback;
}

void *double_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

static int read_by_system_call(clockid_t clock, struct timespec *time)
{
    return (int)syscall(SYS_clock_gettime, clock, time);
}

static int (*read_clock)(clockid_t, struct timespec *) = read_by_system_call;

__attribute__((constructor)) static void find_clock(void)
{
    read_clock = (__typeof__(read_clock))dlsym(RTLD_NEXT, "clock_gettime");
}

/* Takes the place of libc's, so that the time of day can be set for this process alone. */
int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = read_clock(clock_id, tp);
    if (result == 0 && clock_id == CLOCK_REALTIME)
        tp->tv_sec += clock_step / (int64_t)NS_PER_S;
    return result;
}

void double_step_clock(int64_t ns)
{
    clock_step += ns;
}

uint64_t double_now(void)
{
    return clock_read(CLOCK_REALTIME);
}

void double_observe(const struct observer *new_observer)
{
    observer = new_observer;
}

const struct observer *double_observer(void)
{
    return observer;
}

int double_enter(struct api_call *call)
{
    call->data.callbackSite = CUPTI_API_ENTER;
    call->data.context = current_context;
    call->data.contextUid = current_context ? current_context->id : 0;
    call->data.correlationData = &call->user_data;
    if (observer)
        observer->call(call);
    return double_failure(call->data.functionName);
}

int double_exit(struct api_call *call, int result)
{
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &result;
    if (observer)
        observer->call(call);
    call->data.functionReturnValue = NULL;
    return result;
}

void double_announce(CUpti_CallbackId callback, void *descriptor)
{
    CUpti_ResourceData data = {.context = current_context, .resourceDescriptor = descriptor};
    if (observer)
        observer->resource(callback, &data);
}

CUresult cuInit(unsigned Flags)
{
    (void)Flags;
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = !atomic_flag_test_and_set(&has_run) && path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    return double_failure("cuInit");
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)double_setting("CUDA_DOUBLE_DRIVER", 13000);
    return double_failure("cuDriverGetVersion");
}

static CUresult describe(const char **text)
{
    *text = "an error of the double";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    TRACED(cuGetErrorName, describe(pStr), error, pStr);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    TRACED(cuGetErrorString, describe(pStr), error, pStr);
}

CUresult cuDeviceGetCount(int *count)
{
    *count = (int)double_setting("CUDA_DOUBLE_DEVICES", 1);
    return *count <= MAX_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    int count;
    if (cuDeviceGetCount(&count) != CUDA_SUCCESS || ordinal < 0 || ordinal >= count)
        return CUDA_ERROR_INVALID_DEVICE;
    *device = ordinal;
    return double_failure("cuDeviceGet");
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "CUDA double %d", dev);
    return double_failure("cuDeviceGetName");
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    memset(uuid, 0xd0 + dev, sizeof(*uuid));
    return double_failure("cuDeviceGetUuid_v2");
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    (void)dev;
    *bytes = DEVICE_MEMORY_BYTES;
    return double_failure("cuDeviceTotalMem_v2");
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    (void)dev;
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = 1000000,
        [CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 1000000,
        [CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 128,
        [CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 1 << 20,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = MAX_BLOCK_THREADS,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = 32,
        [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 65536,
    };
    *pi = values[attrib];
    return double_failure("cuDeviceGetAttribute");
}

CUcontext double_context(void)
{
    return current_context;
}

static CUresult set_context(CUcontext context)
{
    current_context = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    TRACED(cuCtxSetCurrent, set_context(ctx), ctx);
}

/* One deep. */
CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    pushed_over = current_context;
    return set_context(ctx);
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    *pctx = current_context;
    return set_context(pushed_over);
}

static void announce_context(CUpti_CallbackId callback, CUcontext context)
{
    if (observer)
        observer->resource(callback, &(CUpti_ResourceData){.context = context});
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    static uint32_t last_id;
    if (!primary_contexts[dev]) {
        CUcontext context = double_allocate(sizeof(*context));
        *context = (struct CUctx_st){.id = ++last_id, .device = (uint32_t)dev};
        context->null_stream = double_create_stream(context);
        primary_contexts[dev] = context;
        announce_context(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context);
    }
    *pctx = primary_contexts[dev];
    return CUDA_SUCCESS;
}

static CUresult reset(CUdevice device)
{
    CUcontext context = primary_contexts[device];
    if (!context)
        return CUDA_SUCCESS;
    double_wait_for_context(context);
    announce_context(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
    double_announce(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, NULL);
    for (CUstream stream = context->streams, next; stream; stream = next) {
        next = stream->next;
        free(stream);
    }
    if (current_context == context)
        current_context = NULL;
    free(context);
    primary_contexts[device] = NULL;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev)
{
    TRACED(cuDevicePrimaryCtxReset_v2, reset(dev), dev);
}
