/* Copies and fills by address. What the addresses were allocated as gives the direction. */
#include "agent/opencl/enqueue.h"
#include "agent/opencl/pointer.h"
#include "agent/opencl/route.h"

static cl_int end_copy(struct opencl_enqueue *enqueue, cl_int result, const void *from,
                       const void *to, size_t size)
{
    struct opencl_block source = opencl_block_at(from), target = opencl_block_at(to);
    if (source.kind == MEMORY_DEVICE && target.kind == MEMORY_DEVICE &&
        source.device != target.device)
        return opencl_enqueue_end_peer_copy(enqueue, result, size);
    return opencl_enqueue_end_copy(enqueue, result, source.kind, target.kind, size);
}

cl_int hook_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *to, const void *from,
                               size_t size, cl_uint wait_count, const cl_event *waits,
                               cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueSVMMemcpy, .blocking = blocking));
    cl_int result = enqueue.next->clEnqueueSVMMemcpy(queue, blocking, to, from, size, wait_count,
                                                     waits, enqueue.event);
    return end_copy(&enqueue, result, from, to, size);
}

cl_int hook_clEnqueueSVMMemFill(cl_command_queue queue, void *to, const void *pattern,
                                size_t pattern_size, size_t size, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueSVMMemFill));
    cl_int result = enqueue.next->clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size,
                                                      wait_count, waits, enqueue.event);
    return opencl_enqueue_end_fill(&enqueue, result, opencl_block_at(to).kind, size);
}

cl_int hook_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **pointers,
                                   const size_t *sizes, cl_mem_migration_flags flags,
                                   cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueSVMMigrateMem));
    cl_int result = enqueue.next->clEnqueueSVMMigrateMem(queue, count, pointers, sizes, flags,
                                                         wait_count, waits, enqueue.event);
    uint64_t total = 0;
    for (cl_uint i = 0; opencl_enqueue_accepted(&enqueue, result) && i < count; i++) {
        /* No size means the whole allocation. */
        uint64_t size = sizes && sizes[i] ? sizes[i] : opencl_block_at(pointers[i]).size;
        total = opencl_add_sizes(total, size);
    }
    return opencl_enqueue_end_migration(&enqueue, result, flags, MEMORY_MANAGED, total);
}

cl_int hook_clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocking, void *to,
                                 const void *from, size_t size, cl_uint wait_count,
                                 const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMemcpyINTEL, .blocking = blocking));
    cl_int result = OPENCL_NEXT_EXTENSION(clEnqueueMemcpyINTEL, queue)(
        queue, blocking, to, from, size, wait_count, waits, enqueue.event);
    return end_copy(&enqueue, result, from, to, size);
}

cl_int hook_clEnqueueMemFillINTEL(cl_command_queue queue, void *to, const void *pattern,
                                  size_t pattern_size, size_t size, cl_uint wait_count,
                                  const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMemFillINTEL));
    cl_int result = OPENCL_NEXT_EXTENSION(clEnqueueMemFillINTEL, queue)(
        queue, to, pattern, pattern_size, size, wait_count, waits, enqueue.event);
    return opencl_enqueue_end_fill(&enqueue, result, opencl_block_at(to).kind, size);
}

cl_int hook_clEnqueueMemsetINTEL(cl_command_queue queue, void *to, cl_int value, size_t size,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMemsetINTEL));
    cl_int result = OPENCL_NEXT_EXTENSION(clEnqueueMemsetINTEL, queue)(
        queue, to, value, size, wait_count, waits, enqueue.event);
    return opencl_enqueue_end_fill(&enqueue, result, opencl_block_at(to).kind, size);
}

cl_int hook_clEnqueueMigrateMemINTEL(cl_command_queue queue, const void *pointer, size_t size,
                                     cl_mem_migration_flags flags, cl_uint wait_count,
                                     const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueMigrateMemINTEL));
    cl_int result = OPENCL_NEXT_EXTENSION(clEnqueueMigrateMemINTEL, queue)(
        queue, pointer, size, flags, wait_count, waits, enqueue.event);
    return opencl_enqueue_end_migration(&enqueue, result, flags, MEMORY_MANAGED, size);
}
