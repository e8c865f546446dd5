/* Copies and fills of buffers and images. */
#include "agent/opencl/enqueue.h"
#include "agent/opencl/object.h"

static uint64_t rectangle_size(const struct opencl_enqueue *enqueue, cl_int result,
                               const size_t *region)
{
    return opencl_enqueue_accepted(enqueue, result) ? region[0] * region[1] * region[2] : 0;
}

static uint64_t image_size(const struct opencl_enqueue *enqueue, cl_int result, cl_mem image,
                           const size_t *region)
{
    return opencl_enqueue_accepted(enqueue, result) ? opencl_image_region_size(image, region) : 0;
}

cl_int hook_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                size_t offset, size_t size, void *host, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueReadBuffer, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host,
                                                      wait_count, waits, enqueue.event);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_DEVICE, MEMORY_UNKNOWN, size);
}

cl_int hook_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                 size_t offset, size_t size, const void *host, cl_uint wait_count,
                                 const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueWriteBuffer, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host,
                                                       wait_count, waits, enqueue.event);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_UNKNOWN, MEMORY_DEVICE, size);
}

cl_int hook_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                size_t to_offset, size_t size, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueCopyBuffer));
    cl_int result = enqueue.next->clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size,
                                                      wait_count, waits, enqueue.event);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_DEVICE, MEMORY_DEVICE, size);
}

cl_int hook_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                                size_t pattern_size, size_t offset, size_t size, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueFillBuffer));
    cl_int result = enqueue.next->clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset,
                                                      size, wait_count, waits, enqueue.event);
    return opencl_enqueue_end_fill(&enqueue, result, MEMORY_DEVICE, size);
}

cl_int hook_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                    const size_t *buffer_origin, const size_t *host_origin,
                                    const size_t *region, size_t buffer_row, size_t buffer_slice,
                                    size_t host_row, size_t host_slice, void *host,
                                    cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueReadBufferRect, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueReadBufferRect(
        queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row, buffer_slice,
        host_row, host_slice, host, wait_count, waits, enqueue.event);
    uint64_t size = rectangle_size(&enqueue, result, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_DEVICE, MEMORY_UNKNOWN, size);
}

cl_int hook_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                     const size_t *buffer_origin, const size_t *host_origin,
                                     const size_t *region, size_t buffer_row, size_t buffer_slice,
                                     size_t host_row, size_t host_slice, const void *host,
                                     cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueWriteBufferRect, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueWriteBufferRect(
        queue, buffer, blocking, buffer_origin, host_origin, region, buffer_row, buffer_slice,
        host_row, host_slice, host, wait_count, waits, enqueue.event);
    uint64_t size = rectangle_size(&enqueue, result, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_UNKNOWN, MEMORY_DEVICE, size);
}

cl_int hook_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                                    const size_t *from_origin, const size_t *to_origin,
                                    const size_t *region, size_t from_row, size_t from_slice,
                                    size_t to_row, size_t to_slice, cl_uint wait_count,
                                    const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueCopyBufferRect));
    cl_int result = enqueue.next->clEnqueueCopyBufferRect(
        queue, from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice,
        wait_count, waits, enqueue.event);
    uint64_t size = rectangle_size(&enqueue, result, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_DEVICE, MEMORY_DEVICE, size);
}

cl_int hook_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                               const size_t *origin, const size_t *region, size_t row, size_t slice,
                               void *host, cl_uint wait_count, const cl_event *waits,
                               cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueReadImage, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueReadImage(queue, image, blocking, origin, region, row,
                                                     slice, host, wait_count, waits, enqueue.event);
    uint64_t size = image_size(&enqueue, result, image, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_ARRAY, MEMORY_UNKNOWN, size);
}

cl_int hook_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking,
                                const size_t *origin, const size_t *region, size_t row,
                                size_t slice, const void *host, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueWriteImage, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueWriteImage(
        queue, image, blocking, origin, region, row, slice, host, wait_count, waits, enqueue.event);
    uint64_t size = image_size(&enqueue, result, image, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_UNKNOWN, MEMORY_ARRAY, size);
}

cl_int hook_clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *region, cl_uint wait_count, const cl_event *waits,
                               cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueCopyImage));
    cl_int result = enqueue.next->clEnqueueCopyImage(queue, from, to, from_origin, to_origin,
                                                     region, wait_count, waits, enqueue.event);
    uint64_t size = image_size(&enqueue, result, from, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_ARRAY, MEMORY_ARRAY, size);
}

cl_int hook_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                       const size_t *origin, const size_t *region, size_t offset,
                                       cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueCopyImageToBuffer));
    cl_int result = enqueue.next->clEnqueueCopyImageToBuffer(
        queue, image, buffer, origin, region, offset, wait_count, waits, enqueue.event);
    uint64_t size = image_size(&enqueue, result, image, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_ARRAY, MEMORY_DEVICE, size);
}

cl_int hook_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image,
                                       size_t offset, const size_t *origin, const size_t *region,
                                       cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueCopyBufferToImage));
    cl_int result = enqueue.next->clEnqueueCopyBufferToImage(
        queue, buffer, image, offset, origin, region, wait_count, waits, enqueue.event);
    uint64_t size = image_size(&enqueue, result, image, region);
    return opencl_enqueue_end_copy(&enqueue, result, MEMORY_DEVICE, MEMORY_ARRAY, size);
}

cl_int hook_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *color,
                               const size_t *origin, const size_t *region, cl_uint wait_count,
                               const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueFillImage));
    cl_int result = enqueue.next->clEnqueueFillImage(queue, image, color, origin, region,
                                                     wait_count, waits, enqueue.event);
    uint64_t size = image_size(&enqueue, result, image, region);
    return opencl_enqueue_end_fill(&enqueue, result, MEMORY_ARRAY, size);
}

cl_int hook_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                       cl_mem_migration_flags flags, cl_uint wait_count,
                                       const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMigrateMemObjects));
    cl_int result = enqueue.next->clEnqueueMigrateMemObjects(queue, count, objects, flags,
                                                             wait_count, waits, enqueue.event);
    uint64_t total = 0;
    for (cl_uint i = 0; opencl_enqueue_accepted(&enqueue, result) && i < count; i++)
        total = opencl_add_sizes(total, opencl_object_size(objects[i]));
    return opencl_enqueue_end_migration(&enqueue, result, flags, MEMORY_DEVICE, total);
}
