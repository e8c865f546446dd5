/* Waits for a kernel that never starts, with work before it, behind it and beside it. */
#include <unistd.h>

#include "session.h"

int main(void)
{
    struct session session = session_open();
    cl_command_queue side = session_queue(&session, 0);
    cl_event never = clCreateUserEvent(session.context, NULL);
    cl_int value;
    for (int i = 0; i < 100; i++)
        LAUNCH(session.queue, session.idle);
    LAUNCH_AFTER(session.queue, session.twice, 1, &never, NULL); /* line: stuck */
    for (int i = 0; i < 3; i++)
        LAUNCH(session.queue, session.increment); /* line: queued */
    CHECK(clEnqueueReadBuffer(session.queue, session.buffer, CL_FALSE, 0, sizeof(value), &value, 0,
                              NULL, NULL));
    /* With its own memory, or the runtime would order it behind the other queue. */
    cl_kernel beside = session_kernel(&session, "idle");
    cl_mem other = clCreateBuffer(session.context, 0, sizeof(value), NULL, NULL);
    CHECK(clSetKernelArg(beside, 0, sizeof(cl_mem), &other));
    for (int i = 0; i < 50; i++)
        LAUNCH(side, beside);
    CHECK(clFlush(side));
    printf("%d\n", (int)getpid());
    fflush(stdout);
    return clFinish(session.queue); /* line: waits */
}
