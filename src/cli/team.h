/*
 * The tasks of one mpirun or srun, as they fill one folder together. They need no MPI library, only
 * a file system that they share. Task 0 leads: it owns the folder, and learns how the others fared.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cli/scratch.h"

/* It starts zeroed. */
struct team {
    uint32_t task, task_count;
    char *launch;
    /* Private to the team, beside the output. It is gone when the leader is. */
    char *folder;
    /* For the caller to set: a hash of what it has read, which must be the same in all tasks. */
    uint64_t input;
    struct scratch scratch;
};

/* False unless a launcher has started several tasks. */
bool team_init(struct team *team);
void team_deinit(struct team *team);

/* Fails unless the leader and this task, or for the leader all tasks, get here within `timeout`. */
struct error *team_meet(struct team *team, const char *output, uint64_t timeout);

/*
 * Says that this task's part is whole. The leader then waits for all others, and fails if one has
 * ended without saying so. The others wait until the leader has let go of the folder.
 */
struct error *team_finish(struct team *team);
