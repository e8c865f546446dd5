/* Joins the work of graphs into replays. */
#pragma once

#include "analysis/pass.h"

struct replay {
    /* The process's own id of the graph. */
    uint32_t graph;
    /* Its work, or NONE32 when it was measured as one span. */
    uint32_t nodes;
    /* From its first node's start to its last one's end; NONE64 when a node was not timed. */
    uint64_t duration_ns;
    /* The part of that in which no node ran, or NONE64. */
    uint64_t gap_ns;
};

/* Visits each replay that starts in the window and has a node that passes the filter, whole. */
void replays_visit(struct open_process *process,
                   void (*visit)(const struct replay *replay, void *context), void *context);
