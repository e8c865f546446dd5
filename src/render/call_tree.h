/*
 * The rows of a tree view, joined into a tree of the frames that text shows. A branch is a node
 * with the chain of only children below it, which all have the same numbers.
 */
#pragma once

#include "analysis/stack.h"
#include "render/page.h"

/* A sum of rows. `counted`, `timed` and `sampled` say how many of them had each number. */
struct call_cost {
    uint64_t rows, counted, timed, sampled;
    uint64_t count, total_ns, samples;
};

void call_cost_add(struct call_cost *sum, const struct call_cost *more);

/* Nodes name each other by index, and the root is 0. */
struct call_node {
    /* A kernel or a copy; if NULL, `frame` says what the node is. */
    const char *name;
    struct stack_frame frame;
    /* Some work below it was placed there by inference. */
    bool inferred;
    /* It starts a branch that was chosen. */
    bool shown;
    struct call_cost cost;
    /* Only of a kernel. */
    struct stall_counts stalls;
    /* Of all below it. */
    struct counter_sums counters;
    /* What the rows were sorted by, or else the first that they have of time, samples and count. */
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

/* NULL at the branch's end. */
const struct call_node *call_tree_next_in_branch(const struct call_tree *tree,
                                                 const struct call_node *node);
const struct call_node *call_tree_branch_end(const struct call_tree *tree,
                                             const struct call_node *node);

/* How many lines the branch that starts at `node` takes. The root's children are at level 0. */
typedef size_t branch_height_function(const struct call_node *node, size_t level, void *context);

/*
 * Marks the heaviest branches that fit in `limit` lines, and at least one. A parent whose children
 * are shown in part takes one more line. Without `height`, each branch takes one. Returns the
 * deepest level chosen.
 */
size_t call_tree_choose(struct call_tree *tree, size_t limit, branch_height_function *height,
                        void *context);
