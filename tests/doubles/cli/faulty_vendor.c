/* Stands in for any vendor's library, and misbehaves as it loads: FAULT is crash, hang or exit. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void misbehave(void)
{
    const char *fault = getenv("FAULT");
    puts("vendor noise");
    fflush(stdout);
    if (!fault)
        return;
    if (strcmp(fault, "crash") == 0)
        raise(SIGSEGV);
    while (strcmp(fault, "hang") == 0)
        pause();
    _exit(3);
}
