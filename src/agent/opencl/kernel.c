/* Building programs, and creating and launching kernels. */
#include "agent/opencl/kernel.h"

#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/opencl/enqueue.h"
#include "agent/opencl/route.h"
#include "base/map.h"

enum {
    MAX_KERNEL_DEVICES = 64
};

typedef void(CL_CALLBACK *build_callback)(cl_program program, void *data);

/* What is known of a kernel from its creation, in the shape of a map's value. */
union kernel_facts {
    struct {
        uint32_t name, static_shared_bytes;
    };
    uint64_t value;
};

/* By handle. An entry stays until another kernel has the same address. */
static struct map kernels;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

cl_int hook_clBuildProgram(cl_program program, cl_uint device_count, const cl_device_id *devices,
                           const char *options, build_callback callback, void *data)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clBuildProgram, (struct call){0});
    cl_int result = opencl_next(program)->clBuildProgram(program, device_count, devices, options,
                                                         callback, data);
    return opencl_call_end(call, result);
}

cl_int hook_clCompileProgram(cl_program program, cl_uint device_count, const cl_device_id *devices,
                             const char *options, cl_uint header_count, const cl_program *headers,
                             const char **header_names, build_callback callback, void *data)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clCompileProgram, (struct call){0});
    cl_int result =
        opencl_next(program)->clCompileProgram(program, device_count, devices, options,
                                               header_count, headers, header_names, callback, data);
    return opencl_call_end(call, result);
}

cl_program hook_clLinkProgram(cl_context context, cl_uint device_count, const cl_device_id *devices,
                              const char *options, cl_uint input_count, const cl_program *inputs,
                              build_callback callback, void *data, cl_int *error)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clLinkProgram, (struct call){0});
    error = OPENCL_ERROR_SLOT(error);
    cl_program program = opencl_next(context)->clLinkProgram(
        context, device_count, devices, options, input_count, inputs, callback, data, error);
    opencl_call_end(call, *error);
    return program;
}

static uint32_t define_name(cl_kernel kernel)
{
    const cl_icd_dispatch *next = opencl_next(kernel);
    size_t size;
    if (next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) != CL_SUCCESS)
        return 0;
    char *name = calloc(size + 1, 1);
    if (!name) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return 0;
    }
    cl_int result = next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, name, NULL);
    uint32_t id = result == CL_SUCCESS ? define_string(name) : 0;
    free(name);
    return id;
}

/* Returns how many, or 0 if it cannot tell. */
static size_t devices_of(cl_kernel kernel, cl_device_id devices[MAX_KERNEL_DEVICES])
{
    const cl_icd_dispatch *next = opencl_next(kernel);
    cl_program program;
    size_t size;
    if (next->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL) ||
        next->clGetProgramInfo(program, CL_PROGRAM_DEVICES,
                               MAX_KERNEL_DEVICES * sizeof(cl_device_id), devices, &size))
        return 0;
    return size / sizeof(cl_device_id);
}

/*
 * Before any argument is set, a kernel's local memory is what its source declares. Each device has
 * its own answer, or none if the program was not built for it. NONE32 unless they agree.
 */
static uint32_t declared_local_bytes(cl_kernel kernel)
{
    cl_device_id devices[MAX_KERNEL_DEVICES];
    size_t count = devices_of(kernel, devices);
    cl_ulong agreed = NONE32;
    for (size_t i = 0; i < count; i++) {
        cl_ulong bytes;
        if (opencl_next(kernel)->clGetKernelWorkGroupInfo(
                kernel, devices[i], CL_KERNEL_LOCAL_MEM_SIZE, sizeof(bytes), &bytes, NULL))
            continue;
        if (agreed != NONE32 && bytes != agreed)
            return NONE32;
        agreed = bytes;
    }
    return MIN_OF(agreed, NONE32);
}

static union kernel_facts facts_of_new(cl_kernel kernel)
{
    return (union kernel_facts){.name = define_name(kernel),
                                .static_shared_bytes = declared_local_bytes(kernel)};
}

static union kernel_facts facts_of(cl_kernel kernel)
{
    union kernel_facts facts = {0};
    if (agent_is_recording()) {
        pthread_mutex_lock(&lock);
        facts.value = map_get(&kernels, (uintptr_t)kernel);
        pthread_mutex_unlock(&lock);
    }
    if (!facts.value)
        facts.static_shared_bytes = NONE32;
    return facts;
}

uint32_t opencl_kernel_name(cl_kernel kernel)
{
    return facts_of(kernel).name;
}

/* `original` is the kernel that it is a clone of, or NULL. */
static cl_kernel remember(cl_kernel kernel, cl_kernel original)
{
    struct agent_thread *thread = kernel ? opencl_enter() : NULL;
    if (!thread)
        return kernel;
    union kernel_facts facts = original ? facts_of(original) : facts_of_new(kernel);
    pthread_mutex_lock(&lock);
    map_remove(&kernels, (uintptr_t)kernel);
    if (facts.name && !map_try_put(&kernels, (uintptr_t)kernel, facts.value))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    pthread_mutex_unlock(&lock);
    agent_leave(thread);
    return kernel;
}

cl_kernel hook_clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    return remember(opencl_next(program)->clCreateKernel(program, name, error), NULL);
}

cl_kernel hook_clCloneKernel(cl_kernel original, cl_int *error)
{
    return remember(opencl_next(original)->clCloneKernel(original, error), original);
}

cl_int hook_clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *created,
                                     cl_uint *count)
{
    cl_uint own_count = 0;
    if (created && !count)
        count = &own_count;
    cl_int result = opencl_next(program)->clCreateKernelsInProgram(program, room, created, count);
    for (cl_uint i = 0; result == CL_SUCCESS && created && i < MIN_OF(*count, room); i++)
        remember(created[i], NULL);
    return result;
}

static bool is_empty(cl_uint dimensions, const size_t *global)
{
    for (cl_uint i = 0; global && i < dimensions; i++) {
        if (global[i] == 0)
            return true;
    }
    return !global;
}

/* With no local size the runtime picks one, and does not tell. */
static struct launch_shape shape_of(union kernel_facts facts, cl_uint dimensions,
                                    const size_t *global, const size_t *local)
{
    struct launch_shape shape = unknown_launch_shape;
    shape.static_shared_bytes = facts.static_shared_bytes;
    for (cl_uint i = 0; local && i < ARRAY_LENGTH(shape.grid); i++) {
        size_t items = i < dimensions ? global[i] : 1;
        size_t group = i < dimensions ? local[i] : 1;
        if (group) {
            shape.block[i] = MIN_OF(group, NONE32);
            shape.grid[i] = MIN_OF((items + group - 1) / group, NONE32);
        }
    }
    return shape;
}

cl_int hook_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    union kernel_facts facts = facts_of(kernel);
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueNDRangeKernel, .name = facts.name));
    cl_int result = enqueue.next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global,
                                                         local, wait_count, waits, enqueue.event);
    if (!opencl_enqueue_accepted(&enqueue, result) || is_empty(dimensions, global))
        return opencl_enqueue_end(&enqueue, result);
    struct launch_shape shape = shape_of(facts, dimensions, global, local);
    return opencl_enqueue_end_kernel(&enqueue, result, &shape);
}

cl_int hook_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                          const cl_event *waits, cl_event *event)
{
    static const size_t one = 1;
    union kernel_facts facts = facts_of(kernel);
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue, OPENCL_REQUEST(clEnqueueTask, .name = facts.name));
    cl_int result = enqueue.next->clEnqueueTask(queue, kernel, wait_count, waits, enqueue.event);
    struct launch_shape shape = shape_of(facts, 1, &one, &one);
    return opencl_enqueue_end_kernel(&enqueue, result, &shape);
}

static uint32_t native_kernel_name(void)
{
    struct agent_thread *thread = opencl_enter();
    if (!thread)
        return 0;
    uint32_t name = define_string("(native kernel)");
    agent_leave(thread);
    return name;
}

cl_int hook_clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                                  void *arguments, size_t size, cl_uint object_count,
                                  const cl_mem *objects, const void **places, cl_uint wait_count,
                                  const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin(&enqueue,
                         OPENCL_REQUEST(clEnqueueNativeKernel, .name = native_kernel_name()));
    cl_int result =
        enqueue.next->clEnqueueNativeKernel(queue, function, arguments, size, object_count, objects,
                                            places, wait_count, waits, enqueue.event);
    return opencl_enqueue_end_kernel(&enqueue, result, &unknown_launch_shape);
}
