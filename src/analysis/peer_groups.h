/* Sorts a run's processes into groups that are in the same place, to find those that differ. */
#pragma once

#include "analysis/run.h"

/* The caller gives the members their meaning. Equal bytes are one place. */
struct peer_place {
    uint32_t kind, name, path;
};

struct peer_group {
    struct peer_place place;
    /* Indexes of the run's processes, rising. */
    ARRAY(size_t) members;
};

/* Starts zeroed. */
struct peer_groups {
    struct intern places;
    ARRAY(struct peer_group) list;
};

void peer_groups_deinit(struct peer_groups *groups);

/* Process by process. One can be in several groups, and is in each only once. */
void peer_groups_add(struct peer_groups *groups, struct peer_place place, size_t process);

/* For each of the run's processes, the size of its smallest group. The caller frees them. */
size_t *peer_groups_smallest(const struct peer_groups *groups, const struct run *run);

/* As "0-2,5", with "pid 77" for a process that has no rank. It lives as long as the run. */
const char *peer_group_members(const struct peer_group *group, struct run *run);
