/* The agent as a loader layer. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/opencl/exit.h"
#include "agent/opencl/route.h"
#include "agent/opencl/wrapped.h"
#include "agent/settings.h"

#define HOOK_SLOT(name, class) .name = hook_##name,
const cl_icd_dispatch opencl_hooks = {OPENCL_CORE_FUNCTIONS(HOOK_SLOT)};

/* What lies under the layer. The first loader to ask sets it, before any hook can run. */
static const cl_icd_dispatch *_Atomic target;

const cl_icd_dispatch *opencl_next(const void *object)
{
    const cl_icd_dispatch *original = opencl_icd_original(object);
    if (original)
        return original;
    const cl_icd_dispatch *below = target;
    return below ? below : opencl_dispatch_of(object);
}

bool opencl_is_wanted(void)
{
    struct settings settings;
    settings_read(&settings);
    return settings.has_output && settings.sources & 1U << SOURCE_OPENCL;
}

cl_int opencl_answer(const void *answer, size_t size, size_t room, void *value, size_t *size_ret)
{
    if (value && room < size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, answer, size);
    if (size_ret)
        *size_ret = size;
    return CL_SUCCESS;
}

/* The agent's thread calls into the loader, so a program's dlclose must not unmap it. */
static void pin_library_of(void *function)
{
    Dl_info library;
    if (dladdr(function, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* A second loader in the process shares the first one's table, which dispatches on any object. */
static bool set_target(const cl_icd_dispatch *table, size_t slots)
{
    cl_icd_dispatch *copy = calloc(1, sizeof(*copy));
    if (!copy)
        return false;
    memcpy(copy, table, slots * sizeof(void *));
    pin_library_of((void *)copy->clGetEventInfo);
    const cl_icd_dispatch *none = NULL;
    if (!atomic_compare_exchange_strong(&target, &none, copy))
        free(copy);
    return true;
}

AGENT_EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size,
                                   void *param_value, size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "kernpath";
    if (param_name == CL_LAYER_API_VERSION)
        return opencl_answer(&version, sizeof(version), param_value_size, param_value,
                             param_value_size_ret);
    if (param_name == CL_LAYER_NAME)
        return opencl_answer(name, sizeof(name), param_value_size, param_value,
                             param_value_size_ret);
    return CL_INVALID_VALUE;
}

/* With every call, and with just those that a loader answers itself, which no vendor sees. */
static cl_icd_dispatch whole_layer, loader_layer;

static void fill_layers(void)
{
    opencl_entry_points(&whole_layer);
    loader_layer.clGetPlatformIDs = whole_layer.clGetPlatformIDs;
    loader_layer.clGetExtensionFunctionAddress = whole_layer.clGetExtensionFunctionAddress;
    loader_layer.clUnloadCompiler = whole_layer.clUnloadCompiler;
}

static cl_int init_layer(cl_uint slots, const cl_icd_dispatch *table, cl_uint *slots_ret,
                         const cl_icd_dispatch **layer_ret)
{
    static const cl_icd_dispatch no_hooks;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!table || !slots_ret || !layer_ret)
        return CL_INVALID_VALUE;
    *slots_ret = MIN_OF(slots, OPENCL_SLOT_COUNT);
    *layer_ret = &no_hooks;
    /* Hooks that are in the vendors' tables already leave the user's other layers in the path. */
    bool is_covered = opencl_icd_covers_all();
    if (opencl_is_wanted() && (!is_covered || opencl_wrappers_are_wanted()) &&
        set_target(table, *slots_ret)) {
        pthread_once(&once, fill_layers);
        *layer_ret = is_covered ? &loader_layer : &whole_layer;
    }
    return CL_SUCCESS;
}

AGENT_EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                cl_uint *num_entries_ret,
                                const cl_icd_dispatch **layer_dispatch_ret)
{
    return init_layer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

/* Recent Khronos loaders look for this name alone. Older headers do not declare it. */
cl_int clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                 cl_uint *num_entries_ret,
                                 const cl_icd_dispatch **layer_dispatch_ret,
                                 const cl_properties *properties);

AGENT_EXPORT cl_int clInitLayerWithProperties(cl_uint num_entries,
                                              const cl_icd_dispatch *target_dispatch,
                                              cl_uint *num_entries_ret,
                                              const cl_icd_dispatch **layer_dispatch_ret,
                                              const cl_properties *properties)
{
    (void)properties;
    return init_layer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}

cl_int clDeinitLayer(void);

/* Such a loader frees its tables next, which can be before the agent's exit handler has run. */
AGENT_EXPORT cl_int clDeinitLayer(void)
{
    if (target)
        opencl_exit_early();
    return CL_SUCCESS;
}
