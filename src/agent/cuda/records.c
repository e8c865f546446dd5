/*
 * CUPTI writes its newest layout of each record, and each layout extends the one before. So this
 * reads the layouts of release 12.0 and lets CUPTI find the next record.
 */
#include "agent/cuda/records.h"

#include <limits.h>

#include "agent/agent.h"
#include "agent/cuda/correlation.h"
#include "agent/cuda/devices.h"
#include "agent/cuda/library.h"
#include "agent/cuda/timestamps.h"
#include "agent/define.h"
#include "agent/emit.h"
#include "base/hash.h"

enum {
    CACHE_SIZE = 256
};

struct cached_id {
    uint64_t key;
    uint32_t id;
};

/*
 * Names are cached by address, and for one buffer only: once a module is unloaded, the address of
 * one of its names can come back with another text.
 */
struct reader {
    struct cached_id names[CACHE_SIZE], queues[CACHE_SIZE];
    struct agent_thread *thread;
    struct cuda_loan *loan;
    struct cuda_reading *reading;
    struct cuda_clock clock;
};

static struct cached_id *slot_for(struct cached_id *cache, uint64_t key)
{
    struct cached_id *slot = &cache[hash_mix(0, key) % CACHE_SIZE];
    if (slot->key != key)
        *slot = (struct cached_id){.key = key};
    return slot;
}

static uint32_t name_id(struct reader *reader, const char *name)
{
    struct cached_id *slot = slot_for(reader->names, (uintptr_t)name);
    if (!slot->id)
        slot->id = define_string(name);
    return slot->id;
}

static uint32_t queue_id(struct reader *reader, uint32_t device, uint32_t context, uint32_t stream)
{
    /* A whole graph that starts with a host function names no device. Its call's queue serves. */
    if (device == INT_MAX)
        return 0;
    struct cached_id *slot = slot_for(reader->queues, (uint64_t)context << 32 | stream);
    if (!slot->id)
        slot->id = cuda_queue(device, context, stream);
    return slot->id;
}

static uint64_t graph_id(uint64_t id)
{
    return id ? wire_correlation(SOURCE_CUDA, id) : 0;
}

static enum direction direction_of(uint8_t copy_kind)
{
    switch (copy_kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return DIRECTION_HOST_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return DIRECTION_DEVICE_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        return DIRECTION_DEVICE_TO_DEVICE;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return DIRECTION_HOST_TO_HOST;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return DIRECTION_PEER_TO_PEER;
    default:
        return DIRECTION_NONE;
    }
}

static enum memory_kind memory_of(uint32_t memory_kind)
{
    switch (memory_kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return MEMORY_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return MEMORY_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
        return MEMORY_DEVICE;
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        return MEMORY_ARRAY;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return MEMORY_MANAGED;
    default:
        return MEMORY_UNKNOWN;
    }
}

/* Macros, because the records have these members by name but at different offsets. */
#define WORK_OF(reader, record, work_kind)                                                         \
    ((struct wire_work){                                                                           \
        .kind = (work_kind),                                                                       \
        .correlation = cuda_correlation_of_work((record)->correlationId),                          \
        .start = (record)->start,                                                                  \
        .end = (record)->end,                                                                      \
        .bytes = NONE64,                                                                           \
        .graph = graph_id((record)->graphId),                                                      \
        .queue = queue_id(reader, (record)->deviceId, (record)->contextId, (record)->streamId),    \
        .shape = unknown_launch_shape,                                                             \
    })

#define READ_COPY(reader, record, work)                                                            \
    do {                                                                                           \
        *(work) = WORK_OF(reader, record, WORK_COPY);                                              \
        (work)->graph_node = graph_id((record)->graphNodeId);                                      \
        (work)->bytes = (record)->bytes;                                                           \
        (work)->direction = direction_of((record)->copyKind);                                      \
        (work)->from_memory = memory_of((record)->srcKind);                                        \
        (work)->to_memory = memory_of((record)->dstKind);                                          \
    } while (0)

static void read_kernel(struct reader *reader, const CUpti_ActivityKernel9 *kernel,
                        struct wire_work *work)
{
    *work = WORK_OF(reader, kernel, WORK_KERNEL);
    work->graph_node = graph_id(kernel->graphNodeId);
    work->name = name_id(reader, kernel->name);
    work->shape = (struct launch_shape){
        .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
        .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
        .registers = kernel->registersPerThread,
        .static_shared_bytes = kernel->staticSharedMemory,
        .dynamic_shared_bytes = kernel->dynamicSharedMemory,
        /* CUPTI gives 0 also for a kernel that does use local memory. */
        .local_bytes = kernel->localMemoryPerThread ? kernel->localMemoryPerThread : NONE32,
    };
}

static void read_fill(struct reader *reader, const CUpti_ActivityMemset4 *fill,
                      struct wire_work *work)
{
    *work = WORK_OF(reader, fill, WORK_FILL);
    work->graph_node = graph_id(fill->graphNodeId);
    work->bytes = fill->bytes;
    work->direction = DIRECTION_SET;
    work->to_memory = memory_of(fill->memoryKind);
}

/* False for a record that is not work, of a kind that another tool in the process turned on. */
static bool read_work(struct reader *reader, const CUpti_Activity *record, struct wire_work *work)
{
    const void *data = record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        read_kernel(reader, data, work);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        READ_COPY(reader, (const CUpti_ActivityMemcpy5 *)data, work);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        READ_COPY(reader, (const CUpti_ActivityMemcpyPtoP4 *)data, work);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        read_fill(reader, data, work);
        return true;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        *work = WORK_OF(reader, (const CUpti_ActivityGraphTrace *)data, WORK_GRAPH);
        return true;
    default:
        return false;
    }
}

static bool is_marked(const uint64_t *marks, size_t number)
{
    return marks[number / 64] >> number % 64 & 1;
}

static void mark(uint64_t *marks, size_t number)
{
    marks[number / 64] |= UINT64_C(1) << number % 64;
}

static void report(struct reader *reader, size_t number, struct wire_work *work)
{
    mark(reader->loan->reported, number);
    emit_work(reader->thread, work);
}

/* A kernel's call has told all about it. Of a replay, what matters is where it has got to. */
static void name_unfinished(struct reader *reader, size_t number, const struct wire_work *work)
{
    bool is_first = work->correlation != reader->reading->last_unfinished;
    reader->reading->last_unfinished = work->correlation;
    if (is_first && (work->graph || work->kind != WORK_KERNEL) &&
        !is_marked(reader->loan->named, number)) {
        mark(reader->loan->named, number);
        emit_work_pending(reader->thread, work);
    }
}

/* `offset` is where it lies in its buffer. */
static void take_record(struct reader *reader, const CUpti_Activity *record, size_t offset,
                        bool is_complete)
{
    const struct cuda_loan *loan = reader->loan;
    size_t number = offset / CUDA_RECORD_GRAIN;
    struct wire_work work;
    if (is_marked(loan->reported, number) || !read_work(reader, record, &work))
        return;
    cuda_clock_convert(&reader->clock, &work.start, &work.end);
    reader->reading->newest = MAX_OF(reader->reading->newest, work.correlation);
    if (!is_complete)
        cuda_blockage_add(&reader->reading->blockage, loan->writer, &work);
    if (!is_complete || (reader->reading->is_forced && !work.end))
        name_unfinished(reader, number, &work);
    else
        report(reader, number, &work);
}

static void read_returned(struct reader *reader)
{
    const struct cuda_loan *loan = reader->loan;
    CUpti_Activity *record = NULL;
    size_t read = 0;
    CUptiResult result;
    while ((result = cupti.ActivityGetNextRecord(loan->records, loan->size, &record)) ==
           CUPTI_SUCCESS) {
        read = (size_t)((uint8_t *)record - loan->records);
        take_record(reader, record, read, true);
    }
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
        /* Records have no length, so count the kernels that the rest has room for. */
        size_t room = (loan->size - read) / sizeof(CUpti_ActivityKernel9);
        size_t unread = read && room ? room - 1 : room;
        agent_count_loss(LOSS_UNREADABLE_RECORD, MAX_OF(unread, 1));
        reader->reading->is_cut = true;
    }
}

static void read_held(struct reader *reader)
{
    struct cuda_held_record record = {0};
    while (cuda_held_next(reader->loan, &record))
        take_record(reader, &record.copy.any, record.offset, record.is_complete);
}

void cuda_records_emit(struct agent_thread *thread, struct cuda_loan *loan,
                       struct cuda_reading *reading)
{
    struct reader reader = {
        .thread = thread,
        .loan = loan,
        .reading = reading,
        .clock = cuda_clock_for_buffer(loan->lent_at),
    };
    if (loan->is_returned)
        read_returned(&reader);
    else
        read_held(&reader);
}
