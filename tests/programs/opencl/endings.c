/* Ways to end, and to run for long, that could lose work, hang or grow. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "session.h"

static struct session session;

static void launch(cl_command_queue queue, cl_kernel kernel, int count)
{
    for (int i = 0; i < count; i++)
        LAUNCH(queue, kernel);
}

/* It learns that its kernels are over by polling, and never waits. */
static void polled(void)
{
    cl_event last;
    launch(session.queue, session.increment, 9);
    LAUNCH_AFTER(session.queue, session.increment, 0, NULL, &last);
    CHECK(clFlush(session.queue));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(100))
        CHECK(
            clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL));
}

static void hasty(void)
{
    launch(session.queue, session.increment, 10);
    CHECK(clFlush(session.queue));
}

static void abrupt(void)
{
    launch(session.queue, session.increment, 10);
    CHECK(clFinish(session.queue));
    _exit(0);
}

/* It ends the layer as a Khronos loader does. A kernel that finishes later must be left alone. */
static void layer_ends(void)
{
    void *layer = dlopen(getenv("OPENCL_LAYERS"), RTLD_LAZY | RTLD_NOLOAD);
    cl_int (*end_layer)(void) = dlsym(layer, "clDeinitLayer");
    cl_event gate = clCreateUserEvent(session.context, NULL);
    polled();
    LAUNCH_AFTER(session.queue, session.twice, 1, &gate, NULL);
    CHECK(end_layer ? end_layer() : CL_INVALID_OPERATION);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(session.queue));
}

/* On an out-of-order queue, 20 kernels never run, and the 10 behind them do. */
static void stuck(void)
{
    cl_command_queue queue = session_queue(&session, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event never = clCreateUserEvent(session.context, NULL), done[10];
    for (int i = 0; i < 20; i++)
        LAUNCH_AFTER(queue, session.twice, 1, &never, NULL);
    for (int i = 0; i < 10; i++)
        LAUNCH_AFTER(queue, session.idle, 0, NULL, &done[i]);
    CHECK(clWaitForEvents(10, done));
}

static atomic_bool is_forking = true;

static void *launch_while_forking(void *count)
{
    do {
        launch(session.queue, session.idle, 10);
        CHECK(clFinish(session.queue));
        *(int *)count += 10;
    } while (is_forking);
    return NULL;
}

/* The children make a call that the agent hooks and that takes no lock of the runtime's. */
static void forks(void)
{
    pthread_t launcher;
    int count = 10, status;
    launch(session.queue, session.idle, count);
    CHECK(clFinish(session.queue));
    pthread_create(&launcher, NULL, launch_while_forking, &count);
    for (int i = 0; i < 20; i++) {
        if (fork() == 0)
            exit(clEnqueueTask(NULL, session.idle, 0, NULL, NULL) != CL_INVALID_COMMAND_QUEUE);
        wait(&status);
        CHECK(status);
    }
    is_forking = false;
    pthread_join(launcher, NULL);
    printf("%d\n", count);
}

static void CL_CALLBACK launch_from_callback(cl_event event, cl_int status, void *done)
{
    (void)event;
    (void)status;
    LAUNCH(session.queue, session.twice);
    CHECK(clSetUserEventStatus(done, CL_COMPLETE));
}

static void callbacks(void)
{
    cl_command_queue first = session_queue(&session, 0);
    for (int i = 0; i < 100; i++) {
        cl_event event, done = clCreateUserEvent(session.context, NULL);
        LAUNCH_AFTER(first, session.idle, 0, NULL, &event);
        CHECK(clSetEventCallback(event, CL_COMPLETE, launch_from_callback, done));
        CHECK(clFlush(first));
        CHECK(clWaitForEvents(1, &done));
    }
    CHECK(clFinish(session.queue));
}

static void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        cl_mem buffer = clCreateBuffer(session.context, 0, 64, NULL, NULL);
        launch(session.queue, session.idle, 10);
        session_result(&session);
        CHECK(clReleaseMemObject(buffer));
    }
}

/* Prints by how many bytes the heap grew over 20,000 launches. */
static void long_run(void)
{
    churn(100);
    size_t before = mallinfo2().uordblks;
    churn(2000);
    printf("%ld\n", (long)(mallinfo2().uordblks - before));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(polled),   SCENARIO(hasty),      SCENARIO(abrupt),
        SCENARIO(stuck),    SCENARIO(forks),      SCENARIO(callbacks),
        SCENARIO(long_run), SCENARIO(layer_ends), {0},
    };
    session = session_open();
    return run_scenario(scenarios, argc, argv);
}
