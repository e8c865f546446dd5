/* Streams and events. Work takes effect when it is issued, and ends when its time has passed. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "double.h"

struct CUevent_st {
    uint64_t time;
};

/* Guards the lists of streams and their times. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int open_captures;
static atomic_bool is_capture_broken;
static _Atomic uint64_t fault_time = UINT64_MAX;
/* Work that has its times and has not reached the observer, and since when there has been some. */
static uint32_t unobserved_count;
static uint64_t unobserved_since;

uint64_t double_fault_time(void)
{
    return fault_time;
}

CUstream double_create_stream(CUcontext context)
{
    static uint32_t last_id = 6;
    CUstream stream = double_allocate(sizeof(*stream));
    pthread_mutex_lock(&lock);
    *stream = (struct CUstream_st){.context = context, .id = ++last_id, .next = context->streams};
    context->streams = stream;
    pthread_mutex_unlock(&lock);
    return stream;
}

CUstream double_stream(CUstream handle, bool per_thread)
{
    static _Thread_local CUstream own;
    if (handle == CU_STREAM_PER_THREAD || (!handle && per_thread))
        return own ? own : (own = double_create_stream(double_context()));
    return !handle || handle == CU_STREAM_LEGACY ? double_context()->null_stream : handle;
}

static CUresult create_stream(CUstream *stream, unsigned flags)
{
    if (flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *stream = double_create_stream(double_context());
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    TRACED(cuStreamCreate, create_stream(phStream, Flags), phStream, Flags);
}

CUresult cuStreamQuery(CUstream hStream)
{
    bool is_busy = double_stream(hStream, false)->busy_until > double_now();
    TRACED(cuStreamQuery, is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS, hStream);
}

static CUresult destroy_stream(CUstream stream)
{
    double_announce(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, NULL);
    pthread_mutex_lock(&lock);
    CUstream *link = &stream->context->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    pthread_mutex_unlock(&lock);
    free(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    TRACED(cuStreamDestroy_v2, destroy_stream(hStream), hStream);
}

void double_apply(const struct operation *operation)
{
    if (operation->kind == OPERATION_KERNEL && operation->to)
        __atomic_add_fetch((uint32_t *)operation->to, 1, __ATOMIC_RELAXED);
    else if (operation->kind == OPERATION_COPY)
        memmove(operation->to, operation->from, operation->bytes);
    else if (operation->kind == OPERATION_FILL)
        memset(operation->to, operation->value, operation->bytes);
}

void double_run(const struct operation *operation, CUstream stream)
{
    double_apply(operation);
    pthread_mutex_lock(&lock);
    uint64_t now = double_now();
    if (unobserved_count++ == 0)
        unobserved_since = now;
    uint64_t start = MAX_OF(now, stream->busy_until);
    stream->busy_until = start + operation->duration;
    if (operation->faults)
        fault_time = MIN_OF(fault_time, stream->busy_until - 1);
    pthread_mutex_unlock(&lock);
    long delay_ms = double_setting("CUDA_DOUBLE_LAUNCH_DELAY_MS", 0);
    if (delay_ms)
        sleep_for((uint64_t)delay_ms * NS_PER_MS);
    if (double_observer())
        double_observer()->work(operation, stream, start);
    pthread_mutex_lock(&lock);
    unobserved_count--;
    pthread_mutex_unlock(&lock);
}

uint64_t double_observed_until(void)
{
    pthread_mutex_lock(&lock);
    uint64_t until = unobserved_count ? unobserved_since : double_now();
    pthread_mutex_unlock(&lock);
    return until;
}

CUresult double_submit(const struct operation *operation, CUstream handle)
{
    CUstream stream = double_stream(handle, false);
    if (stream->capture)
        double_add_node(stream->capture, operation);
    else
        double_run(operation, stream);
    return CUDA_SUCCESS;
}

static CUresult wait_until(uint64_t time)
{
    time = MIN_OF(time, fault_time);
    for (uint64_t now = double_now(); now < time; now = double_now())
        sleep_for(time - now);
    return time == fault_time ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

static CUresult break_capture(void)
{
    is_capture_broken = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

void double_upset_capture(void)
{
    if (open_captures)
        break_capture();
}

static CUresult wait_for_stream(CUstream stream)
{
    return stream->capture ? break_capture() : wait_until(stream->busy_until);
}

CUresult double_wait_for_context(CUcontext context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (open_captures)
        return break_capture();
    uint64_t time = 0;
    pthread_mutex_lock(&lock);
    for (CUstream stream = context->streams; stream; stream = stream->next)
        time = MAX_OF(time, stream->busy_until);
    pthread_mutex_unlock(&lock);
    return wait_until(time);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    TRACED(cuStreamSynchronize, wait_for_stream(double_stream(hStream, false)), hStream);
}

CUresult cuProfilerStart(void)
{
    TRACED_IN(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStart,
              "cuProfilerStart", NO_SYMBOL, NULL, CUDA_SUCCESS);
}

CUresult cuProfilerStop(void)
{
    TRACED_IN(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, "cuProfilerStop",
              NO_SYMBOL, NULL, CUDA_SUCCESS);
}

CUresult cuCtxSynchronize(void)
{
    TRACED_IN(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
              "cuCtxSynchronize", NO_SYMBOL, NULL, double_wait_for_context(double_context()));
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    *phEvent = double_allocate(sizeof(**phEvent));
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    free(hEvent);
    return CUDA_SUCCESS;
}

static CUresult delay(uint64_t *time, uint64_t until)
{
    *time = MAX_OF(*time, until);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    TRACED(cuEventRecord, delay(&hEvent->time, double_stream(hStream, false)->busy_until), hEvent,
           hStream);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    TRACED(cuStreamWaitEvent, delay(&double_stream(hStream, false)->busy_until, hEvent->time),
           hStream, hEvent, Flags);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    TRACED(cuEventSynchronize, wait_until(hEvent->time), hEvent);
}

static CUresult begin_capture(CUstream stream)
{
    open_captures++;
    return cuGraphCreate(&stream->capture, 0);
}

static CUresult end_capture(CUstream stream, CUgraph *graph)
{
    *graph = stream->capture;
    stream->capture = NULL;
    open_captures--;
    return is_capture_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    TRACED(cuStreamBeginCapture_v2, begin_capture(hStream), hStream, mode);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    TRACED(cuStreamEndCapture, end_capture(hStream, phGraph), hStream, phGraph);
}
