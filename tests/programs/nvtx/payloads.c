/*
 * NVTX's extended payloads, and a mock of NCCL that uses them as NCCL does. It moves no data: a
 * collective is a launch of an empty kernel.
 */
#include <nvtx3/nvToolsExtPayload.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/nvtx/abi.h"
#include "gpu.h"
#include "kernpath/kernpath.h"

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #theirs)
#define SAME_PLACE(ours, member, theirs, their_member)                                             \
    SAME(offsetof(struct ours, member), offsetof(theirs, their_member))

SAME(NVTX_ABI_EXTENDED_PAYLOAD, (uint32_t)NVTX_PAYLOAD_TYPE_EXT);
SAME(NVTX_ABI_PAYLOAD_END, NVTX3EXT_CBID_nvtxRangeEndPayload);
SAME(NVTX_ABI_ENTRY_ARRAY,
     NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX);
SAME(NVTX_ABI_ARRAY_FIXED, NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE);
SAME(NVTX_ABI_ARRAY_BY_ENTRY, NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX);
SAME(NVTX_ABI_ARRAY_BY_PAYLOAD, NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX);
SAME(NVTX_ABI_ENTRY_POINTER, NVTX_PAYLOAD_ENTRY_FLAG_POINTER);
SAME(NVTX_ABI_TYPE_UTF8, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8);
SAME(NVTX_ABI_TYPE_REGISTERED, NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE);
SAME(sizeof(struct nvtx_entry), sizeof(nvtxPayloadSchemaEntry_t));
SAME(sizeof(struct nvtx_payload), sizeof(nvtxPayloadData_t));
SAME_PLACE(nvtx_schema, id, nvtxPayloadSchemaAttr_t, schemaId);
SAME_PLACE(nvtx_extension, segments, nvtxExtModuleInfo_t, segments);
SAME_PLACE(nvtx_attributes, payloads, nvtxEventAttributes_t, payload);

#define ENTRY(kind, text)                                                                          \
    {                                                                                              \
        .type = NVTX_PAYLOAD_ENTRY_TYPE_##kind, .name = (text)                                     \
    }
#define COMMUNICATOR UINT64_C(0xfedcba9876543210)

static nvtxDomainHandle_t domain;
static struct gpu gpu;
static CUfunction kernel;

/* The entries end with an empty one. */
static uint64_t register_schema(const char *name, const nvtxPayloadSchemaEntry_t *entries)
{
    nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES,
        .name = name,
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
        .entries = entries,
    };
    return nvtxPayloadSchemaRegister(domain, &schema);
}

static void push(const char *name, const nvtxPayloadData_t *payload)
{
    nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = sizeof(attributes),
        .payloadType = payload ? NVTX_PAYLOAD_TYPE_EXT : 0,
        .reserved0 = payload != NULL,
        .payload.ullValue = (uintptr_t)payload,
        .messageType = NVTX_MESSAGE_TYPE_ASCII,
        .message.ascii = name,
    };
    nvtxDomainRangePushEx(domain, &attributes);
}

static void call(const char *name, const nvtxPayloadData_t *payload, int launches)
{
    push(name, payload);
    gpu_launch_many(kernel, gpu.stream, launches);
    nvtxDomainRangePop(domain);
}

static void play_forms(void)
{
    static const nvtxPayloadSchemaEntry_t pointed[] = {
        ENTRY(INT, "step"),
        {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING},
        {0}};
    static const nvtxPayloadSchemaEntry_t embedded[] = {
        {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
         .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING,
         .arrayOrUnionDetail = 4},
        {0}};
    struct {
        int step;
        const char *name;
    } step = {1, "pushed"};
    domain = nvtxDomainCreateA("solver");
    nvtxPayloadData_t payload = {register_schema("steps", pointed), sizeof(step), &step};
    nvtxPayloadData_t text = {register_schema(NULL, embedded), 6, "marked"};
    nvtxPayloadData_t cut = {payload.schemaId, sizeof(int), &step};
    printf("%d\n", nvtxRangePushPayload(domain, &payload, 1));
    nvtxMarkPayload(domain, &text, 1);
    printf("%d\n", nvtxRangePopPayload(domain, NULL, 0));
    nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &cut, 1), &payload, 1);
}

/* A mark for each way to give the length of a message that follows an array. */
static void play_lengths(void)
{
    static const struct {
        uint64_t array, detail;
    } ways[] = {{NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE, 3},
                {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED, 0},
                {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX, 1},
                {NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX, 1}};
    struct {
        int extents[3];
        short length;
        char name[10];
    } mesh = {{1, 2, 3}, 6, "refined"};
    domain = nvtxDomainCreateA("solver");
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
        const nvtxPayloadSchemaEntry_t entries[] = {
            {.flags = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE,
             .type = NVTX_PAYLOAD_ENTRY_TYPE_INT,
             .arrayOrUnionDetail = 3},
            ENTRY(SHORT, "length"),
            {.flags = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE | ways[i].array,
             .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING,
             .arrayOrUnionDetail = ways[i].detail},
            {0}};
        nvtxPayloadData_t payload = {register_schema("mesh", entries), sizeof(mesh), &mesh};
        nvtxMarkPayload(domain, &payload, 1);
    }
}

static void open_nccl(void)
{
    domain = nvtxDomainCreateA("NCCL");
    gpu_open(&gpu, 0);
    CHECK(cuModuleGetFunction(&kernel, gpu.module, "ncclDevKernel"));
}

/* Before NCCL had communicator ids in its payloads. */
static void play_old(void)
{
    static const nvtxPayloadSchemaEntry_t entries[] = {
        ENTRY(SIZE, "Bytes"), ENTRY(INT, "Root"), {0}};
    size_t values[] = {512, 1};
    open_nccl();
    call("ncclBroadcast",
         &(nvtxPayloadData_t){register_schema(NULL, entries), sizeof(values), values}, 1);
    CHECK(cuCtxSynchronize());
}

static void play_nccl(int rank, int steps)
{
    static const nvtxPayloadSchemaEntry_t init_entries[] = {
        ENTRY(UINT64, "NCCL communicator ID"), ENTRY(INT, "No. of ranks"), ENTRY(INT, "Rank"), {0}};
    static const nvtxPayloadSchemaEntry_t entries[] = {ENTRY(UINT64, "NCCL communicator ID"),
                                                       ENTRY(SIZE, "Message size [bytes]"),
                                                       ENTRY(INT, "Peer rank"),
                                                       {0}};
    struct {
        uint64_t communicator;
        int ranks, rank;
    } init = {COMMUNICATOR, 2, rank};
    uint64_t values[] = {COMMUNICATOR, 4096, 1 - (uint64_t)rank};
    open_nccl();
    push("ncclCommInitRank", NULL);
    nvtxRangePopPayload(
        domain, &(nvtxPayloadData_t){register_schema(NULL, init_entries), sizeof(init), &init}, 1);

    uint64_t schema = register_schema(NULL, entries);
    nvtxPayloadData_t to_all = {schema, 2 * sizeof(*values), values};
    nvtxPayloadData_t to_peer = {schema, sizeof(values), values};
    for (int step = 0; step < steps; step++) {
        if (step == 1)
            kernpath_start();
        call("ncclAllReduce", &to_all, 1);
        call("ncclGroupStart", NULL, 0);
        call("ncclSend", &to_peer, 0);
        call("ncclRecv", &to_peer, 0);
        call("ncclGroupEnd", NULL, 1);
    }
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "forms") == 0)
        play_forms();
    else if (argc == 2 && strcmp(argv[1], "lengths") == 0)
        play_lengths();
    else if (argc == 2 && strcmp(argv[1], "old") == 0)
        play_old();
    else if (argc == 3)
        play_nccl((int)strtol(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10));
    else
        return 2;
    return 0;
}
