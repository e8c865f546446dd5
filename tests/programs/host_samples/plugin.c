/* A library that is unloaded right after a thread has slept in it. */
#include <unistd.h>

int nap(void);

int nap(void)
{
    return usleep(200) + 1;
}
