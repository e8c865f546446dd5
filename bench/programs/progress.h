/* Launches whose progress outlives a kill, for bench/suites/kills.py. For C and CUDA. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The file `progress`: launch calls that have returned, and kernels that have been waited for. */
struct progress {
    volatile long returned, finished;
};

static void launch_with_progress(long count, void (*launch_one)(void), void (*wait)(void))
{
    const long burst = 100;
    int file = open("progress", O_RDWR | O_CLOEXEC);
    void *page = mmap(NULL, sizeof(struct progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (page == MAP_FAILED) {
        perror("progress");
        exit(EXIT_FAILURE);
    }
    struct progress *progress = (struct progress *)page;
    for (long i = 1; i <= count; i++) {
        launch_one();
        progress->returned = i;
        if (i % burst == 0 || i == count) {
            wait();
            progress->finished = i;
        }
    }
    munmap(page, sizeof(struct progress));
    close(file);
}
