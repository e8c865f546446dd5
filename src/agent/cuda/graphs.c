/*
 * A node's id is its graph's id in the upper half and a count in the lower. Instantiation clones
 * every node, and replays carry the clones' ids. Driver 580 then does three things unannounced:
 *
 * - It moves the nodes of child graphs into the parent, where they get new ids. So the clones' ids
 *   are read only when the instantiation is over.
 * - It destroys a node that it replaces, such as a copy that it turns into a kernel, but replays
 *   still carry the old id. So an executable graph's nodes end when the graph does.
 * - An update changes what the nodes do and keeps their ids. CUDA requires the new graph to be
 *   built in the same order as the old, so nodes are paired by their counts.
 */
#include "agent/cuda/graphs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/cuda/calls.h"
#include "agent/emit.h"
#include "agent/settings.h"
#include "agent/window.h"
#include "base/map.h"

struct clone {
    /* NULL once the node is destroyed. */
    CUgraphNode handle;
    uint64_t id, original;
};

struct executable {
    struct clone *clones;
    size_t count, capacity;
    /* The graph that it was made from. */
    uint32_t source;
    bool has_work;
};

struct instantiation {
    bool is_open;
    struct executable executable;
    /* From a node's handle to its index plus 1. */
    struct map positions;
};

static _Thread_local struct instantiation thread_instantiation;

/*
 * Guards the map, and nothing is taken under it. CUDA lets only one thread at a time use a graph,
 * so the entries need no lock. A forked child never gets here.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map executables;
static atomic_size_t empty_count;

static uint64_t wire_id(uint64_t id)
{
    return wire_correlation(SOURCE_CUDA, id);
}

static bool read_id(CUgraphNode node, uint64_t *id)
{
    return CUPTI_TRY(GetGraphNodeId, node, id);
}

static struct executable *find_executable(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    struct executable *executable = map_pointer_of(map_get(&executables, (uintptr_t)handle));
    pthread_mutex_unlock(&lock);
    return executable;
}

void cuda_graphs_begin_instantiation(void)
{
    thread_instantiation.is_open = true;
}

void cuda_graphs_end_instantiation(void)
{
    struct instantiation *instantiation = &thread_instantiation;
    free(instantiation->executable.clones);
    map_deinit(&instantiation->positions);
    *instantiation = (struct instantiation){0};
}

static bool add_clone(struct instantiation *instantiation, struct clone clone)
{
    struct executable *executable = &instantiation->executable;
    if (executable->count == executable->capacity) {
        size_t capacity = MAX_OF(2 * executable->capacity, 16);
        struct clone *clones = reallocarray(executable->clones, capacity, sizeof(*clones));
        if (!clones)
            return false;
        executable->clones = clones;
        executable->capacity = capacity;
    }
    if (!map_try_put(&instantiation->positions, (uintptr_t)clone.handle, executable->count + 1))
        return false;
    executable->clones[executable->count++] = clone;
    return true;
}

static void settle_id(struct clone *clone)
{
    uint64_t id;
    if (clone->handle && read_id(clone->handle, &id))
        clone->id = id;
    clone->handle = NULL;
}

static void keep_executable(struct instantiation *instantiation, CUgraphExec handle)
{
    struct executable *executable = malloc(sizeof(*executable));
    bool is_kept = false;
    if (executable) {
        *executable = instantiation->executable;
        pthread_mutex_lock(&lock);
        is_kept = map_try_put(&executables, (uintptr_t)handle, map_value_of(executable));
        pthread_mutex_unlock(&lock);
    }
    if (!is_kept) {
        free(executable);
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return;
    }
    empty_count += !executable->has_work;
    instantiation->executable = (struct executable){0};
    map_deinit(&instantiation->positions);
    instantiation->positions = (struct map){0};
}

static void on_executable_created(struct agent_thread *thread, struct instantiation *instantiation,
                                  const CUpti_GraphData *data)
{
    struct executable *executable = &instantiation->executable;
    for (size_t i = 0; i < executable->count; i++) {
        struct clone *clone = &executable->clones[i];
        settle_id(clone);
        emit_graph_node(thread, wire_id(clone->id), wire_id(clone->original));
    }
    cupti.GetGraphId(data->graph, &executable->source);
    keep_executable(instantiation, data->graphExec);
}

static void on_executable_destroyed(struct agent_thread *thread, CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    struct executable *executable = map_pointer_of(map_remove(&executables, (uintptr_t)handle));
    pthread_mutex_unlock(&lock);
    if (!executable)
        return;
    for (size_t i = 0; i < executable->count; i++)
        emit_graph_node_end(thread, wire_id(executable->clones[i].id));
    empty_count -= !executable->has_work;
    free(executable->clones);
    free(executable);
}

static bool gives_records(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET;
}

static void handle_in_instantiation(struct agent_thread *thread,
                                    struct instantiation *instantiation, CUpti_CallbackId callback,
                                    const CUpti_GraphData *data)
{
    switch (callback) {
    /* The one callback in which the type is set. */
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING:
        instantiation->executable.has_work |= gives_records(data->nodeType);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED: {
        struct clone clone = {.handle = data->node};
        if (read_id(data->node, &clone.id) && read_id(data->originalNode, &clone.original) &&
            !add_clone(instantiation, clone))
            agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        break;
    }
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING: {
        uint64_t position = map_remove(&instantiation->positions, (uintptr_t)data->node);
        if (position)
            settle_id(&instantiation->executable.clones[position - 1]);
        break;
    }
    case CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED:
        on_executable_created(thread, instantiation, data);
        break;
    default:
        break;
    }
}

/* Outside a window the launch that is being captured may have no hook. A call stands in for it. */
static void emit_new_node(struct agent_thread *thread, CUgraphNode node, bool has_call)
{
    uint64_t id;
    bool needs_call = !has_call && thread->depth == 0 && window_was_ever_closed();
    if ((!has_call && !needs_call) || !read_id(node, &id))
        return;
    if (needs_call) {
        thread->is_outside_window = true;
        emit_call_begin(thread, &(struct call){0});
    }
    emit_graph_node(thread, wire_id(id), 0);
    if (needs_call)
        emit_call_end(thread, 0, OUTCOME_CAPTURED);
}

void cuda_graphs_handle(struct agent_thread *thread, CUpti_CallbackId callback,
                        const CUpti_GraphData *data)
{
    bool has_call = callback == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && cuda_calls_note_node();
    if (agent_settings.graphs == GRAPHS_WHOLE)
        return;
    struct instantiation *instantiation = &thread_instantiation;
    if (instantiation->is_open) {
        handle_in_instantiation(thread, instantiation, callback, data);
        return;
    }

    uint64_t id;
    uint64_t original;
    switch (callback) {
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
        emit_new_node(thread, data->node, has_call);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
        if (read_id(data->node, &id) && read_id(data->originalNode, &original))
            emit_graph_node(thread, wire_id(id), wire_id(original));
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
        if (read_id(data->node, &id))
            emit_graph_node_end(thread, wire_id(id));
        break;
    case CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING:
        on_executable_destroyed(thread, data->graphExec);
        break;
    default:
        break;
    }
}

void cuda_graphs_update(struct agent_thread *thread, CUgraphExec executable, CUgraph graph)
{
    const struct executable *known = find_executable(executable);
    uint32_t source;
    if (!known || cupti.GetGraphId(graph, &source) != CUPTI_SUCCESS)
        return;
    for (size_t i = 0; i < known->count; i++) {
        const struct clone *clone = &known->clones[i];
        uint64_t counterpart = (uint64_t)source << 32 | (uint32_t)clone->original;
        /* The counterpart of a child graph's node is not known, so the update takes the charge. */
        bool is_paired = clone->original >> 32 == known->source;
        emit_graph_node(thread, wire_id(clone->id), is_paired ? wire_id(counterpart) : 0);
    }
}

bool cuda_graphs_is_empty(CUgraphExec executable)
{
    if (LIKELY(!atomic_load_explicit(&empty_count, memory_order_relaxed)))
        return false;
    const struct executable *known = find_executable(executable);
    return known && !known->has_work;
}
