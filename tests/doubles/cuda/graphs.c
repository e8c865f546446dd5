/* Graphs, with the habits of the driver that src/agent/cuda/graphs.c describes. */
#include <stdatomic.h>
#include <stdlib.h>

#include "double.h"

/* The driver's executable graph is a graph too. */
struct CUgraphExec_st {
    CUgraph graph;
};

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    (void)flags;
    static _Atomic uint32_t last_id;
    *phGraph = double_allocate(sizeof(**phGraph));
    (*phGraph)->id = ++last_id;
    return CUDA_SUCCESS;
}

static void number(CUgraph graph, CUgraphNode node)
{
    node->id = (uint64_t)graph->id << 32 | graph->node_count++;
}

static CUgraphNodeType type_of(const struct operation *operation)
{
    static const CUgraphNodeType types[] = {[OPERATION_KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,
                                            [OPERATION_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
                                            [OPERATION_FILL] = CU_GRAPH_NODE_TYPE_MEMSET,
                                            [OPERATION_GRAPH] = CU_GRAPH_NODE_TYPE_GRAPH,
                                            [OPERATION_HOST_FUNCTION] = CU_GRAPH_NODE_TYPE_HOST};
    return types[operation->kind];
}

CUgraphNode double_add_node(CUgraph graph, const struct operation *operation)
{
    double_announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING,
                    &(CUpti_GraphData){.graph = graph, .nodeType = type_of(operation)});
    CUgraphNode node = double_allocate(sizeof(*node));
    node->operation = *operation;
    number(graph, node);
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    double_announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                    &(CUpti_GraphData){.graph = graph, .node = node});
    return node;
}

static void destroy_node(CUgraph graph, CUgraphNode node)
{
    double_announce(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
                    &(CUpti_GraphData){.graph = graph, .node = node});
    free(node);
}

static CUresult clone_graph(CUgraph *copy, CUgraph original)
{
    cuGraphCreate(copy, 0);
    for (CUgraphNode node = original->first; node; node = node->next) {
        CUgraphNode twin = double_add_node(*copy, &node->operation);
        if (node->child)
            clone_graph(&twin->child, node->child);
        double_announce(
            CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
            &(CUpti_GraphData){
                .graph = *copy, .originalGraph = original, .node = twin, .originalNode = node});
    }
    return CUDA_SUCCESS;
}

static CUresult destroy_graph(CUgraph graph)
{
    for (CUgraphNode node = graph->first, next; node; node = next) {
        next = node->next;
        if (node->child)
            destroy_graph(node->child);
        destroy_node(graph, node);
    }
    free(graph);
    return CUDA_SUCCESS;
}

/* The nodes of a child take its place and get new ids, with no callback. */
static void absorb_children(CUgraph graph)
{
    for (CUgraphNode *link = &graph->first; *link;) {
        CUgraphNode node = *link;
        CUgraph child = node->child;
        if (!child) {
            link = &node->next;
            continue;
        }
        for (CUgraphNode moved = child->first; moved; moved = moved->next)
            number(graph, moved);
        *(child->last ? &child->last->next : &child->first) = node->next;
        *link = child->first;
        destroy_node(graph, node);
        free(child);
    }
}

/* A copy within the device is destroyed and replaced, and its replays keep the old id. */
static void replace_device_copies(CUgraph graph)
{
    for (CUgraphNode *link = &graph->first; *link; link = &(*link)->next) {
        CUgraphNode node = *link;
        node->operation.graph = graph->id;
        node->operation.node = node->id;
        if (node->operation.copy_kind != CUPTI_ACTIVITY_MEMCPY_KIND_DTOD)
            continue;
        *link = double_allocate(sizeof(*node));
        **link = *node;
        number(graph, *link);
        double_announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                        &(CUpti_GraphData){.graph = graph, .node = *link});
        destroy_node(graph, node);
    }
}

static CUresult instantiate(CUgraphExec *executable, CUgraph graph)
{
    *executable = double_allocate(sizeof(**executable));
    clone_graph(&(*executable)->graph, graph);
    absorb_children((*executable)->graph);
    replace_device_copies((*executable)->graph);
    double_announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
                    &(CUpti_GraphData){.graph = graph, .graphExec = *executable});
    return CUDA_SUCCESS;
}

static CUresult update(CUgraph executable, CUgraph graph)
{
    CUgraphNode node = executable->first;
    for (CUgraphNode source = graph->first; source; source = source->next, node = node->next) {
        if (!node || node->operation.kind != source->operation.kind)
            return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
        uint64_t id = node->operation.node;
        node->operation = source->operation;
        node->operation.graph = executable->id;
        node->operation.node = id;
    }
    return CUDA_SUCCESS;
}

static CUresult replay(CUgraph graph, CUstream stream)
{
    if (stream->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (!double_observer() || !double_observer()->traces_whole_graphs()) {
        for (CUgraphNode node = graph->first; node; node = node->next)
            double_run(&node->operation, stream);
        return CUDA_SUCCESS;
    }
    struct operation whole = {.kind = OPERATION_GRAPH, .graph = graph->id, .duration = 400};
    whole.starts_on_host = graph->first && graph->first->operation.kind == OPERATION_HOST_FUNCTION;
    for (CUgraphNode node = graph->first; node; node = node->next) {
        double_apply(&node->operation);
        whole.duration += node->operation.duration;
    }
    double_run(&whole, stream);
    return CUDA_SUCCESS;
}

static CUresult destroy_executable(CUgraphExec executable)
{
    double_announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING,
                    &(CUpti_GraphData){.graphExec = executable});
    destroy_graph(executable->graph);
    free(executable);
    return CUDA_SUCCESS;
}

static CUresult add_kernel(CUgraphNode *node, CUgraph graph, const CUDA_KERNEL_NODE_PARAMS *launch)
{
    uint32_t shape[] = {launch->gridDimX,      launch->gridDimY,  launch->gridDimZ,
                        launch->blockDimX,     launch->blockDimY, launch->blockDimZ,
                        launch->sharedMemBytes};
    struct operation kernel = double_kernel(launch->func, shape, launch->kernelParams);
    *node = double_add_node(graph, &kernel);
    return CUDA_SUCCESS;
}

static CUresult add_child(CUgraphNode *node, CUgraph graph, CUgraph child)
{
    *node = double_add_node(graph, &(struct operation){.kind = OPERATION_GRAPH});
    return clone_graph(&(*node)->child, child);
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode *phGraphNode, CUgraph hGraph,
                                 const CUgraphNode *dependencies, size_t numDependencies,
                                 const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    TRACED(cuGraphAddKernelNode_v2, add_kernel(phGraphNode, hGraph, nodeParams), phGraphNode,
           hGraph, dependencies, numDependencies, nodeParams);
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                                  const CUgraphNode *dependencies, size_t numDependencies,
                                  CUgraph childGraph)
{
    TRACED(cuGraphAddChildGraphNode, add_child(phGraphNode, hGraph, childGraph), phGraphNode,
           hGraph, dependencies, numDependencies, childGraph);
}

/* It is not called. */
CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    TRACED(cuLaunchHostFunc,
           double_submit(&(struct operation){.kind = OPERATION_HOST_FUNCTION}, hStream), hStream,
           fn, userData);
}

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph)
{
    TRACED(cuGraphClone, clone_graph(phGraphClone, originalGraph), phGraphClone, originalGraph);
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    TRACED(cuGraphDestroy, destroy_graph(hGraph), hGraph);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    TRACED(cuGraphInstantiateWithFlags, instantiate(phGraphExec, hGraph), phGraphExec, hGraph,
           flags);
}

CUresult cuGraphExecUpdate_v2(CUgraphExec hGraphExec, CUgraph hGraph,
                              CUgraphExecUpdateResultInfo *resultInfo)
{
    TRACED(cuGraphExecUpdate_v2, update(hGraphExec->graph, hGraph), hGraphExec, hGraph, resultInfo);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    TRACED(cuGraphLaunch, replay(hGraphExec->graph, double_stream(hStream, false)), hGraphExec,
           hStream);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    TRACED(cuGraphExecDestroy, destroy_executable(hGraphExec), hGraphExec);
}
