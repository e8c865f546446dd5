#include "agent/cuda/roles.h"

#include <fnmatch.h>
#include <string.h>

#include "agent/settings.h"
#include "base/macros.h"

enum cuda_role cuda_role_of(const char *driver_function)
{
    static const struct {
        const char *pattern;
        enum cuda_role role;
        bool for_sampling, for_counters;
    } rules[] = {
        {"cuLaunch?(Grid*|*Kernel*)", ROLE_KERNEL, true, true},
        {"cuGraphLaunch*", ROLE_GRAPH, true, true},
        {"cuMem@(cpy|set)*", ROLE_COPY, false, true},
        {"cuStreamBeginCapture*", ROLE_BEGIN_CAPTURE, true, true},
        {"cuStreamEndCapture*", ROLE_END_CAPTURE, true, true},
        {"cu@(Module|Library)Unload*", ROLE_UNLOAD, true, false},
        {"cu@(CtxDestroy|DevicePrimaryCtxRe@(set|lease))*", ROLE_END_CONTEXT, false, true},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        bool is_wanted = rules[i].role == ROLE_BEGIN_CAPTURE || rules[i].role == ROLE_END_CAPTURE ||
                         (rules[i].for_sampling && agent_settings.sampling.period) ||
                         (rules[i].for_counters && agent_settings.counters.list);
        if (is_wanted && fnmatch(rules[i].pattern, driver_function, FNM_EXTMATCH) == 0)
            return rules[i].role;
    }
    return ROLE_NONE;
}

bool cuda_is_collective(const CUpti_CallbackData *call)
{
    return call->symbolName &&
           (strstr(call->symbolName, "nccl") || strstr(call->symbolName, "nvshmem"));
}

/* A capture that went wrong ends too. One that the call did not find goes on, if there is one. */
bool cuda_has_ended_capture(enum cuda_role role, const CUpti_CallbackData *call)
{
    CUresult result = *(const CUresult *)call->functionReturnValue;
    if (role == ROLE_BEGIN_CAPTURE)
        return result != CUDA_SUCCESS;
    return role == ROLE_END_CAPTURE &&
           (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
            result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
}
