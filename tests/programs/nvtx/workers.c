/* Forks a worker that launches inside a range: before OpenCL is used, or with an argument after. */
#include <nvtx3/nvToolsExt.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

int main(int argc, char **argv)
{
    (void)argv;
    bool is_after = argc > 1;
    struct session session = {0};
    nvtxRangePushA("parent");
    if (is_after) {
        session = session_open();
        LAUNCH(session.queue, session.idle);
        CHECK(clFinish(session.queue));
    }
    if (fork() == 0) {
        nvtxRangePushA("worker");
        if (!is_after)
            session = session_open();
        for (int i = 0; i < 3; i++)
            LAUNCH(session.queue, session.idle);
        CHECK(clFinish(session.queue));
        nvtxRangePop();
        return 0;
    }
    int status;
    wait(&status);
    nvtxRangePop();
    return status != 0;
}
