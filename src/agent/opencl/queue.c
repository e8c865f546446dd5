#include "agent/opencl/queue.h"

#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/opencl/call.h"
#include "agent/opencl/route.h"
#include "base/hash.h"

/* Readers walk the buckets freely. The lock guards additions, and the numbering. */
static struct opencl_queue *_Atomic buckets[256];
static uint32_t queue_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct opencl_queue *_Atomic *bucket_of(cl_command_queue handle)
{
    return &buckets[hash_mix(0, (uintptr_t)handle) % ARRAY_LENGTH(buckets)];
}

struct opencl_queue *opencl_queue_find(cl_command_queue handle)
{
    struct opencl_queue *queue = *bucket_of(handle);
    while (queue && queue->handle != handle)
        queue = queue->next_in_bucket;
    return queue;
}

static struct opencl_queue *define(cl_command_queue handle, struct opencl_device *device,
                                   cl_command_queue_properties flags)
{
    struct opencl_queue *found = opencl_queue_find(handle);
    struct opencl_queue *queue = found ? found : calloc(1, sizeof(*queue));
    if (!queue) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    queue->id = define_queue(device->id, ++queue_count, NONE32);
    queue->device = device;
    queue->is_in_order = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->hides_profiling = queue->hides_properties = false;
    if (!found) {
        queue->handle = handle;
        queue->next_in_bucket = *bucket_of(handle);
        *bucket_of(handle) = queue;
    }
    return queue;
}

struct opencl_queue *opencl_queue_add(cl_command_queue handle)
{
    const cl_icd_dispatch *next = opencl_next(handle);
    cl_device_id device_handle;
    cl_command_queue_properties flags;
    if (next->clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device_handle,
                                    NULL) ||
        next->clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL))
        return NULL;
    struct opencl_device *device = opencl_device_of(device_handle);
    if (!device)
        return NULL;
    pthread_mutex_lock(&lock);
    struct opencl_queue *queue = define(handle, device, flags);
    pthread_mutex_unlock(&lock);
    return queue;
}

static bool is_recording(void)
{
    struct agent_thread *thread = opencl_enter();
    if (thread)
        agent_leave(thread);
    return thread;
}

/* Defines a new queue. `asked` is the program's list, if the runtime got another. */
static cl_command_queue created(cl_command_queue handle, bool hides_profiling,
                                const struct opencl_queue_properties *asked)
{
    if (!handle)
        return NULL;
    struct agent_thread *thread = opencl_enter();
    struct opencl_queue *queue = thread ? opencl_queue_add(handle) : opencl_queue_find(handle);
    if (queue) {
        queue->hides_profiling = hides_profiling;
        queue->hides_properties = asked;
        if (asked)
            queue->properties = *asked;
    }
    if (thread)
        agent_leave(thread);
    return handle;
}

/* When a request with profiling fails, the program's own decides what it gets. */
cl_command_queue hook_clCreateCommandQueue(cl_context context, cl_device_id device,
                                           cl_command_queue_properties flags, cl_int *error)
{
    const cl_icd_dispatch *next = opencl_next(context);
    if (!(flags & CL_QUEUE_PROFILING_ENABLE) && is_recording()) {
        cl_command_queue handle =
            next->clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
        if (handle)
            return created(handle, true, NULL);
    }
    return created(next->clCreateCommandQueue(context, device, flags, error), false, NULL);
}

/* False for a list that must stay as it is. */
static bool add_profiling(const cl_queue_properties *list, struct opencl_queue_properties *asked,
                          struct opencl_queue_properties *changed)
{
    size_t end = 0;
    *asked = (struct opencl_queue_properties){0};
    for (; list && list[end]; end += 2) {
        /* This pair, the agent's own and the final 0 must fit. */
        if (end + 5 > OPENCL_MAX_QUEUE_PROPERTIES)
            return false;
        asked->words[end] = list[end];
        asked->words[end + 1] = list[end + 1];
    }
    asked->length = list ? end + 1 : 0;

    *changed = *asked;
    cl_queue_properties *pair = changed->words;
    while (pair[0] && pair[0] != CL_QUEUE_PROPERTIES)
        pair += 2;
    if (pair[1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE))
        return false;
    pair[0] = CL_QUEUE_PROPERTIES;
    pair[1] |= CL_QUEUE_PROFILING_ENABLE;
    return true;
}

static cl_command_queue create_with_list(__typeof__(clCreateCommandQueueWithProperties) *create,
                                         cl_context context, cl_device_id device,
                                         const cl_queue_properties *list, cl_int *error)
{
    struct opencl_queue_properties asked, changed;
    if (context && is_recording() && add_profiling(list, &asked, &changed)) {
        cl_command_queue handle = create(context, device, changed.words, error);
        if (handle)
            return created(handle, true, &asked);
    }
    return created(create(context, device, list, error), false, NULL);
}

cl_command_queue hook_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                         const cl_queue_properties *list,
                                                         cl_int *error)
{
    return create_with_list(opencl_next(context)->clCreateCommandQueueWithProperties, context,
                            device, list, error);
}

cl_command_queue hook_clCreateCommandQueueWithPropertiesKHR(cl_context context, cl_device_id device,
                                                            const cl_queue_properties_khr *list,
                                                            cl_int *error)
{
    return create_with_list(OPENCL_NEXT_EXTENSION(clCreateCommandQueueWithPropertiesKHR, context),
                            context, device, list, error);
}

cl_int hook_clSetCommandQueueProperty(cl_command_queue handle, cl_command_queue_properties flags,
                                      cl_bool enable, cl_command_queue_properties *old_flags)
{
    struct opencl_queue *queue = opencl_queue_find(handle);
    cl_command_queue_properties kept = queue && !enable ? CL_QUEUE_PROFILING_ENABLE : 0;
    cl_int result =
        opencl_next(handle)->clSetCommandQueueProperty(handle, flags & ~kept, enable, old_flags);
    if (result != CL_SUCCESS || !queue)
        return result;
    if (old_flags && queue->hides_profiling)
        *old_flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    if (flags & CL_QUEUE_PROFILING_ENABLE)
        queue->hides_profiling = !enable;
    if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        queue->is_in_order = !enable;
    return result;
}
