/*
 * Stands in for CUPTI, by --cupti, so that --gpu-metrics can be switched behind the agent's back.
 * The agent finds all other functions in the real library, which this one needs.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

#include "agent/cuda/profiler_abi.h"

CUptiResult cuptiPmSamplingStart(struct profiler_object *call);
CUptiResult cuptiPmSamplingStop(struct profiler_object *call);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *sampler;
static bool is_off;

CUptiResult cuptiPmSamplingDecodeData(struct pm_decode *call)
{
    CUptiResult (*decode)(struct pm_decode *) = dlsym(RTLD_NEXT, __func__);
    pthread_mutex_lock(&lock);
    sampler = call->object;
    CUptiResult result = is_off ? CUPTI_SUCCESS : decode(call);
    pthread_mutex_unlock(&lock);
    return result;
}

CUptiResult switch_metrics(bool is_on)
{
    pthread_mutex_lock(&lock);
    struct profiler_object *call = PROFILER_PARAMETERS(profiler_object, .object = sampler);
    CUptiResult result = is_on ? cuptiPmSamplingStart(call) : cuptiPmSamplingStop(call);
    is_off = !is_on;
    pthread_mutex_unlock(&lock);
    return result;
}
