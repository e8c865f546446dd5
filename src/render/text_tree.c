/*
 * A line of the tree is a branch: a node joined with the chain of only children below it, which all
 * have the same numbers. To keep to a limit, the heaviest branches are shown, and one line for each
 * parent sums the others, so that the numbers of children always add up to their parent's.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "render/amounts.h"
#include "render/call_tree.h"
#include "render/short_names.h"

enum {
    GAP = 2,
    BAR_WIDTH = 8,
    TIME_WIDTH = 7,
    /* Narrower terminals get no bars, and then no counts. */
    WIDTH_FOR_BARS = 90,
    WIDTH_FOR_COUNTS = 60,
    /* The columns of guides for one level. */
    LEVEL_WIDTH = 2,
    /* Guides may take this part of the width beside the numbers. Deeper levels are not indented. */
    GUIDES_PERCENT = 30,
};

struct guides {
    const char *branch, *last_branch, *line;
};

struct painter {
    struct page *page;
    struct call_tree tree;
    struct short_names names;
    struct guides guides;
    /* By node: it starts a branch that is shown. */
    bool *shown;
    size_t bar_width, time_width, count_width, numbers_width;
    size_t max_levels, item_width;
    bool has_hidden, has_inferred, has_graph;
};

static const struct call_node *node_at(const struct painter *painter, uint32_t index)
{
    return &painter->tree.nodes.items[index];
}

/* Upside down, a path can end at a node that others pass through, and so the numbers change. */
static bool continues(const struct painter *painter, const struct call_node *node)
{
    return node->children.count == 1 &&
           node_at(painter, node->children.items[0])->count == node->count;
}

static const struct call_node *branch_end(const struct painter *painter, uint32_t index)
{
    const struct call_node *node = node_at(painter, index);
    while (index && continues(painter, node))
        node = node_at(painter, node->children.items[0]);
    return node;
}

/* The next child of a shown branch that could be shown too. */
struct candidate {
    const struct call_node *parent;
    size_t position;
};

static uint32_t candidate_node(const struct candidate *candidate)
{
    return candidate->parent->children.items[candidate->position];
}

/* A branch that is the last one hidden takes the place of the line that would sum it. */
static size_t lines_added(const struct candidate *candidate)
{
    bool is_last = candidate->position + 1 == candidate->parent->children.count;
    return (candidate->position == 0) + !is_last;
}

static void choose_branches(struct painter *painter, size_t limit)
{
    ARRAY(struct candidate) candidates = {0};
    ARRAY_PUSH(&candidates, (struct candidate){node_at(painter, 0), 0});
    for (size_t lines = 0; candidates.count;) {
        struct candidate *best = &candidates.items[candidates.count - 1];
        for (size_t i = 0; limit != SIZE_MAX && i < candidates.count; i++)
            if (node_at(painter, candidate_node(&candidates.items[i]))->weight >
                node_at(painter, candidate_node(best))->weight)
                best = &candidates.items[i];

        struct candidate chosen = *best;
        *best = candidates.items[--candidates.count];
        if (lines && lines + lines_added(&chosen) > limit)
            continue;
        lines += lines_added(&chosen);
        painter->shown[candidate_node(&chosen)] = true;
        const struct call_node *end = branch_end(painter, candidate_node(&chosen));
        if (end->children.count)
            ARRAY_PUSH(&candidates, (struct candidate){end, 0});
        if (++chosen.position < chosen.parent->children.count)
            ARRAY_PUSH(&candidates, chosen);
    }
    free(candidates.items);
}

static void append_right(struct buffer *line, const char *text, size_t width)
{
    append_spaces(line, width - MIN_OF(width, text_width(text)));
    buffer_append_text(line, text);
    append_spaces(line, GAP);
}

static void append_numbers(struct painter *painter, struct buffer *line,
                           const struct call_node *node)
{
    const struct terminal *terminal = painter->page->terminal;
    uint64_t all_ns = node_at(painter, 0)->total_ns;
    painter->page->has_unmeasured |= !node->timed;
    append_share(terminal, line,
                 node->timed && all_ns ? (double)node->total_ns / (double)all_ns : NAN,
                 painter->bar_width);
    append_spaces(line, 1);
    append_right(line, amount_duration(terminal, node->timed ? node->total_ns : NONE64).text,
                 painter->time_width);
    if (painter->count_width)
        append_right(line, amount_count(node->count).text, painter->count_width);
}

static void append_item(struct painter *painter, struct buffer *item, const struct call_node *node)
{
    const struct page *page = painter->page;
    if (node->name) {
        buffer_append_text(item, short_names_get(&painter->names, node->name));
        return;
    }
    page_append_frame(page, item, &node->frame, painter->item_width - strlen(" ~"));
    if (node->inferred)
        terminal_append(page->terminal, item, STYLE_LANDMARK, " ~");
    painter->has_inferred |= node->inferred;
    painter->has_graph |= node->frame.kind == FRAME_GRAPH;
}

static bool has_shown_children(const struct painter *painter, const struct call_node *node)
{
    return node->children.count && painter->shown[node->children.items[0]];
}

/* `first` and `next` are the guides of its first line and of those that it wraps onto. */
static void put_branch(struct painter *painter, uint32_t index, const char *first, const char *next)
{
    const struct page *page = painter->page;
    const char *arrow = page_arrow(page, page->options->bottom_up);
    const struct call_node *start = node_at(painter, index), *end = branch_end(painter, index);
    AUTO_BUFFER struct buffer line = {0};
    append_numbers(painter, &line, start);
    terminal_append(page->terminal, &line, STYLE_DIM, first);

    for (const struct call_node *node = start;; node = node_at(painter, node->children.items[0])) {
        AUTO_BUFFER struct buffer item = {0};
        append_item(painter, &item, node);
        if (node == end && end->children.count && !has_shown_children(painter, end)) {
            terminal_append(page->terminal, &item, STYLE_DIM, " +");
            painter->has_hidden = true;
        }
        size_t width =
            text_width(buffer_text(&line)) + text_width(arrow) + text_width(buffer_text(&item));
        bool wraps = node != start && (page->options->full || width > page->terminal->width);
        if (wraps) {
            page_put_line(page, &line);
            append_spaces(&line, painter->numbers_width);
            terminal_append(page->terminal, &line, STYLE_DIM, next);
        }
        if (node != start)
            terminal_append(page->terminal, &line, STYLE_DIM, wraps ? arrow + 1 : arrow);
        buffer_append_text(&line, buffer_text(&item));
        if (node == end)
            break;
    }
    page_put_line(page, &line);
}

static void put_rest(struct painter *painter, const struct call_node *parent, size_t first,
                     const char *guides)
{
    const struct page *page = painter->page;
    struct call_node rest = {0};
    for (size_t i = first; i < parent->children.count; i++) {
        const struct call_node *child = node_at(painter, parent->children.items[i]);
        rest.count = sum_of(rest.count, child->count);
        rest.timed = sum_of(rest.timed, child->timed);
        rest.total_ns = sum_of(rest.total_ns, child->total_ns);
    }
    AUTO_BUFFER struct buffer line = {0};
    AUTO_FREE char *text = xasprintf("%s%s %s more", guides, terminal_ellipsis(page->terminal),
                                     amount_count(parent->children.count - first).text);
    append_numbers(painter, &line, &rest);
    terminal_append(page->terminal, &line, STYLE_DIM, text);
    page_put_line(page, &line);
    painter->has_hidden = true;
}

/* `guides` are those of the levels above. The top level has none of its own. */
static void put_children(struct painter *painter, const struct call_node *parent,
                         const char *guides, size_t level)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        uint32_t child = parent->children.items[i];
        bool is_last = i + 1 == parent->children.count || !painter->shown[child];
        const char *branch = is_last ? painter->guides.last_branch : painter->guides.branch;
        const char *below = is_last ? "  " : painter->guides.line;
        AUTO_FREE char *first = xasprintf("%s%s", guides, level ? branch : "");
        AUTO_FREE char *next = xasprintf("%s%s", guides, level ? below : "");
        if (!painter->shown[child]) {
            put_rest(painter, parent, i, first);
            return;
        }
        put_branch(painter, child, first, next);
        const struct call_node *end = branch_end(painter, child);
        if (has_shown_children(painter, end))
            put_children(painter, end, level < painter->max_levels ? next : guides, level + 1);
    }
}

static size_t shown_levels(const struct painter *painter, const struct call_node *parent)
{
    size_t levels = 0;
    for (size_t i = 0; i < parent->children.count && painter->shown[parent->children.items[i]];
         i++) {
        size_t below = shown_levels(painter, branch_end(painter, parent->children.items[i]));
        levels = MAX_OF(levels, below + 1);
    }
    return levels;
}

static void lay_out(struct painter *painter)
{
    const struct page *page = painter->page;
    const struct call_node *root = node_at(painter, 0);
    size_t width = page->terminal->width;
    painter->guides = page->terminal->unicode ? (struct guides){"├ ", "└ ", "│ "}
                                              : (struct guides){"|-", "`-", "| "};
    painter->bar_width = width >= WIDTH_FOR_BARS ? BAR_WIDTH : 0;
    painter->time_width =
        MAX_OF(TIME_WIDTH, text_width(amount_duration(page->terminal, root->total_ns).text));
    if (width >= WIDTH_FOR_COUNTS)
        painter->count_width = MAX_OF(strlen("count"), strlen(amount_count(root->count).text));
    painter->numbers_width = share_width(painter->bar_width) + 1 + painter->time_width + GAP +
                             (painter->count_width ? painter->count_width + GAP : 0);

    size_t room = width - MIN_OF(width, painter->numbers_width);
    painter->max_levels =
        page->options->full ? SIZE_MAX : MAX_OF(room * GUIDES_PERCENT / 100 / LEVEL_WIDTH, 1);
    /* Beside the guides, an item must have room for an arrow before it and a mark after it. */
    size_t taken = MIN_OF(shown_levels(painter, root) - 1, painter->max_levels) * LEVEL_WIDTH + 4;
    painter->item_width = MAX_OF(room, taken + SHORT_NAME_LEAST_WIDTH) - taken;

    for (size_t i = 0; i < painter->tree.nodes.count; i++)
        if (node_at(painter, i)->name)
            short_names_add(&painter->names, page->terminal, node_at(painter, i)->name);
    short_names_fit(&painter->names, page->terminal,
                    page->options->full ? SIZE_MAX : painter->item_width);
}

static void put_titles(const struct painter *painter)
{
    const struct page *page = painter->page;
    AUTO_BUFFER struct buffer titles = {0};
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&titles, "%*s", (int)share_width(0), "share");
    append_spaces(&titles, share_width(painter->bar_width) - share_width(0));
    append_right(&titles, "GPU time", painter->time_width + 1);
    if (painter->count_width)
        append_right(&titles, "count", painter->count_width);
    buffer_append_text(&titles, page->options->bottom_up ? "kernel and callers" : "call path");
    terminal_append(page->terminal, &line, STYLE_BOLD, buffer_text(&titles));
    page_put_line(page, &line);
}

static void put_legend(const struct painter *painter)
{
    const struct page *page = painter->page;
    const struct {
        bool applies;
        const char *text;
    } notes[] = {
        {painter->has_inferred,
         "~ inferred: another thread issued the work while this line waited"},
        {painter->has_graph, "[graph N] joins the path of its replay to the path of its capture"},
        {painter->has_hidden, "+ and \"more\" hide smaller branches: --top 0 shows all"},
        {painter->tree.is_folded, "library frames are folded: --full shows all"},
    };
    bool is_first = true;
    for (size_t i = 0; i < ARRAY_LENGTH(notes); i++) {
        if (!notes[i].applies)
            continue;
        fputs(is_first ? "\n" : "", page->stream);
        page_put_paragraph(page, STYLE_DIM, notes[i].text);
        is_first = false;
    }
}

void page_put_tree(struct page *page, const struct table *table)
{
    struct painter painter = {.page = page};
    call_tree_init(&painter.tree, page, table);
    painter.shown = xcalloc(painter.tree.nodes.count, sizeof(*painter.shown));
    choose_branches(&painter, page_row_limit(page, table->schema));
    lay_out(&painter);

    put_titles(&painter);
    put_children(&painter, node_at(&painter, 0), "", 0);
    put_legend(&painter);

    free(painter.shown);
    short_names_deinit(&painter.names);
    call_tree_deinit(&painter.tree);
}
