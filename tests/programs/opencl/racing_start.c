/* Four threads make the program's first calls on a platform at once. */
#include <pthread.h>

#include "session.h"

enum {
    THREADS = 4
};

static void *ask_for_name(void *unused)
{
    cl_platform_id platform;
    size_t size;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, NULL, &size));
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, ask_for_name, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    return 0;
}
