/* Has one of a subscriber's two functions, and leaves a file behind if it is ever loaded. */
#include <fcntl.h>

void ONLY(void)
{
}

__attribute__((constructor)) static void leave_a_mark(void)
{
    creat("was-loaded", 0600);
}
