/* CUPTI's records, and the ways in which they go wrong. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cupti_double.h"

enum {
    MAX_KINDS = 128,
    /* Each record has a tail, as those of a later release do. */
    TAIL_BYTES = 8,
    MAX_NAMES = 64,
    SPOIL_EVERY = 10,
    UPSET_AT = 50,
};

#define HOUR_NS (3600 * NS_PER_S)

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityGraphTrace graph;
    uint8_t with_tail[sizeof(CUpti_ActivityKernel9) + TAIL_BYTES];
};

static atomic_bool enabled[MAX_KINDS];
static const char *fault;

__attribute__((constructor)) static void read_fault(void)
{
    fault = getenv("CUDA_DOUBLE_FAULT");
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    FAIL_IF_ASKED();
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && sampling_is_enabled())
        return CUPTI_ERROR_NOT_COMPATIBLE;
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    FAIL_IF_ASKED();
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

void activity_shut_down(void)
{
    for (size_t kind = 0; kind < MAX_KINDS; kind++)
        enabled[kind] = false;
}

bool activity_traces_whole_graphs(void)
{
    return enabled[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
}

static size_t size_of(CUpti_ActivityKind kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return sizeof(CUpti_ActivityKernel9) + TAIL_BYTES;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return sizeof(CUpti_ActivityMemcpy5) + TAIL_BYTES;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4) + TAIL_BYTES;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4) + TAIL_BYTES;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return sizeof(CUpti_ActivityGraphTrace) + TAIL_BYTES;
    default:
        return 0;
    }
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    FAIL_IF_ASKED();
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return size_of((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

uint64_t *activity_times(CUpti_Activity *record)
{
    /* The times are at one offset in all records but a graph's. */
    size_t offset = record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE
                        ? offsetof(CUpti_ActivityGraphTrace, start)
                        : offsetof(CUpti_ActivityKernel9, start);
    return (uint64_t *)((uint8_t *)record + offset);
}

/* A record's name is CUPTI's own copy, which outlives the module. */
const char *activity_lasting_name(const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct CUfunc_st names[MAX_NAMES];
    pthread_mutex_lock(&lock);
    size_t index = 0;
    while (names[index].name[0] && strcmp(names[index].name, name) != 0)
        if (++index == MAX_NAMES)
            abort();
    if (!names[index].name[0])
        memcpy(names[index].name, name, strlen(name));
    pthread_mutex_unlock(&lock);
    return names[index].name;
}

#define COMMON_MEMBERS(record_kind)                                                                \
    .kind = CUPTI_ACTIVITY_KIND_##record_kind, .start = start, .end = start + operation->duration, \
    .deviceId = stream->context->device, .contextId = stream->context->id, .streamId = stream->id, \
    .correlationId = callbacks_correlation(), .graphId = operation->graph

#define COPY_MEMBERS                                                                               \
    .graphNodeId = operation->node, .bytes = operation->bytes, .copyKind = operation->copy_kind,   \
    .srcKind = operation->from_memory, .dstKind = operation->to_memory

static void describe(const struct operation *operation, CUstream stream, uint64_t start,
                     union record *record)
{
    if (operation->kind == OPERATION_KERNEL)
        record->kernel = (CUpti_ActivityKernel9){
            COMMON_MEMBERS(CONCURRENT_KERNEL),
            .graphNodeId = operation->node,
            .name = activity_lasting_name(operation->name),
            .gridX = (int32_t)operation->grid[0],
            .gridY = (int32_t)operation->grid[1],
            .gridZ = (int32_t)operation->grid[2],
            .blockX = (int32_t)operation->block[0],
            .blockY = (int32_t)operation->block[1],
            .blockZ = (int32_t)operation->block[2],
            .registersPerThread = 16,
            .dynamicSharedMemory = (int32_t)operation->shared_bytes,
        };
    else if (operation->kind == OPERATION_FILL)
        record->fill =
            (CUpti_ActivityMemset4){COMMON_MEMBERS(MEMSET), .graphNodeId = operation->node,
                                    .bytes = operation->bytes, .memoryKind = operation->to_memory};
    else if (operation->kind == OPERATION_GRAPH)
        record->graph = (CUpti_ActivityGraphTrace){COMMON_MEMBERS(GRAPH_TRACE)};
    else if (operation->copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        record->peer_copy = (CUpti_ActivityMemcpyPtoP4){COMMON_MEMBERS(MEMCPY2), COPY_MEMBERS};
    else
        record->copy = (CUpti_ActivityMemcpy5){COMMON_MEMBERS(MEMCPY), COPY_MEMBERS};
    if (operation->starts_on_host)
        record->graph.deviceId = record->graph.contextId = INT_MAX;
}

static bool fault_is(const char *name)
{
    return strcmp(fault, name) == 0;
}

/* Returns whether the record still comes. */
static bool spoil(CUpti_ActivityKernel9 *kernel, uint64_t ordinal)
{
    if (ordinal == UPSET_AT && fault_is("fatal"))
        callbacks_fail_fatally();
    if (ordinal == UPSET_AT && fault_is("clock-step"))
        double_step_clock(HOUR_NS);
    if (ordinal == UPSET_AT && fault_is("unreadable"))
        kernel->kind = CUPTI_ACTIVITY_KIND_INVALID;
    if (ordinal % SPOIL_EVERY != 0)
        return true;

    if (fault_is("untimed"))
        kernel->start = kernel->end = 0;
    if (fault_is("backwards"))
        kernel->end = kernel->start - 1;
    if (fault_is("ancient")) {
        kernel->start -= HOUR_NS;
        kernel->end -= HOUR_NS;
    }
    return !fault_is("dropped");
}

void activity_record(const struct operation *operation, CUstream stream, uint64_t start)
{
    static _Atomic uint64_t kernels;
    union record record = {.with_tail = {0}};
    describe(operation, stream, start, &record);
    if (!enabled[record.any.kind] || (fault && operation->bytes && fault_is("no-copies")))
        return;
    size_t size = size_of(record.any.kind);
    if (fault && operation->kind == OPERATION_KERNEL && !spoil(&record.kernel, ++kernels))
        buffers_count_dropped();
    else
        buffers_append(&record.any, size, start + operation->duration);
}
