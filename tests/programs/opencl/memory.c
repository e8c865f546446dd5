/* Copies, fills, allocations and frees of known sizes. */
#include "scenario.h"
#include "session.h"

#include <CL/cl_ext.h>

/* The last three arguments of an enqueue function. */
#define NO_EVENTS 0, NULL, NULL
#define EXTENSION(name)                                                                            \
    ((name##_fn)clGetExtensionFunctionAddressForPlatform(session.platform, #name))

static struct session session;
static cl_command_queue queue;
static char host[4096];
static const size_t origin[3];
static const cl_int pattern[4];

static cl_mem create_buffer(cl_mem_flags flags, size_t size)
{
    cl_int error;
    cl_mem buffer = clCreateBuffer(session.context, flags, size, NULL, &error);
    CHECK(error);
    return buffer;
}

/* 16 by 16 pixels of 4 bytes. */
static cl_mem create_image(void)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_int error;
    cl_mem image = clCreateImage(session.context, 0, &format, &shape, NULL, &error);
    CHECK(error);
    return image;
}

static void buffers(void)
{
    cl_mem a = create_buffer(0, 4096), b = create_buffer(0, 2048);
    CHECK(clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, 1000, host, NO_EVENTS));
    CHECK(clEnqueueCopyBuffer(queue, a, b, 0, 0, 300, NO_EVENTS));
    CHECK(clEnqueueFillBuffer(queue, a, pattern, 4, 0, 64, NO_EVENTS));
    CHECK(clEnqueueReadBuffer(queue, b, CL_TRUE, 8, 20, host, NO_EVENTS));
    CHECK(clEnqueueWriteBufferRect(queue, a, CL_FALSE, origin, origin, (size_t[]){8, 4, 2}, 16, 0,
                                   0, 0, host, NO_EVENTS));
    CHECK(clEnqueueCopyBufferRect(queue, a, b, origin, origin, (size_t[]){8, 3, 1}, 16, 0, 0, 0,
                                  NO_EVENTS));
    CHECK(clEnqueueReadBufferRect(queue, a, CL_TRUE, origin, origin, (size_t[]){5, 2, 1}, 16, 0, 0,
                                  0, host, NO_EVENTS));
    CHECK(clEnqueueMigrateMemObjects(queue, 2, (cl_mem[]){a, b}, 0, NO_EVENTS));
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &b, CL_MIGRATE_MEM_OBJECT_HOST, NO_EVENTS));
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &a, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                     NO_EVENTS));
    CHECK(clFinish(queue));
}

static void map_and_unmap(cl_mem buffer, cl_map_flags flags, size_t size)
{
    void *pointer = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, size, NO_EVENTS, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS));
    CHECK(clFinish(queue));
}

static void maps(void)
{
    cl_mem buffer = create_buffer(0, 4096);
    map_and_unmap(buffer, CL_MAP_READ | CL_MAP_WRITE, 100);
    map_and_unmap(buffer, CL_MAP_READ, 200);
    map_and_unmap(buffer, CL_MAP_WRITE_INVALIDATE_REGION, 300);
}

static void images(void)
{
    cl_mem a = create_image(), b = create_image(), buffer = create_buffer(0, 4096);
    CHECK(clEnqueueWriteImage(queue, a, CL_FALSE, origin, (size_t[]){16, 16, 1}, 0, 0, host,
                              NO_EVENTS));
    CHECK(clEnqueueCopyImage(queue, a, b, origin, origin, (size_t[]){8, 8, 1}, NO_EVENTS));
    CHECK(clEnqueueCopyImageToBuffer(queue, a, buffer, origin, (size_t[]){4, 4, 1}, 0, NO_EVENTS));
    CHECK(clEnqueueCopyBufferToImage(queue, buffer, b, 0, origin, (size_t[]){4, 2, 1}, NO_EVENTS));
    CHECK(clEnqueueFillImage(queue, a, pattern, origin, (size_t[]){3, 3, 1}, NO_EVENTS));
    CHECK(
        clEnqueueReadImage(queue, b, CL_TRUE, origin, (size_t[]){5, 1, 1}, 0, 0, host, NO_EVENTS));
    size_t row;
    void *pointer = clEnqueueMapImage(queue, a, CL_TRUE, CL_MAP_WRITE, origin, (size_t[]){16, 2, 1},
                                      &row, NULL, NO_EVENTS, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, a, pointer, NO_EVENTS));
    CHECK(clFinish(queue));
}

static void svm(void)
{
    char *a = clSVMAlloc(session.context, 0, 4096, 0), *b = clSVMAlloc(session.context, 0, 512, 0);
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, a + 100, host, 1000, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, b, a + 4000, 96, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, b + 511, 1, NO_EVENTS));
    CHECK(clEnqueueSVMMemFill(queue, a, pattern, 4, 40, NO_EVENTS));
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, a, 70, NO_EVENTS));
    CHECK(clEnqueueSVMUnmap(queue, a, NO_EVENTS));
    CHECK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){b}, NULL, 0, NO_EVENTS));
    CHECK(clEnqueueSVMFree(queue, 1, (void *[]){b}, NULL, NULL, NO_EVENTS));
    CHECK(clFinish(queue));
    clSVMFree(session.context, a);
}

static void usm(void)
{
    cl_context context = session.context;
    char *pinned = EXTENSION(clHostMemAllocINTEL)(context, NULL, 1000, 0, NULL);
    char *device = EXTENSION(clDeviceMemAllocINTEL)(context, session.device, NULL, 2000, 0, NULL);
    char *shared = EXTENSION(clSharedMemAllocINTEL)(context, session.device, NULL, 3000, 0, NULL);
    clEnqueueMemcpyINTEL_fn copy = EXTENSION(clEnqueueMemcpyINTEL);
    CHECK(copy(queue, CL_FALSE, pinned, host, 10, NO_EVENTS));
    CHECK(copy(queue, CL_FALSE, device + 8, pinned, 20, NO_EVENTS));
    CHECK(copy(queue, CL_FALSE, shared, device, 30, NO_EVENTS));
    CHECK(copy(queue, CL_TRUE, host, device, 40, NO_EVENTS));
    CHECK(EXTENSION(clEnqueueMemFillINTEL)(queue, device, pattern, 4, 80, NO_EVENTS));
    CHECK(clFinish(queue));
    CHECK(EXTENSION(clMemFreeINTEL)(context, device));
    CHECK(EXTENSION(clMemBlockingFreeINTEL)(context, pinned));
}

/* A wait between the releases shows which of them freed the buffer. */
static void references(void)
{
    cl_mem buffer = create_buffer(0, 4096);
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, 128}, NULL);
    CHECK(clRetainMemObject(buffer));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clReleaseMemObject(buffer));
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(part));
    CHECK(clReleaseMemObject(create_image()));
    create_buffer(CL_MEM_ALLOC_HOST_PTR, 500);
    clCreateBuffer(session.context, 0, (size_t)1 << 50, NULL, NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(buffers),
        SCENARIO(maps),
        SCENARIO(images),
        SCENARIO(svm),
        SCENARIO(usm),
        SCENARIO(references),
        {0},
    };
    session = session_open();
    queue = session.queue;
    return run_scenario(scenarios, argc, argv);
}
