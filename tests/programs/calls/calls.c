/* opencl_calls SCENE [NUMBER]: known sequences of calls. It prints "done" at the end. */
#include <pthread.h>
#include <string.h>

#include "session.h"

enum {
    THREADS = 4,
};

static cl_platform_id platform;
static cl_context context;
static long number;

/* The call's place in its thread's sequence shows as `param_value_size`. */
static void *count(void *unused)
{
    for (long i = 0; i < number; i++)
        CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, (size_t)i, NULL, NULL));
    return unused;
}

static void many(void)
{
    count(NULL);
}

static void threads(void)
{
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&all[i], NULL, count, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(all[i], NULL));
}

/* Goes on after each line of its input, with NUMBER calls and a line of its own. */
static void bursts(void)
{
    while (getchar() != EOF) {
        count(NULL);
        puts("burst");
        fflush(stdout);
    }
}

static void allocate(size_t size)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_ONLY, size, NULL, NULL); /* line: create */
    if (buffer)
        CHECK(clReleaseMemObject(buffer));
}

static void failures(void)
{
    allocate(4096);
    for (int i = 0; i < 3; i++)
        allocate(0);                               /* line: thrice */
    allocate(0);                                   /* line: once */
    clGetPlatformInfo(platform, 0, 0, NULL, NULL); /* line: query */
}

static void *release_after_input(void *event)
{
    count(NULL);
    getchar();
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

/* The main thread waits in a call until there is input; another makes NUMBER calls meanwhile. */
static void hang(void)
{
    cl_event event = clCreateUserEvent(context, NULL);
    pthread_t other;
    CHECK(pthread_create(&other, NULL, release_after_input, event));
    CHECK(clWaitForEvents(1, &event));
    CHECK(pthread_join(other, NULL));
}

static void hostile(void)
{
    const char *source = "\"quote\\ \x1b[31m\nSYCL_PI: =a,b;\xff\xe2\x80\xa8";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clCreateKernel(program, source, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"many", many},         {"threads", threads}, {"bursts", bursts},
                  {"failures", failures}, {"hang", hang},       {"hostile", hostile}};
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        cl_device_id device;
        cl_int error;
        CHECK(clGetPlatformIDs(1, &platform, NULL));
        CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
        CHECK(error);
        scenes[i].play();
        puts("done");
        return 0;
    }
    fputs("usage: opencl_calls SCENE [NUMBER]\n", stderr);
    return 2;
}
