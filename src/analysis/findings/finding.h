/* A row of the view `findings`. Texts are the run's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct finding {
    const char *id, *title;
    uint32_t stack;
    /* The whole name of the kernel at fault, or NULL. */
    const char *kernel;
    /* What the fix would gain in the whole run and in each step, or NONE64. */
    uint64_t gain_ns, step_gain_ns;
    /* The gain's part of the time that it was judged against, or NAN. */
    double share;
    /* The gain is only known to be no more than that. */
    bool upper_bound;
    bool estimated;
    const char *evidence, *advice;
    /* The command that would settle a suspicion, or NULL. */
    const char *confirm;
};
