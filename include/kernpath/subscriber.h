/*
 * The subscriber's side of XPTI, for C and C++. It has the layout of oneAPI's own headers, so use
 * one or the other in a file. A subscriber is a shared library that defines xptiTraceInit() and
 * xptiTraceFinish():
 *
 *     cc -shared -fPIC -I PREFIX/include my.c -L PREFIX/lib/kernpath -lxptifw -o my.so
 *     kernpath record --subscriber ./my.so -- ./program
 *
 * It needs no run path: the dispatcher that loads it, kernpath's or oneAPI's, is libxptifw.so.
 */
#ifndef KERNPATH_SUBSCRIBER_H
#define KERNPATH_SUBSCRIBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define XPTI_PUBLIC __attribute__((visibility("default")))

typedef int32_t xpti_result;
#define XPTI_SUCCESS ((xpti_result)0)
#define XPTI_FALSE ((xpti_result)1)
#define XPTI_FAIL ((xpti_result)0x80004001)
#define XPTI_DUPLICATE ((xpti_result)0x80004003)
#define XPTI_NOT_FOUND ((xpti_result)0x80004004)
/* A callback that had been unregistered is registered again. */
#define XPTI_UNDELETE ((xpti_result)0x80004005)
#define XPTI_INVALID_ARGUMENT ((xpti_result)0x80004006)

/* What a notification is about. */
enum xpti_trace_type {
    XPTI_GRAPH_CREATE = 2,
    XPTI_NODE_CREATE = 4,
    XPTI_EDGE_CREATE = 6,
    XPTI_REGION_BEGIN = 8,
    XPTI_REGION_END = 9,
    XPTI_TASK_BEGIN = 10,
    XPTI_TASK_END = 11,
    XPTI_BARRIER_BEGIN = 12,
    XPTI_BARRIER_END = 13,
    XPTI_SIGNAL = 16,
    XPTI_WAIT_BEGIN = 22,
    XPTI_WAIT_END = 23,
    /* `data` is the function's name. */
    XPTI_FUNCTION_BEGIN = 24,
    XPTI_FUNCTION_END = 25,
    /* `data` is a struct xpti_function. */
    XPTI_FUNCTION_WITH_ARGS_BEGIN = 28,
    XPTI_FUNCTION_WITH_ARGS_END = 29,
    /* `data` is a struct xpti_allocation. */
    XPTI_MEM_ALLOC_BEGIN = 32,
    XPTI_MEM_ALLOC_END = 33,
    XPTI_MEM_RELEASE_BEGIN = 34,
    XPTI_MEM_RELEASE_END = 35,
    XPTI_MEMORY_OBJECT_CONSTRUCT = 36,
    XPTI_MEMORY_OBJECT_DESTRUCT = 37,
    XPTI_MEMORY_OBJECT_ASSOCIATE = 38,
    XPTI_MEMORY_OBJECT_RELEASE = 39,
    XPTI_ACCESSOR = 40,
    XPTI_QUEUE_CREATE = 42,
    XPTI_QUEUE_DESTROY = 43,
    XPTI_DIAGNOSTICS = 126
};

/* Which members of a payload are set. */
enum xpti_payload_flag {
    XPTI_HAS_NAME = 1,
    XPTI_HAS_SOURCE_FILE = 2,
    XPTI_HAS_CODE_POINTER = 4,
    XPTI_HAS_LINE = 8,
    XPTI_HAS_COLUMN = 16,
    XPTI_HAS_STACK_TRACE = 32
};

/* Where in the program an event comes from. */
struct xpti_payload {
    const char *name, *stack_trace, *source_file;
    uint32_t line, column;
    const void *code_pointer;
    uint64_t internal;
    uint64_t flags;
    uint64_t uid[3];
};

/* A node of the metadata. Resolve it with xptiLookupString() and xptiLookupObject(). */
struct xpti_metadata_item {
    struct xpti_metadata_item *next;
    uint32_t key;
    int32_t value;
};

/* A std::unordered_map of libstdc++. In C, follow `first` and leave the rest alone. */
struct xpti_metadata {
    void **buckets;
    size_t bucket_count;
    struct xpti_metadata_item *first;
    size_t count;
    float max_load_factor;
    size_t next_resize;
    void *single_bucket;
};

/* Newer dispatchers append members, so never copy or allocate one. */
struct xpti_event {
    uint64_t unique_id, data_id, instance_id;
    uint16_t event_type, activity_type;
    uint32_t unused;
    uint64_t source_id, target_id;
    struct xpti_payload *payload;
    struct xpti_metadata metadata;
    void *user_data;
};

struct xpti_function {
    uint32_t id;
    const char *name;
    /* The API's own structure of the function's parameters. */
    void *arguments;
    /* Read it only at the end. */
    void *result;
    /* For CUDA, the context. */
    void *user_data;
};

struct xpti_allocation {
    uintptr_t object, pointer;
    size_t size, guard_size;
    void *reserved;
};

enum xpti_object_type {
    XPTI_BINARY,
    /* Not ended by a NUL: go by the size. */
    XPTI_STRING,
    XPTI_SIGNED,
    XPTI_UNSIGNED,
    XPTI_FLOATING,
    XPTI_BOOLEAN
};

struct xpti_object {
    size_t size;
    const char *data;
    uint8_t type;
};

/*
 * Runs on the thread that caused it, so on many at once. A begin and its end share `instance`.
 * `parent` and `event` may be NULL, and `data` lasts until the callback returns.
 */
typedef void (*xpti_callback)(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                              uint64_t instance, const void *data);

/* Define these two. They run when a stream opens, which is the time to register, and ends. */
XPTI_PUBLIC void xptiTraceInit(unsigned major, unsigned minor, const char *version,
                               const char *stream);
XPTI_PUBLIC void xptiTraceFinish(const char *stream);

/* The id of the stream with this name. */
XPTI_PUBLIC uint8_t xptiRegisterStream(const char *name);

/* A callback is not told its stream: register one function for each stream that matters. */
XPTI_PUBLIC xpti_result xptiRegisterCallback(uint8_t stream, uint16_t type, xpti_callback callback);
XPTI_PUBLIC xpti_result xptiUnregisterCallback(uint8_t stream, uint16_t type,
                                               xpti_callback callback);

/* Each gives NULL, or an object with no data, for what it does not know. */
XPTI_PUBLIC const struct xpti_payload *xptiQueryPayload(struct xpti_event *event);
XPTI_PUBLIC const struct xpti_payload *xptiQueryPayloadByUID(uint64_t uid);
XPTI_PUBLIC const struct xpti_event *xptiFindEvent(uint64_t uid);
XPTI_PUBLIC struct xpti_metadata *xptiQueryMetadata(struct xpti_event *event);
XPTI_PUBLIC const char *xptiLookupString(uint32_t id);
XPTI_PUBLIC struct xpti_object xptiLookupObject(int32_t id);

/* The uid of the SYCL call that this thread is in, or 0. */
XPTI_PUBLIC uint64_t xptiGetUniversalId(void);

/* The last pair that the runtime left for this thread: in a SYCL task, its queue's id. */
XPTI_PUBLIC xpti_result xptiGetStashedTuple(char **key, uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif
