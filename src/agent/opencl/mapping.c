/*
 * Maps and unmaps, as the copies that they stand for. A map brings the region to the host unless
 * the program will overwrite all of it, and an unmap takes it back if it was mapped for writing.
 */
#include <pthread.h>

#include "agent/agent.h"
#include "agent/opencl/enqueue.h"
#include "agent/opencl/object.h"
#include "base/map.h"

/* The bytes that are mapped for writing, by address. OpenCL forbids two of these to overlap. */
static struct map writable;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static cl_int end_map(struct opencl_enqueue *enqueue, cl_int result, const void *pointer,
                      cl_map_flags flags, enum memory_kind kind, uint64_t size)
{
    bool writes = flags != CL_MAP_READ;
    /* Also outside a window: its unmap may be inside one. */
    struct agent_thread *thread = result == CL_SUCCESS && writes && size ? agent_enter() : NULL;
    if (thread) {
        pthread_mutex_lock(&lock);
        if (!map_try_put(&writable, (uintptr_t)pointer, size))
            agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        pthread_mutex_unlock(&lock);
        agent_leave(thread);
    }
    if (flags & CL_MAP_WRITE_INVALIDATE_REGION)
        return opencl_enqueue_end(enqueue, result);
    return opencl_enqueue_end_copy(enqueue, result, kind, MEMORY_UNKNOWN, size);
}

static cl_int end_unmap(struct opencl_enqueue *enqueue, cl_int result, const void *pointer,
                        enum memory_kind kind)
{
    uint64_t size = 0;
    if (result == CL_SUCCESS && agent_is_recording()) {
        pthread_mutex_lock(&lock);
        size = map_remove(&writable, (uintptr_t)pointer);
        pthread_mutex_unlock(&lock);
    }
    return opencl_enqueue_end_copy(enqueue, result, MEMORY_UNKNOWN, kind, size);
}

void *hook_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                              cl_map_flags flags, size_t offset, size_t size, cl_uint wait_count,
                              const cl_event *waits, cl_event *event, cl_int *error)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMapBuffer, .blocking = blocking));
    error = OPENCL_ERROR_SLOT(error);
    void *pointer = enqueue.next->clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size,
                                                     wait_count, waits, enqueue.event, error);
    end_map(&enqueue, *error, pointer, flags, MEMORY_DEVICE, size);
    return pointer;
}

void *hook_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                             cl_map_flags flags, const size_t *origin, const size_t *region,
                             size_t *row, size_t *slice, cl_uint wait_count, const cl_event *waits,
                             cl_event *event, cl_int *error)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMapImage, .blocking = blocking));
    error = OPENCL_ERROR_SLOT(error);
    void *pointer =
        enqueue.next->clEnqueueMapImage(queue, image, blocking, flags, origin, region, row, slice,
                                        wait_count, waits, enqueue.event, error);
    uint64_t size =
        *error == CL_SUCCESS && agent_is_recording() ? opencl_image_region_size(image, region) : 0;
    end_map(&enqueue, *error, pointer, flags, MEMORY_ARRAY, size);
    return pointer;
}

cl_int hook_clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem object, void *pointer,
                                    cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueUnmapMemObject));
    cl_int result = enqueue.next->clEnqueueUnmapMemObject(queue, object, pointer, wait_count, waits,
                                                          enqueue.event);
    return end_unmap(&enqueue, result, pointer, MEMORY_DEVICE);
}

cl_int hook_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags,
                            void *pointer, size_t size, cl_uint wait_count, const cl_event *waits,
                            cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueSVMMap, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueSVMMap(queue, blocking, flags, pointer, size, wait_count,
                                                  waits, enqueue.event);
    return end_map(&enqueue, result, pointer, flags, MEMORY_MANAGED, size);
}

cl_int hook_clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueSVMUnmap));
    cl_int result =
        enqueue.next->clEnqueueSVMUnmap(queue, pointer, wait_count, waits, enqueue.event);
    return end_unmap(&enqueue, result, pointer, MEMORY_MANAGED);
}
