/* The rows of a tree view joined into a tree of the frames that text shows. */
#pragma once

#include "analysis/stack.h"
#include "render/page.h"

/* Nodes name each other by index, and the root is 0. */
struct call_node {
    /* A kernel or a copy; if NULL, `frame` says what the node is. */
    const char *name;
    struct stack_frame frame;
    /* Some work below it was placed there by inference. */
    bool inferred;
    uint64_t count, timed, total_ns;
    /* Its count if the rows were sorted by that or have no times, else its time. */
    uint64_t weight;
    /* Heaviest first. */
    ARRAY(uint32_t) children;
};

struct call_tree {
    ARRAY(struct call_node) nodes;
    struct intern keys;
    /* Folding left out some frame. */
    bool is_folded;
};

void call_tree_init(struct call_tree *tree, const struct page *page, const struct table *table);
void call_tree_deinit(struct call_tree *tree);
