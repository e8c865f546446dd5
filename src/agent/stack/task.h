/* What the kernel tells of another thread of this process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vocabulary.h"

/*
 * Gives the calling thread a table of descriptors of its own, and empty, so that the program cannot
 * notice what it opens. False where the system does not allow that.
 */
bool task_leave_descriptors(void);

struct task_status {
    enum thread_state state;
    /* The stack pointer and the next instruction, if it is THREAD_BLOCKED. */
    uint64_t sp, pc;
};

/* It opens a file. */
struct task_status task_read_status(uint32_t tid);
