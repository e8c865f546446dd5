#include "session.h"
#include "work.h"

static struct session session;

void work_open(void)
{
    session = session_open();
}

void work_launch(long count)
{
    for (long i = 0; i < count; i++)
        LAUNCH(session.queue, session.idle);
}

void work_wait(void)
{
    CHECK(clFinish(session.queue));
}

void work_close(void)
{
    session_close(&session);
}
