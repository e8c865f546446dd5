/* Extension functions are in no dispatch table: the program gets a hook when it asks for one. */
#include <stdatomic.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/opencl/call.h"
#include "agent/opencl/route.h"
#include "agent/opencl/wrapped.h"
#include "agent/tables/opencl.h"

#define EXTENSION(name, class) {#name, OPENCL_##name, (void *)hook_##name},
static const struct extension {
    const char *name;
    enum opencl_function function;
    void *hook;
} extensions[] = {OPENCL_EXTENSION_FUNCTIONS(EXTENSION)};

/* One hook serves every vendor, and tells them apart by their objects' tables. Entries only grow.
 */
static struct vendor {
    const cl_icd_dispatch *_Atomic table;
    /* What the hooks call, and after those what the wrappers call. */
    void *_Atomic addresses[OPENCL_FUNCTION_COUNT + OPENCL_TABLE_SIZE];
} vendors[OPENCL_MAX_VENDORS];

static void *address_at(size_t index, const void *object)
{
    /* Any vendor can refuse an object that is nobody's. */
    void *any = NULL;
    for (size_t i = 0; i < OPENCL_MAX_VENDORS && vendors[i].table; i++) {
        void *address = vendors[i].addresses[index];
        if (address && object && vendors[i].table == opencl_dispatch_of(object))
            return address;
        if (!any)
            any = address;
    }
    return any;
}

void *opencl_extension_address(enum opencl_function function, const void *object)
{
    return address_at(function, object);
}

void *opencl_extension_under_wrapper(uint32_t number, const void *object)
{
    return address_at(OPENCL_FUNCTION_COUNT + number, object);
}

static bool remember(const cl_icd_dispatch *table, size_t index, void *address)
{
    for (size_t i = 0; i < OPENCL_MAX_VENDORS; i++) {
        const cl_icd_dispatch *found = NULL;
        if (atomic_compare_exchange_strong(&vendors[i].table, &found, table) || found == table) {
            vendors[i].addresses[index] = address;
            return true;
        }
    }
    return false;
}

static void warn_of_command_buffers(void)
{
    struct agent_thread *thread = opencl_enter();
    if (!thread)
        return;
    agent_notice(SEVERITY_WARNING, "opencl-command-buffer",
                 "the program looked up clEnqueueCommandBufferKHR; work that it runs from OpenCL "
                 "command buffers is not recorded, so enqueue it directly to see it");
    agent_leave(thread);
}

static void *hook_or_address(cl_platform_id platform, const char *name, void *address)
{
    for (size_t i = 0; i < ARRAY_LENGTH(extensions); i++) {
        if (strcmp(name, extensions[i].name) == 0 &&
            remember(opencl_dispatch_of(platform), extensions[i].function, address))
            return extensions[i].hook;
    }
    return address;
}

static void *wrapper_or_inner(cl_platform_id platform, const char *name, void *inner)
{
    const struct api_function *function = api_function_named(&opencl_table, name);
    uint32_t number = function ? (uint32_t)(function - opencl_table.functions) : 0;
    /* For a function of the dispatch table, a loader's own address leads to the wrapper. */
    if (number < OPENCL_SLOT_COUNT)
        return inner;
    /* A wrapper that cannot tell the vendors apart serves the first. */
    void *first = opencl_extension_under_wrapper(number, NULL);
    if (first && first != inner && !opencl_wrapper_knows_vendor(number))
        return inner;
    bool is_kept = remember(opencl_dispatch_of(platform), OPENCL_FUNCTION_COUNT + number, inner);
    return is_kept ? opencl_wrapper(number) : inner;
}

void *hook_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    void *address = opencl_next(platform)->clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!address || !platform)
        return address;
    if (strcmp(name, "clEnqueueCommandBufferKHR") == 0)
        warn_of_command_buffers();
    address = hook_or_address(platform, name, address);
    return opencl_wrappers_are_wanted() ? wrapper_or_inner(platform, name, address) : address;
}
