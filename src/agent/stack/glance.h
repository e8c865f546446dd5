/* Where another thread is, found without stopping it. Nothing that the thread does can fault. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/watched.h"
#include "base/vocabulary.h"

struct glancer;

/* NULL when memory ran out. */
struct glancer *glancer_create(void);
void glancer_destroy(struct glancer *glancer);

/* Whether the system lets a process read itself through the kernel. */
bool glancer_is_allowed(struct glancer *glancer);

/* Gives it to the calling thread, which loses sight of the program's descriptors. */
void glancer_settle(struct glancer *glancer);

struct sighting {
    enum thread_state state;
    /* 0 when no frame could be read. */
    uint32_t stack;
    bool has_python_frames;
    /* How long the thread had run, in all. */
    uint64_t cpu_time;
};

/*
 * Updates the thread's last sighting, which starts zeroed. False for one of autograd's threads with
 * no Python frames: the thread that it works for says more.
 */
bool glance_at(struct glancer *glancer, struct watched_thread *thread, struct sighting *sighting);
