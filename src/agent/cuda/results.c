/* The names come from the headers: the runtime is often linked statically, out of our reach. */
#include "agent/cuda/results.h"

#include <stdatomic.h>
#include <stdio.h>

#include "agent/define.h"
#include "base/macros.h"

enum {
    MAX_RESULTS = 1000
};

struct result {
    uint32_t value;
    const char *name;
};

static const struct result driver_results[] = {
#include "cuda_driver_results.inc"
};

static const struct result runtime_results[] = {
#include "cuda_runtime_results.inc"
};

static uint32_t define_name(const struct result *results, size_t count, uint32_t value)
{
    for (size_t i = 0; i < count; i++)
        if (results[i].value == value)
            return define_string(results[i].name);
    char name[32];
    snprintf(name, sizeof(name), "CUDA error %u", value);
    return define_string(name);
}

uint32_t cuda_result_name(CUpti_CallbackDomain domain, uint32_t result)
{
    static _Atomic uint32_t ids[2][MAX_RESULTS];
    bool is_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    uint32_t id = result < MAX_RESULTS ? ids[is_driver][result] : 0;
    if (LIKELY(id))
        return id;
    id = is_driver ? define_name(driver_results, ARRAY_LENGTH(driver_results), result)
                   : define_name(runtime_results, ARRAY_LENGTH(runtime_results), result);
    if (result < MAX_RESULTS)
        ids[is_driver][result] = id;
    return id;
}
