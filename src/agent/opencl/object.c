/*
 * The lives of buffers, images and pipes. An object's address in the trace is its handle.
 *
 * It is freed when the program's last reference goes. A view (a sub-buffer, or an image made from
 * a buffer) allocates nothing, and holds a reference to the object that it shows.
 */
#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/opencl/call.h"
#include "agent/opencl/device.h"
#include "agent/opencl/object.h"
#include "agent/opencl/route.h"
#include "base/map.h"

struct object {
    uint64_t references;
    /* NULL unless it is a view. */
    cl_mem shown;
};

/* By handle. */
static struct map objects;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t opencl_object_size(cl_mem handle)
{
    size_t size;
    cl_int result =
        opencl_next(handle)->clGetMemObjectInfo(handle, CL_MEM_SIZE, sizeof(size), &size, NULL);
    return result == CL_SUCCESS ? size : NONE64;
}

uint64_t opencl_image_region_size(cl_mem image, const size_t *region)
{
    size_t pixel;
    if (opencl_next(image)->clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(pixel), &pixel,
                                           NULL) != CL_SUCCESS)
        return NONE64;
    return pixel * region[0] * region[1] * region[2];
}

static struct object *find(cl_mem handle)
{
    return map_pointer_of(map_get(&objects, (uintptr_t)handle));
}

static void add_reference(cl_mem handle)
{
    pthread_mutex_lock(&lock);
    struct object *object = find(handle);
    if (object)
        object->references++;
    pthread_mutex_unlock(&lock);
}

/* Returns the allocation that this frees, if any. */
static cl_mem drop_reference(cl_mem handle)
{
    cl_mem freed = NULL;
    pthread_mutex_lock(&lock);
    for (struct object *object; (object = find(handle)) && --object->references == 0;) {
        map_remove(&objects, (uintptr_t)handle);
        if (!object->shown)
            freed = handle;
        handle = object->shown;
        free(object);
    }
    pthread_mutex_unlock(&lock);
    return freed;
}

static void track(cl_mem handle, cl_mem shown)
{
    struct object *object = malloc(sizeof(*object));
    if (object)
        *object = (struct object){.references = 1, .shown = shown};
    add_reference(shown);
    pthread_mutex_lock(&lock);
    struct object *stale = find(handle);
    bool is_tracked = object && map_try_put(&objects, (uintptr_t)handle, map_value_of(object));
    pthread_mutex_unlock(&lock);
    free(is_tracked ? stale : object);
    if (!is_tracked)
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
}

struct creation {
    cl_context context;
    enum memory_kind kind;
    /* What was asked for, or NONE64 if only the runtime knows. */
    uint64_t bytes;
    /* Of an image that may be a view. */
    const cl_image_desc *description;
};

static struct creation buffer_creation(cl_context context, cl_mem_flags flags, size_t size)
{
    enum memory_kind kind = flags & CL_MEM_ALLOC_HOST_PTR ? MEMORY_PINNED : MEMORY_DEVICE;
    return (struct creation){context, kind, size, NULL};
}

static struct creation image_creation(cl_context context, const cl_image_desc *description)
{
    return (struct creation){context, MEMORY_ARRAY, NONE64, description};
}

static void describe(struct agent_thread *thread, cl_mem handle, cl_int error,
                     struct creation creation)
{
    cl_mem shown = handle && creation.description ? creation.description->buffer : NULL;
    if (handle)
        track(handle, shown);
    if (shown)
        return;
    uint64_t bytes =
        handle && creation.bytes == NONE64 ? opencl_object_size(handle) : creation.bytes;
    uint32_t device = error == CL_INVALID_CONTEXT ? 0 : opencl_device_id(creation.context, NULL);
    emit_allocation(thread, (uintptr_t)handle, bytes, device, creation.kind);
}

static cl_mem end_creation(struct opencl_call call, cl_mem handle, cl_int error,
                           struct creation creation)
{
    struct agent_thread *thread = opencl_call_enter(call);
    if (thread) {
        describe(thread, handle, error, creation);
        opencl_call_emit_end(thread, error, OUTCOME_OK);
        agent_leave(thread);
    }
    return handle;
}

cl_mem hook_clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                           cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clCreateBuffer, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem buffer = opencl_next(context)->clCreateBuffer(context, flags, size, host, error);
    return end_creation(call, buffer, *error, buffer_creation(context, flags, size));
}

cl_mem hook_clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                         cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    struct opencl_call call =
        opencl_call_begin(OPENCL_clCreateBufferWithProperties, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem buffer = opencl_next(context)->clCreateBufferWithProperties(context, properties, flags,
                                                                       size, host, error);
    return end_creation(call, buffer, *error, buffer_creation(context, flags, size));
}

cl_mem hook_clCreateBufferWithPropertiesINTEL(cl_context context,
                                              const cl_mem_properties_intel *properties,
                                              cl_mem_flags flags, size_t size, void *host,
                                              cl_int *error)
{
    struct opencl_call call =
        opencl_call_begin(OPENCL_clCreateBufferWithPropertiesINTEL, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem buffer = OPENCL_NEXT_EXTENSION(clCreateBufferWithPropertiesINTEL,
                                          context)(context, properties, flags, size, host, error);
    return end_creation(call, buffer, *error, buffer_creation(context, flags, size));
}

cl_mem hook_clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                          const cl_image_desc *description, void *host, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clCreateImage, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem image =
        opencl_next(context)->clCreateImage(context, flags, format, description, host, error);
    return end_creation(call, image, *error, image_creation(context, description));
}

cl_mem hook_clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                        cl_mem_flags flags, const cl_image_format *format,
                                        const cl_image_desc *description, void *host, cl_int *error)
{
    struct opencl_call call =
        opencl_call_begin(OPENCL_clCreateImageWithProperties, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem image = opencl_next(context)->clCreateImageWithProperties(
        context, properties, flags, format, description, host, error);
    return end_creation(call, image, *error, image_creation(context, description));
}

cl_mem hook_clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                            size_t width, size_t height, size_t row_pitch, void *host,
                            cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clCreateImage2D, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem image = opencl_next(context)->clCreateImage2D(context, flags, format, width, height,
                                                         row_pitch, host, error);
    return end_creation(call, image, *error, image_creation(context, NULL));
}

cl_mem hook_clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                            size_t width, size_t height, size_t depth, size_t row_pitch,
                            size_t slice_pitch, void *host, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clCreateImage3D, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem image = opencl_next(context)->clCreateImage3D(
        context, flags, format, width, height, depth, row_pitch, slice_pitch, host, error);
    return end_creation(call, image, *error, image_creation(context, NULL));
}

cl_mem hook_clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size,
                         cl_uint packet_count, const cl_pipe_properties *properties, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clCreatePipe, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_mem pipe = opencl_next(context)->clCreatePipe(context, flags, packet_size, packet_count,
                                                     properties, error);
    return end_creation(call, pipe, *error,
                        buffer_creation(context, 0, (size_t)packet_size * packet_count));
}

cl_mem hook_clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                              const void *region, cl_int *error)
{
    cl_mem view = opencl_next(buffer)->clCreateSubBuffer(buffer, flags, type, region, error);
    struct agent_thread *thread = view ? agent_enter() : NULL;
    if (thread) {
        track(view, buffer);
        agent_leave(thread);
    }
    return view;
}

cl_int hook_clRetainMemObject(cl_mem handle)
{
    cl_int result = opencl_next(handle)->clRetainMemObject(handle);
    if (result == CL_SUCCESS && agent_is_recording())
        add_reference(handle);
    return result;
}

/* The free is recorded first: once the runtime has the handle back, another thread can get it. */
cl_int hook_clReleaseMemObject(cl_mem handle)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clReleaseMemObject, (struct call){0});
    struct agent_thread *thread = opencl_call_enter(call);
    if (thread) {
        cl_mem freed = drop_reference(handle);
        if (freed)
            emit_free(thread, (uintptr_t)freed);
        agent_leave(thread);
    }
    return opencl_call_end(call, opencl_next(handle)->clReleaseMemObject(handle));
}
