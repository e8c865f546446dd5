#include <string.h>

#include "script.h"
#include "session.h"

static struct session session;
static cl_event gate;
static void *mapped;

void device_open(void)
{
    session = session_open();
}

void device_wait(void)
{
    if (gate)
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    gate = NULL;
    if (session.queue)
        CHECK(clFinish(session.queue));
}

static void launch(cl_kernel kernel, long count)
{
    for (long i = 0; i < count; i++)
        LAUNCH(session.queue, kernel);
}

bool device_do(const char *word, long number)
{
    if (strcmp(word, "launch") == 0) {
        launch(session.increment, number);
    } else if (strcmp(word, "other") == 0) {
        launch(session.twice, number);
    } else if (strcmp(word, "hold") == 0) {
        /* Nothing after it runs before the next wait. */
        gate = clCreateUserEvent(session.context, NULL);
        LAUNCH_AFTER(session.queue, session.idle, 1, &gate, NULL);
    } else if (strcmp(word, "map") == 0) {
        mapped = clEnqueueMapBuffer(session.queue, session.buffer, CL_TRUE, CL_MAP_WRITE, 0,
                                    (size_t)number, 0, NULL, NULL, NULL);
    } else if (strcmp(word, "unmap") == 0) {
        CHECK(clEnqueueUnmapMemObject(session.queue, session.buffer, mapped, 0, NULL, NULL));
    } else {
        return false;
    }
    return true;
}
