/* Extension functions are in no dispatch table: the program gets a hook when it asks for one. */
#include <stdatomic.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/opencl/call.h"
#include "agent/opencl/route.h"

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
    void *_Atomic addresses[OPENCL_FUNCTION_COUNT];
} vendors[OPENCL_MAX_VENDORS];

void *opencl_extension_address(enum opencl_function function, const void *object)
{
    /* Any vendor can refuse an object that is nobody's. */
    void *any = NULL;
    for (size_t i = 0; i < OPENCL_MAX_VENDORS && vendors[i].table; i++) {
        void *address = vendors[i].addresses[function];
        if (address && object && vendors[i].table == opencl_dispatch_of(object))
            return address;
        if (!any)
            any = address;
    }
    return any;
}

static bool remember(const cl_icd_dispatch *table, enum opencl_function function, void *address)
{
    for (size_t i = 0; i < OPENCL_MAX_VENDORS; i++) {
        const cl_icd_dispatch *found = NULL;
        if (atomic_compare_exchange_strong(&vendors[i].table, &found, table) || found == table) {
            vendors[i].addresses[function] = address;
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

void *hook_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    void *address = opencl_next(platform)->clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!address || !platform)
        return address;
    if (strcmp(name, "clEnqueueCommandBufferKHR") == 0)
        warn_of_command_buffers();
    for (size_t i = 0; i < ARRAY_LENGTH(extensions); i++) {
        if (strcmp(name, extensions[i].name) == 0 &&
            remember(opencl_dispatch_of(platform), extensions[i].function, address))
            return extensions[i].hook;
    }
    return address;
}
