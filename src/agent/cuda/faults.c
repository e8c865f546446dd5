#include "agent/cuda/faults.h"

#include <stdatomic.h>

#include "agent/agent.h"
#include "agent/cuda/activity.h"
#include "agent/cuda/library.h"
#include "agent/define.h"

/* The headers of release 12.2 lack these. */
enum {
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721,
};

/* The runtime's errors have the same values. */
static bool is_fault(int32_t result)
{
    switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case ERROR_TENSOR_MEMORY_LEAK:
        return true;
    default:
        return false;
    }
}

void cuda_faults_check(int32_t result, uint32_t name)
{
    static atomic_flag has_faulted = ATOMIC_FLAG_INIT;
    if (!is_fault(result) || atomic_flag_test_and_set(&has_faulted))
        return;
    struct wire_property property = {.key = define_string(PROPERTY_FAULT), .value = name};
    define_record(WIRE_PROPERTY, &property.header, sizeof(property));
    agent_notice(SEVERITY_WARNING, "device-fault",
                 "Work faulted on the GPU, with CUDA error %d. `kernpath report inflight` lists "
                 "the launches that can have caused it.",
                 (int)result);
    /* The program may abort at once, and all that is known to have finished is no suspect. */
    cuda_activity_flush();
}
