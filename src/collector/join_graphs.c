/* A replayed node is charged to the path that captured it, under the path that replayed it. */
#include "collector/join.h"

enum {
    /* A node is remembered until this many more have gone, because its work is reported late. */
    ENDED_NODES_KEPT = 1 << 17,
    PAST_ORIGINS_KEPT = 1 << 17,
};

struct origin {
    uint32_t path, region;
};

/* As it was when `call` was made. */
static struct origin origin_of(const struct graphs *graphs, uint64_t node, uint64_t call)
{
    uint64_t value = map_get(&graphs->nodes, node);
    uint64_t number = map_get(&graphs->latest_past, node);
    while (number && graphs->past_count - number < PAST_ORIGINS_KEPT) {
        const struct past_origin *past = &graphs->past.items[(number - 1) % PAST_ORIGINS_KEPT];
        if (call >= past->until_call)
            break;
        value = past->origin;
        number = past->earlier;
    }
    return (struct origin){.path = (uint32_t)(value >> 32), .region = (uint32_t)value};
}

static void keep_past_origin(struct graphs *graphs, uint64_t node, uint64_t origin, uint64_t call)
{
    struct past_origin past = {node, origin, call, map_get(&graphs->latest_past, node)};
    uint64_t number = ++graphs->past_count;
    if (number <= PAST_ORIGINS_KEPT) {
        ARRAY_PUSH(&graphs->past, past);
    } else {
        struct past_origin *oldest = &graphs->past.items[(number - 1) % PAST_ORIGINS_KEPT];
        if (map_get(&graphs->latest_past, oldest->node) == number - PAST_ORIGINS_KEPT)
            map_remove(&graphs->latest_past, oldest->node);
        *oldest = past;
    }
    map_put(&graphs->latest_past, node, number);
}

bool graphs_take_node(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_graph_node *record = data;
    calls_set_stack(joiner, thread, record->stack);
    uint64_t call;
    struct trace_span here = calls_instant(joiner, thread, &record->header, &call);
    struct origin origin = {here.path, here.region};
    if (record->original) {
        /* Regions that outlast the capture, such as "set-up", say nothing about a replay. */
        origin = origin_of(&joiner->graphs, record->original, NONE64);
        origin.region = paths_strip_common(&joiner->paths, origin.region, here.region);
    }
    uint64_t value = (uint64_t)origin.path << 32 | origin.region;
    uint64_t replaced = map_get(&joiner->graphs.nodes, record->node);
    if (replaced && replaced != value)
        keep_past_origin(&joiner->graphs, record->node, replaced,
                         call ? call : joiner->call_count + 1);
    map_put(&joiner->graphs.nodes, record->node, value);
    return true;
}

bool graphs_take_node_end(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_graph_node *record = data;
    struct graphs *graphs = &joiner->graphs;
    if (graphs->ended.count < ENDED_NODES_KEPT) {
        ARRAY_PUSH(&graphs->ended, record->node);
    } else {
        map_remove(&graphs->nodes, graphs->ended.items[graphs->next_ended]);
        graphs->ended.items[graphs->next_ended] = record->node;
        graphs->next_ended = (graphs->next_ended + 1) % ENDED_NODES_KEPT;
    }
    return true;
}

static uint32_t graph_of(struct joiner *joiner, uint64_t source_id, uint32_t replay_path)
{
    uint32_t id = (uint32_t)map_get(&joiner->graphs.ids, source_id);
    if (!id) {
        struct trace_graph graph = {(uint32_t)joiner->graphs.ids.count + 1, replay_path};
        id = definitions_add(joiner->definitions, TRACE_GRAPH, &graph);
        map_put(&joiner->graphs.ids, source_id, id);
    }
    return id;
}

static uint32_t root_of(struct joiner *joiner, uint32_t graph_id, uint32_t replay_path,
                        bool is_list)
{
    uint64_t key = (uint64_t)graph_id << 32 | replay_path;
    uint32_t root = (uint32_t)map_get(&joiner->graphs.roots, key);
    if (!root) {
        root = definitions_enter_graph(joiner->definitions, replay_path, graph_id, is_list);
        map_put(&joiner->graphs.roots, key, root);
    }
    return root;
}

void graphs_place(struct joiner *joiner, const struct wire_work *record, struct trace_work *work)
{
    /* A source's ids are above all paths. */
    bool is_list = record->graph == WIRE_COMMAND_LIST;
    work->graph = graph_of(joiner, is_list ? work->span.path : record->graph, work->span.path);
    if (work->kind == WORK_GRAPH && !is_list)
        return;
    struct origin origin = origin_of(&joiner->graphs, record->graph_node, work->call);
    uint32_t root = root_of(joiner, work->graph, work->span.path, is_list);
    /* A list is mostly run in the regions that it was filled in. */
    if (is_list)
        origin.region = paths_strip_common(&joiner->paths, origin.region, work->span.region);
    work->span.path = paths_graft(&joiner->paths, root, origin.path);
    work->span.region = paths_graft(&joiner->paths, work->span.region, origin.region);
}

void graphs_deinit(struct graphs *graphs)
{
    map_deinit(&graphs->ids);
    map_deinit(&graphs->nodes);
    map_deinit(&graphs->roots);
    map_deinit(&graphs->latest_past);
    free(graphs->ended.items);
    free(graphs->past.items);
}
