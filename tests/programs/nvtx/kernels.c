/* Launches inside ranges. No kernel runs until every range has ended. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include "session.h"

static struct session session;

static void *launch_outside(void *unused)
{
    LAUNCH(session.queue, session.idle);
    return unused;
}

int main(void)
{
    nvtxRangePushA("setup");
    session = session_open();
    nvtxRangePop();
    cl_event gate = clCreateUserEvent(session.context, NULL);
    LAUNCH_AFTER(session.queue, session.idle, 1, &gate, NULL);

    nvtxRangeId_t epoch = nvtxRangeStartA("epoch");
    for (int i = 0; i < 4; i++) {
        nvtxRangePushA("step");
        LAUNCH(session.queue, session.increment);
        nvtxRangePushA("update");
        LAUNCH(session.queue, session.twice);
        LAUNCH(session.queue, session.twice);
        nvtxRangePop();
        nvtxRangePop();
    }
    pthread_t other;
    pthread_create(&other, NULL, launch_outside, NULL);
    pthread_join(other, NULL);
    nvtxRangeEnd(epoch);

    nvtxRangePushA("wait");
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(session.queue));
    nvtxRangePop();
    session_close(&session);
    return 0;
}
