/* Twelve steps, each of which sleeps, launches many kernels and waits for them. */
#include <unistd.h>

#include "session.h"

enum {
    STEPS = 12,
    LAUNCHES = 100,
    SLEEP_US = 20000,
};

int main(void)
{
    struct session session = session_open();
    for (int step = 0; step < STEPS; step++) {
        usleep(SLEEP_US);                     /* sleeps */
        LAUNCH(session.queue, session.twice); /* opens */
        for (int i = 0; i < LAUNCHES; i++)
            LAUNCH(session.queue, session.increment);
        CHECK(clFinish(session.queue)); /* waits */
    }
    session_close(&session);
    return 0;
}
