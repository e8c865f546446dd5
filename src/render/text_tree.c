/*
 * Draws a call tree. One line for each parent sums the branches that are left out, so that the
 * numbers of children add up to their parent's.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/metrics/presets.h"
#include "render/amounts.h"
#include "render/call_tree.h"
#include "render/short_names.h"

#define MORE_MARK " +"

enum {
    BAR_WIDTH = 8,
    TIME_WIDTH = 7,
    /* Narrower terminals get no bars, and then no counts. */
    WIDTH_FOR_BARS = 90,
    WIDTH_FOR_COUNTS = 60,
    /* The columns of guides for one level. */
    LEVEL_WIDTH = 2,
    /* What a long chain keeps at each end, under a limit. */
    CHAIN_HEAD = 4,
    CHAIN_TAIL = 8,
    /* How many counters a kernel shows, under a limit. */
    SHOWN_COUNTERS = 4,
    /* Guides may take this part of the width beside the numbers. Deeper levels are not indented. */
    GUIDES_PERCENT = 30,
};

struct guides {
    const char *branch, *last_branch, *line;
};

/* What a branch says beside its numbers and guides. */
struct lines {
    ARRAY(struct buffer) list;
    /* The first `path_count` have the frames, and the others have counters. */
    size_t path_count, room;
    bool skips, is_cut, has_inferred, has_graph;
};

struct painter {
    struct page *page;
    struct call_tree tree;
    struct short_names names;
    struct guides guides;
    /* There is a limit on lines, and it counts those that wrap. */
    bool is_limited;
    size_t bar_width, time_width, count_width, samples_width, numbers_width;
    size_t max_levels, item_width;
    bool has_hidden, has_inferred, has_graph;
};

static const struct call_node *node_at(const struct painter *painter, uint32_t index)
{
    return &painter->tree.nodes.items[index];
}

static void append_count(struct buffer *line, uint64_t count, bool is_known, size_t width)
{
    if (width)
        append_right(line, is_known ? amount_count(count).text : NOT_MEASURED, width);
}

static void append_numbers(struct painter *painter, struct buffer *line,
                           const struct call_cost *cost)
{
    const struct terminal *terminal = painter->page->terminal;
    uint64_t all_ns = node_at(painter, 0)->cost.total_ns;
    painter->page->has_unmeasured |= !cost->timed;
    append_share(terminal, line,
                 cost->timed && all_ns ? (double)cost->total_ns / (double)all_ns : NAN,
                 painter->bar_width);
    append_spaces(line, 1);
    append_right(line, amount_duration(terminal, cost->timed ? cost->total_ns : NONE64).text,
                 painter->time_width);
    append_count(line, cost->count, cost->counted, painter->count_width);
    append_count(line, cost->samples, cost->sampled, painter->samples_width);
}

static void append_item(const struct painter *painter, struct buffer *item,
                        const struct call_node *node)
{
    const struct page *page = painter->page;
    if (node->name) {
        buffer_append_text(item, short_names_get(&painter->names, node->name));
        return;
    }
    page_append_frame(page, item, &node->frame, painter->item_width - strlen(" ~"));
    if (node->inferred)
        terminal_append(page->terminal, item, STYLE_LANDMARK, " ~");
}

static bool fits_on_last_line(const struct painter *painter, const struct lines *lines,
                              const char *item)
{
    if (!lines->list.count || painter->page->options->full)
        return false;
    const char *line = buffer_text(&lines->list.items[lines->list.count - 1]);
    return text_width(line) + strlen(" > " MORE_MARK) + text_width(item) <= lines->room;
}

static void add_item(const struct painter *painter, struct lines *lines, const char *item)
{
    const struct page *page = painter->page;
    const char *arrow = page_arrow(page, page->options->bottom_up);
    if (!fits_on_last_line(painter, lines, item)) {
        arrow = lines->list.count ? arrow + strlen(" ") : "";
        ARRAY_PUSH(&lines->list, (struct buffer){0});
    }
    struct buffer *line = &lines->list.items[lines->list.count - 1];
    terminal_append(page->terminal, line, STYLE_DIM, arrow);
    buffer_append_text(line, item);
}

/* After a kernel's name, or under it. */
static void add_stalls(const struct painter *painter, struct lines *lines,
                       const struct call_node *node)
{
    const struct page *page = painter->page;
    AUTO_FREE char *stalls = stall_counts_text(&node->stalls);
    if (!*stalls)
        return;
    AUTO_FREE char *text = xasprintf("  (%s)", stalls);
    AUTO_BUFFER struct buffer item = {0};
    page_append_text(page, &item, STYLE_PLAIN, text);
    if (!page->options->full)
        terminal_cut(page->terminal, &item, painter->item_width);
    if (!fits_on_last_line(painter, lines, buffer_text(&item)))
        ARRAY_PUSH(&lines->list, (struct buffer){0});
    terminal_append(page->terminal, &lines->list.items[lines->list.count - 1], STYLE_DIM,
                    buffer_text(&item));
}

/* The time has a column, and peaks say nothing of the path. */
static bool is_worth_a_line(const struct counter_sum *sum)
{
    return strcmp(sum->name, METRIC_DURATION) != 0 && !strstr(sum->name, METRIC_PEAK);
}

/* A line for each, under the branch. Under a limit, only the first that are not 0. */
static void add_counters(const struct painter *painter, struct lines *lines,
                         const struct counter_sums *sums)
{
    const struct page *page = painter->page;
    for (size_t i = 0, shown = 0; i < sums->list.count; i++) {
        const struct counter_sum *sum = &sums->list.items[i];
        if (!is_worth_a_line(sum))
            continue;
        if (painter->is_limited && (sum->sum == 0 || shown++ >= SHOWN_COUNTERS)) {
            lines->skips = true;
            continue;
        }
        struct buffer line = {0};
        buffer_printf(&line, "  %s ", page_counter_value(page, sum).text);
        page_append_text(page, &line, STYLE_DIM, sum->name);
        if (!page->options->full)
            terminal_cut(page->terminal, &line, lines->room);
        ARRAY_PUSH(&lines->list, line);
    }
}

/* Passes over the middle of a long chain, and says so. */
static const struct call_node *skip_middle(const struct painter *painter, struct lines *lines,
                                           const struct call_node *node)
{
    size_t left = 0;
    for (const struct call_node *at = node; at; at = call_tree_next_in_branch(&painter->tree, at))
        left++;
    if (left <= CHAIN_TAIL + 1)
        return node;
    AUTO_FREE char *note = xasprintf("(%zu more)", left - CHAIN_TAIL);
    add_item(painter, lines, note);
    lines->skips = true;
    for (; left > CHAIN_TAIL; left--)
        node = call_tree_next_in_branch(&painter->tree, node);
    return node;
}

/* Upside down and under a limit, a last branch stops once it has named a caller and filled a line.
 */
static struct lines wrap_branch(const struct painter *painter, const struct call_node *node,
                                size_t room)
{
    const struct call_node *end = call_tree_branch_end(&painter->tree, node);
    bool may_stop =
        painter->is_limited && painter->page->options->bottom_up && !end->children.count;
    struct lines lines = {.room = room};
    bool has_caller = false, has_kernel = false;
    for (size_t i = 0; node; i++, node = call_tree_next_in_branch(&painter->tree, node)) {
        if (i == CHAIN_HEAD && painter->is_limited && !may_stop)
            node = skip_middle(painter, &lines, node);
        AUTO_BUFFER struct buffer item = {0};
        append_item(painter, &item, node);
        if (may_stop && has_caller && !fits_on_last_line(painter, &lines, buffer_text(&item))) {
            lines.is_cut = true;
            break;
        }
        add_item(painter, &lines, buffer_text(&item));
        add_stalls(painter, &lines, node);
        lines.has_inferred |= node->inferred;
        lines.has_graph |= node->frame.kind == FRAME_GRAPH;
        has_caller |= !node->name && frame_is_code(&node->frame);
        has_kernel |= node->name != NULL;
    }
    lines.path_count = lines.list.count;
    if (has_kernel || !painter->is_limited)
        add_counters(painter, &lines, &end->counters);
    return lines;
}

static void lines_deinit(struct lines *lines)
{
    for (size_t i = 0; i < lines->list.count; i++)
        buffer_deinit(&lines->list.items[i]);
    free(lines->list.items);
}

static size_t room_at(const struct painter *painter, size_t level)
{
    size_t taken = painter->numbers_width + MIN_OF(level, painter->max_levels) * LEVEL_WIDTH;
    return painter->page->terminal->width - MIN_OF(taken, painter->page->terminal->width);
}

static size_t branch_height(const struct call_node *node, size_t level, void *context)
{
    CLEANUP(lines_deinit) struct lines lines = wrap_branch(context, node, room_at(context, level));
    return lines.list.count;
}

static bool has_shown_children(const struct painter *painter, const struct call_node *node)
{
    return node->children.count && node_at(painter, node->children.items[0])->shown;
}

/* `first` and `next` are the guides of its first line and of those that it wraps onto. */
static void put_branch(struct painter *painter, const struct call_node *node, size_t level,
                       const char *first, const char *next)
{
    const struct page *page = painter->page;
    const struct call_node *end = call_tree_branch_end(&painter->tree, node);
    CLEANUP(lines_deinit) struct lines lines = wrap_branch(painter, node, room_at(painter, level));
    bool hides = lines.is_cut || (end->children.count && !has_shown_children(painter, end));
    painter->has_hidden |= hides || lines.skips;
    painter->has_inferred |= lines.has_inferred;
    painter->has_graph |= lines.has_graph;

    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < lines.list.count; i++) {
        if (i == 0)
            append_numbers(painter, &line, &node->cost);
        else
            append_spaces(&line, painter->numbers_width);
        terminal_append(page->terminal, &line, STYLE_DIM, i == 0 ? first : next);
        buffer_append_text(&line, buffer_text(&lines.list.items[i]));
        if (hides && i + 1 == lines.path_count)
            terminal_append(page->terminal, &line, STYLE_DIM, MORE_MARK);
        page_put_line(page, &line);
    }
}

static void put_rest(struct painter *painter, const struct call_node *parent, size_t first,
                     const char *guides)
{
    const struct page *page = painter->page;
    struct call_cost rest = {0};
    for (size_t i = first; i < parent->children.count; i++)
        call_cost_add(&rest, &node_at(painter, parent->children.items[i])->cost);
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
        const struct call_node *child = node_at(painter, parent->children.items[i]);
        bool is_last = i + 1 == parent->children.count || !child->shown;
        const char *branch = is_last ? painter->guides.last_branch : painter->guides.branch;
        const char *below = is_last ? "  " : painter->guides.line;
        AUTO_FREE char *first = xasprintf("%s%s", guides, level ? branch : "");
        AUTO_FREE char *next = xasprintf("%s%s", guides, level ? below : "");
        if (!child->shown) {
            put_rest(painter, parent, i, first);
            return;
        }
        put_branch(painter, child, level, first, next);
        const struct call_node *end = call_tree_branch_end(&painter->tree, child);
        if (has_shown_children(painter, end))
            put_children(painter, end, level < painter->max_levels ? next : guides, level + 1);
    }
}

static void lay_out_numbers(struct painter *painter)
{
    const struct terminal *terminal = painter->page->terminal;
    const struct call_cost *root = &node_at(painter, 0)->cost;
    size_t time_width = text_width(amount_duration(terminal, root->total_ns).text);
    painter->bar_width = terminal->width >= WIDTH_FOR_BARS ? BAR_WIDTH : 0;
    painter->time_width = MAX_OF(TIME_WIDTH, time_width);
    if (terminal->width >= WIDTH_FOR_COUNTS)
        painter->count_width = MAX_OF(strlen("count"), strlen(amount_count(root->count).text));
    if (root->sampled)
        painter->samples_width =
            MAX_OF(strlen("samples"), strlen(amount_count(root->samples).text));
    painter->numbers_width = share_width(painter->bar_width) + 1 + painter->time_width +
                             COLUMN_GAP +
                             (painter->count_width ? painter->count_width + COLUMN_GAP : 0) +
                             (painter->samples_width ? painter->samples_width + COLUMN_GAP : 0);
}

/* The width of names depends on the depth that is shown, and what is shown on how names wrap. */
static void lay_out_branches(struct painter *painter, size_t limit)
{
    const struct page *page = painter->page;
    size_t deepest = call_tree_choose(&painter->tree, limit, NULL, NULL);
    size_t affordable = room_at(painter, 0) * GUIDES_PERCENT / 100 / LEVEL_WIDTH;
    painter->max_levels = page->options->full ? SIZE_MAX : MAX_OF(MIN_OF(deepest, affordable), 1);
    /* An item can have an arrow before it, and a mark after it. */
    size_t around = strlen("> " MORE_MARK);
    size_t room = room_at(painter, deepest);
    painter->item_width = MAX_OF(room, around + SHORT_NAME_LEAST_WIDTH) - around;

    for (size_t i = 0; i < painter->tree.nodes.count; i++)
        if (node_at(painter, i)->name)
            short_names_add(&painter->names, page->terminal, node_at(painter, i)->name);
    short_names_fit(&painter->names, page->terminal,
                    page->options->full ? SIZE_MAX : painter->item_width);
    if (painter->is_limited)
        call_tree_choose(&painter->tree, limit, branch_height, painter);
}

static void put_titles(const struct painter *painter)
{
    const struct page *page = painter->page;
    AUTO_BUFFER struct buffer titles = {0};
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&titles, "%*s", (int)share_width(0), "share");
    append_spaces(&titles, share_width(painter->bar_width) - share_width(0));
    append_right(&titles, painter->bar_width ? "GPU time" : "time", painter->time_width + 1);
    if (painter->count_width)
        append_right(&titles, "count", painter->count_width);
    if (painter->samples_width)
        append_right(&titles, "samples", painter->samples_width);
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
        {painter->has_graph,
         "[graph N] or [command list] joins the path that ran it to the one that filled it"},
        {painter->has_hidden, "+ and \"more\" stand for what did not fit: --top 0 shows all"},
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
    size_t limit = page_row_limit(page, table->schema);
    struct painter painter = {
        .page = page,
        .guides = page->terminal->unicode ? (struct guides){"├ ", "└ ", "│ "}
                                          : (struct guides){"|-", "`-", "| "},
        .is_limited = !page->options->full && limit != SIZE_MAX,
    };
    call_tree_init(&painter.tree, page, table);
    lay_out_numbers(&painter);
    lay_out_branches(&painter, limit);

    put_titles(&painter);
    put_children(&painter, node_at(&painter, 0), "", 0);
    put_legend(&painter);

    short_names_deinit(&painter.names);
    call_tree_deinit(&painter.tree);
}
