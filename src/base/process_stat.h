/* What a process's stat file under /proc says. The agent may use it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct process_stat {
    /* It has begun to end, or has ended and was not reaped. */
    bool is_exiting, has_ended;
    /* By a signal or a debugger. */
    bool is_suspended;
    bool was_forked_without_exec;
    uint32_t parent;
    /* In clock ticks since the boot; 0 where a sandbox does not say. */
    uint64_t start_ticks;
    /* Where its first stack starts, which an exec changes; 0 if that is hidden. */
    uint64_t stack_start;
};

bool process_stat_read(const char *path, struct process_stat *stat);
