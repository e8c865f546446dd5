/* One process's PC samples as a tree: regions, and in each the instructions. Ids are the run's. */
#pragma once

#include "analysis/pass.h"

struct graph_stall {
    /* A stall, or 0 for the reasons that were left out. */
    uint32_t stall;
    /* `not_issued` can be NONE64. */
    uint64_t count, not_issued;
};

/* Nodes name each other by index. The root is 0, and stands for no region. */
struct graph_node {
    /* `instruction` is 0 in a region's own node. */
    uint32_t region, instruction;
    bool is_region;
    /* Some of its samples were put in this region, or let through the filter, by estimate. */
    bool is_estimated;
    uint32_t parent;
    ARRAY(uint32_t) children;
    /* A region has those of all that is inside it. */
    ARRAY(struct graph_stall) stalls;
};

/* It starts zeroed, and has no nodes for a process with no samples. */
struct sample_graph {
    ARRAY(struct graph_node) nodes;
    struct intern keys;
};

/* For merge() alone. */
void sample_graph_init(struct sample_graph *graph, struct open_process *process);
void sample_graph_deinit(struct sample_graph *graph);
