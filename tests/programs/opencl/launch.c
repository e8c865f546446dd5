/* opencl_launch [COUNT [STATUS]]: launches `increment` COUNT times, prints COUNT, and exits. */
#include "session.h"

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    struct session session = session_open();
    for (long i = 1; i <= count; i++) {
        LAUNCH(session.queue, session.increment); /* the launch */
        if (i % 1000 == 0)
            CHECK(clFinish(session.queue));
    }
    printf("%d\n", session_result(&session));
    session_close(&session);
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
