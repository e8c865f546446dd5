#include "render/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/fold.h"

/* Texts are the run's, where equal texts have one address. Flags do not tell frames apart. */
struct node_key {
    const char *name, *function, *file, *module;
    uint64_t offset, parent;
    uint32_t line, kind;
};

void call_cost_add(struct call_cost *sum, const struct call_cost *more)
{
    sum->rows += more->rows;
    sum->counted += more->counted;
    sum->timed += more->timed;
    sum->sampled += more->sampled;
    sum->count = sum_of(sum->count, more->count);
    sum->total_ns = sum_of(sum->total_ns, more->total_ns);
    sum->samples = sum_of(sum->samples, more->samples);
}

/* What one row adds to each node on its path. */
struct addend {
    struct call_cost cost;
    /* Or NULL. */
    const struct counter_sums *counters;
};

static uint32_t descend(struct call_tree *tree, uint32_t parent, const struct call_node *like,
                        const struct addend *addend)
{
    const struct stack_frame *frame = &like->frame;
    struct node_key key = {like->name,    frame->function, frame->file, frame->module,
                           frame->offset, parent,          frame->line, frame->kind};
    bool added;
    uint32_t index = intern_add(&tree->keys, &key, sizeof(key), &added);
    if (added) {
        ARRAY_PUSH(&tree->nodes, *like);
        ARRAY_PUSH(&tree->nodes.items[parent].children, index);
    }
    tree->nodes.items[index].inferred |= like->inferred;
    call_cost_add(&tree->nodes.items[index].cost, &addend->cost);
    if (addend->counters)
        counter_sums_merge(&tree->nodes.items[index].counters, addend->counters);
    return index;
}

/* What is inferred is that the work lies under a run of frames, so the run's last has the mark. */
static bool ends_inference(const struct stack *stack, size_t index)
{
    const struct stack_frame *frame = &stack->frames.items[index];
    return frame->flags & FRAME_INFERRED &&
           (index + 1 == stack->frames.count || !(frame[1].flags & FRAME_INFERRED));
}

/* Returns the node of the kernel or copy. */
static uint32_t add_path(struct call_tree *tree, const struct stack *stack, const char *name,
                         const struct addend *addend, bool bottom_up)
{
    struct call_node leaf = {.name = name};
    size_t count = stack->frames.count;
    call_cost_add(&tree->nodes.items[0].cost, &addend->cost);
    uint32_t top = bottom_up ? descend(tree, 0, &leaf, addend) : 0, node = top;
    for (size_t i = 0; i < count; i++) {
        size_t index = bottom_up ? count - 1 - i : i;
        struct call_node like = {
            .frame = stack->frames.items[index],
            .inferred = ends_inference(stack, index),
        };
        node = descend(tree, node, &like, addend);
    }
    return bottom_up ? top : descend(tree, node, &leaf, addend);
}

static int compare_children(const void *left, const void *right, void *nodes)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t weight = ((struct call_node *)nodes)[a].weight;
    uint64_t other = ((struct call_node *)nodes)[b].weight;
    if (weight != other)
        return weight > other ? -1 : 1;
    return a < b ? -1 : 1;
}

static void weigh(struct call_tree *tree, const char *order)
{
    struct call_node *nodes = tree->nodes.items;
    bool by_count = strcmp(order, "count") == 0;
    bool by_samples = strcmp(order, "samples") == 0;
    bool by_time = !by_count && !by_samples && nodes[0].cost.timed;
    by_count |= !nodes[0].cost.samples;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_cost *cost = &nodes[i].cost;
        nodes[i].weight = by_time ? cost->total_ns : by_count ? cost->count : cost->samples;
    }
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (nodes[i].children.count)
            qsort_r(nodes[i].children.items, nodes[i].children.count, sizeof(uint32_t),
                    compare_children, nodes);
}

/* Returns whether the cell has a number, which is otherwise 0. */
static bool read_cell(const struct table *table, const char *key, const void *row, uint64_t *number)
{
    uint64_t found = cell_number(schema_column(table->schema, key), row);
    *number = found == NONE64 ? 0 : found;
    return found != NONE64;
}

static struct call_cost cost_of(const struct table *table, const void *row)
{
    struct call_cost cost = {.rows = 1};
    cost.counted = read_cell(table, "count", row, &cost.count);
    cost.timed = read_cell(table, "total_ns", row, &cost.total_ns);
    cost.sampled = read_cell(table, "samples", row, &cost.samples);
    return cost;
}

void call_tree_init(struct call_tree *tree, const struct page *page, const struct table *table)
{
    const struct column *path = schema_column(table->schema, "stack");
    const struct column *name = schema_column(table->schema, "name");
    const struct column *stalls = schema_column(table->schema, "stalls");
    const struct column *counters = schema_column(table->schema, "counters");
    *tree = (struct call_tree){0};
    ARRAY_PUSH(&tree->nodes, (struct call_node){0});

    AUTO_STACK struct stack stack = {0};
    AUTO_FOLDER struct folder folder = {0};
    for (size_t i = 0; i < table->rows.count; i++) {
        const void *row = table->rows.items[i];
        stack_read(&stack, page->run->definitions, (uint32_t)cell_number(path, row));
        size_t depth = stack.frames.count;
        if (!page->options->full)
            fold_stack(&folder, &stack);
        tree->is_folded |= stack.frames.count < depth;

        struct addend addend = {cost_of(table, row),
                                counters ? cell_counters(counters, row) : NULL};
        uint32_t leaf =
            add_path(tree, &stack, cell_text(name, row), &addend, page->options->bottom_up);
        if (addend.cost.sampled)
            stall_counts_merge(&tree->nodes.items[leaf].stalls, cell_stalls(stalls, row));
    }
    weigh(tree, table->order ? table->order->key : "");
}

void call_tree_deinit(struct call_tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        free(tree->nodes.items[i].children.items);
        counter_sums_deinit(&tree->nodes.items[i].counters);
        stall_counts_deinit(&tree->nodes.items[i].stalls);
    }
    free(tree->nodes.items);
    intern_deinit(&tree->keys);
}

/* Upside down, a path can end at a node that others pass through, and there the numbers change. */
const struct call_node *call_tree_next_in_branch(const struct call_tree *tree,
                                                 const struct call_node *node)
{
    if (node->children.count != 1)
        return NULL;
    const struct call_node *child = &tree->nodes.items[node->children.items[0]];
    return child->cost.rows == node->cost.rows ? child : NULL;
}

const struct call_node *call_tree_branch_end(const struct call_tree *tree,
                                             const struct call_node *node)
{
    for (const struct call_node *next; (next = call_tree_next_in_branch(tree, node));)
        node = next;
    return node;
}

/* The first child of a chosen branch that is not chosen yet. */
struct candidate {
    const struct call_node *parent;
    size_t position, level;
};

static struct call_node *node_of(const struct call_tree *tree, const struct candidate *candidate)
{
    return &tree->nodes.items[candidate->parent->children.items[candidate->position]];
}

static size_t find_heaviest(const struct call_tree *tree, const struct candidate *list,
                            size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (node_of(tree, &list[i])->weight > node_of(tree, &list[best])->weight)
            best = i;
    return best;
}

size_t call_tree_choose(struct call_tree *tree, size_t limit, branch_height_function *height,
                        void *context)
{
    for (size_t i = 0; i < tree->nodes.count; i++)
        tree->nodes.items[i].shown = false;
    ARRAY(struct candidate) candidates = {0};
    ARRAY_PUSH(&candidates, (struct candidate){.parent = &tree->nodes.items[0]});
    size_t lines = 0, deepest = 0;
    while (candidates.count) {
        size_t best =
            limit == SIZE_MAX ? 0 : find_heaviest(tree, candidates.items, candidates.count);
        struct candidate next = candidates.items[best];
        candidates.items[best] = candidates.items[--candidates.count];

        /* The first child brings the line that sums the others, and the last takes it away. */
        struct call_node *node = node_of(tree, &next);
        bool is_last = next.position + 1 == next.parent->children.count;
        size_t added =
            (height ? height(node, next.level, context) : 1) + (next.position == 0) - is_last;
        if (lines && lines + added > limit)
            continue;
        lines += added;
        node->shown = true;
        deepest = MAX_OF(deepest, next.level);

        const struct call_node *end = call_tree_branch_end(tree, node);
        if (end->children.count)
            ARRAY_PUSH(&candidates, (struct candidate){end, 0, next.level + 1});
        if (!is_last)
            ARRAY_PUSH(&candidates, (struct candidate){next.parent, next.position + 1, next.level});
    }
    free(candidates.items);
    return deepest;
}
