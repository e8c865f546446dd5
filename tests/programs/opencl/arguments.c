/* Calls whose arguments a test knows. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"
#include "session.h"

#include <CL/cl_ext.h>

#define REFUSED(call) CHECK((call) == CL_SUCCESS)

static void query(const struct session *session)
{
    char text[64];
    size_t sizes[8], size;
    cl_device_type type;
    cl_uint number;
    CHECK(clGetKernelInfo(session->twice, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size));
    CHECK(clGetKernelInfo(session->twice, CL_KERNEL_FUNCTION_NAME, sizeof(text), text, NULL));
    CHECK(clGetKernelInfo(session->twice, CL_KERNEL_NUM_ARGS, sizeof(text), text, NULL));
    CHECK(clGetDeviceInfo(session->device, CL_DEVICE_TYPE, sizeof(type), &type, NULL));
    CHECK(clGetDeviceInfo(session->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof(sizes), sizes,
                          NULL));
    cl_device_id device = session->device;
    REFUSED(clGetDeviceInfo(device, 0x7777, sizeof(number), &number, NULL)); /* line: refused */
}

static void create_objects(const struct session *session)
{
    cl_int error;
    const cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    CHECK(clReleaseCommandQueue(
        clCreateCommandQueueWithProperties(session->context, session->device, profiled, NULL)));
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
    CHECK(clReleaseMemObject(clCreateImage(
        session->context, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, &format, &shape, NULL, NULL)));
    CHECK(clCreateBuffer(session->context, 1 << 30 | CL_MEM_READ_ONLY, 0, NULL, &error) != NULL);
    CHECK(clReleaseContext(clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)));
}

static void known(void)
{
    struct session session = session_open();
    cl_event filled, launched;
    CHECK(clEnqueueFillBuffer(session.queue, session.buffer, "\x01\x02\x03\xff", 4, 0, 16, 0, NULL,
                              &filled));
    LAUNCH_AFTER(session.queue, session.increment, 1, &filled, &launched);
    CHECK(clWaitForEvents(1, &launched));
    query(&session);
    create_objects(&session);
    printf("{\"queue\": \"%p\", \"buffer\": \"%p\", \"kernel\": \"%p\", \"filled\": \"%p\", "
           "\"launched\": \"%p\"}\n",
           (void *)session.queue, (void *)session.buffer, (void *)session.increment, (void *)filled,
           (void *)launched);
    CHECK(clReleaseEvent(filled));
    CHECK(clReleaseEvent(launched));
    session_close(&session);
}

/* The runtime refuses each of these calls before it looks at the bad pointer. */
static void wild(void)
{
    struct session session = session_open();
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *forbidden = pages + page;
    memset(pages, 'x', page);
    CHECK(mprotect(forbidden, page, PROT_NONE));

    const void *const pointers[] = {(void *)16, forbidden, forbidden - 3, (void *)-4};
    for (size_t i = 0; i < sizeof(pointers) / sizeof(pointers[0]); i++) {
        CHECK(clCreateKernel(NULL, pointers[i], NULL) != NULL);
        REFUSED(clEnqueueNDRangeKernel(session.queue, session.idle, 7, NULL, pointers[i], NULL, 0,
                                       NULL, (cl_event *)pointers[i]));
    }
    forbidden[-1] = '\0';
    CHECK(clCreateKernel(session.program, forbidden - 3, NULL) != NULL);
    session_close(&session);
}

static void large(void)
{
    enum {
        COUNT = 100
    };
    struct session session = session_open();
    static char name[5000];
    const char *sources[COUNT];
    cl_event events[COUNT], event = clCreateUserEvent(session.context, NULL);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    memset(name, 'n', sizeof(name) - 1);
    for (size_t i = 0; i < COUNT; i++) {
        sources[i] = name;
        events[i] = event;
    }
    CHECK(clWaitForEvents(COUNT, events));
    CHECK(clReleaseProgram(clCreateProgramWithSource(session.context, COUNT, sources, NULL, NULL)));
    CHECK(clCreateKernel(session.program, name, NULL) != NULL);
    CHECK(clCreateKernel(session.program, "a\"b\\c\n\x1b[0m\xff\xc3\xa9", NULL) != NULL);
    CHECK(clReleaseEvent(event));
    session_close(&session);
}

static void CL_CALLBACK leave(cl_program program, void *data)
{
    (void)data;
    CHECK(clRetainProgram(program));
    _exit(0);
}

static void unfinished(void)
{
    struct session session = session_open();
    cl_program program = clCreateProgramWithSource(
        session.context, 1, &(const char *){"kernel void k() {}"}, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-DNEVER_RETURNS", leave, NULL);
}

static void extension(void)
{
    struct session session = session_open();
    __typeof__(clCreateCommandBufferKHR) *create =
        clGetExtensionFunctionAddressForPlatform(session.platform, "clCreateCommandBufferKHR");
    __typeof__(clReleaseCommandBufferKHR) *release =
        clGetExtensionFunctionAddressForPlatform(session.platform, "clReleaseCommandBufferKHR");
    if (create && release)
        CHECK(release(create(1, &session.queue, NULL, NULL)));
    printf("%s\n", create && release ? "called" : "absent");
    session_close(&session);
}

static void *query_often(void *session)
{
    cl_uint count;
    for (int i = 0; i < 100000; i++)
        CHECK(clGetKernelInfo(((struct session *)session)->twice, CL_KERNEL_NUM_ARGS, sizeof(count),
                              &count, NULL));
    return NULL;
}

static void threads(void)
{
    struct session session = session_open();
    pthread_t others[3];
    for (size_t i = 0; i < 3; i++)
        CHECK(pthread_create(&others[i], NULL, query_often, &session));
    for (size_t i = 0; i < 3; i++)
        CHECK(pthread_join(others[i], NULL));
    session_close(&session);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(known),
        SCENARIO(wild),
        SCENARIO(large),
        SCENARIO(unfinished),
        SCENARIO(extension),
        SCENARIO(threads),
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
