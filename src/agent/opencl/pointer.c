#include "agent/opencl/pointer.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/opencl/enqueue.h"
#include "agent/opencl/route.h"

/* A tsearch tree of the live blocks. */
static void *blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Blocks that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct opencl_block *a = left, *b = right;
    return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

static struct opencl_block *find(const struct opencl_block *key)
{
    struct opencl_block **found = tfind(key, &blocks, compare);
    return found ? *found : NULL;
}

struct opencl_block opencl_block_at(const void *pointer)
{
    struct opencl_block block = {.size = NONE64, .kind = MEMORY_UNKNOWN};
    if (!agent_is_recording())
        return block;
    pthread_mutex_lock(&lock);
    const struct opencl_block *found = find(&(struct opencl_block){(uintptr_t)pointer, .size = 1});
    if (found)
        block = *found;
    pthread_mutex_unlock(&lock);
    return block;
}

static void discard(struct opencl_block *block)
{
    tdelete(block, &blocks, compare);
    free(block);
}

static void track(const struct opencl_block *block)
{
    struct opencl_block *copy = malloc(sizeof(*copy));
    if (copy)
        *copy = *block;
    pthread_mutex_lock(&lock);
    /* Blocks can go with their context, unannounced. */
    for (struct opencl_block *stale; (stale = find(block));)
        discard(stale);
    bool is_tracked = copy && tsearch(copy, &blocks, compare);
    pthread_mutex_unlock(&lock);
    if (!is_tracked) {
        free(copy);
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    }
}

static bool untrack(const void *pointer)
{
    pthread_mutex_lock(&lock);
    struct opencl_block *block = find(&(struct opencl_block){(uintptr_t)pointer, .size = 1});
    bool is_start = block && block->start == (uintptr_t)pointer;
    if (is_start)
        discard(block);
    pthread_mutex_unlock(&lock);
    return is_start;
}

static void *end_allocation(struct opencl_call call, void *pointer, cl_int error,
                            cl_context context, cl_device_id device, size_t size,
                            enum memory_kind kind)
{
    struct agent_thread *thread = opencl_call_enter(call);
    if (!thread)
        return pointer;
    struct opencl_block block = {.start = (uintptr_t)pointer, .size = size, .kind = kind};
    if (context && error != CL_INVALID_CONTEXT && error != CL_INVALID_DEVICE)
        block.device = opencl_device_id(context, device);
    if (pointer && size)
        track(&block);
    emit_allocation(thread, block.start, size, block.device, kind);
    opencl_call_emit_end(thread, error, OUTCOME_OK);
    agent_leave(thread);
    return pointer;
}

/* Before the real call: once the runtime has an address back, another thread can get it. */
static void emit_frees(struct opencl_call call, cl_uint count, void *const *pointers)
{
    struct agent_thread *thread = opencl_call_enter(call);
    if (!thread)
        return;
    for (cl_uint i = 0; i < count; i++) {
        if (untrack(pointers[i]))
            emit_free(thread, (uintptr_t)pointers[i]);
    }
    agent_leave(thread);
}

static struct opencl_call begin_free(enum opencl_function function, cl_context context,
                                     void *pointer)
{
    struct opencl_call call = opencl_call_begin(function, (struct call){0});
    if (context)
        emit_frees(call, 1, &pointer);
    return call;
}

void *hook_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clSVMAlloc, (struct call){0});
    void *pointer = opencl_next(context)->clSVMAlloc(context, flags, size, alignment);
    return end_allocation(call, pointer, pointer ? CL_SUCCESS : OPENCL_RETURNED_NULL, context, NULL,
                          size, MEMORY_MANAGED);
}

void hook_clSVMFree(cl_context context, void *pointer)
{
    struct opencl_call call = begin_free(OPENCL_clSVMFree, context, pointer);
    opencl_next(context)->clSVMFree(context, pointer);
    opencl_call_end(call, CL_SUCCESS);
}

cl_int hook_clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **pointers,
                             void(CL_CALLBACK *callback)(cl_command_queue, cl_uint, void **,
                                                         void *),
                             void *data, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin_untimed(&enqueue, OPENCL_REQUEST(clEnqueueSVMFree));
    cl_int result = enqueue.next->clEnqueueSVMFree(queue, count, pointers, callback, data,
                                                   wait_count, waits, event);
    /* A callback frees the blocks itself. */
    if (result == CL_SUCCESS && !callback)
        emit_frees(enqueue.call, count, pointers);
    return opencl_enqueue_end(&enqueue, result);
}

void *hook_clHostMemAllocINTEL(cl_context context, const cl_mem_properties_intel *properties,
                               size_t size, cl_uint alignment, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clHostMemAllocINTEL, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    void *pointer = OPENCL_NEXT_EXTENSION(clHostMemAllocINTEL, context)(context, properties, size,
                                                                        alignment, error);
    return end_allocation(call, pointer, *error, context, NULL, size, MEMORY_PINNED);
}

void *hook_clDeviceMemAllocINTEL(cl_context context, cl_device_id device,
                                 const cl_mem_properties_intel *properties, size_t size,
                                 cl_uint alignment, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clDeviceMemAllocINTEL, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    void *pointer = OPENCL_NEXT_EXTENSION(clDeviceMemAllocINTEL, context)(
        context, device, properties, size, alignment, error);
    return end_allocation(call, pointer, *error, context, device, size, MEMORY_DEVICE);
}

void *hook_clSharedMemAllocINTEL(cl_context context, cl_device_id device,
                                 const cl_mem_properties_intel *properties, size_t size,
                                 cl_uint alignment, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clSharedMemAllocINTEL, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    void *pointer = OPENCL_NEXT_EXTENSION(clSharedMemAllocINTEL, context)(
        context, device, properties, size, alignment, error);
    return end_allocation(call, pointer, *error, context, device, size, MEMORY_MANAGED);
}

cl_int hook_clMemFreeINTEL(cl_context context, void *pointer)
{
    struct opencl_call call = begin_free(OPENCL_clMemFreeINTEL, context, pointer);
    return opencl_call_end(call, OPENCL_NEXT_EXTENSION(clMemFreeINTEL, context)(context, pointer));
}

cl_int hook_clMemBlockingFreeINTEL(cl_context context, void *pointer)
{
    struct opencl_call call = begin_free(OPENCL_clMemBlockingFreeINTEL, context, pointer);
    cl_int result = OPENCL_NEXT_EXTENSION(clMemBlockingFreeINTEL, context)(context, pointer);
    return opencl_call_end(call, result);
}
