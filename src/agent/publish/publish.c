/*
 * A SYCL runtime may announce the same streams as we do. To notice, the agent is a subscriber too
 * (agent/subscriber.c), and what follows depends on the API:
 *
 *  - The Level Zero plugin and sycl.pi have hooks of their own, so we fall silent.
 *  - The CUDA plugin needs CUPTI's one subscription, which the agent takes first. The plugin then
 *    feeds nothing, so we do.
 *
 * Either way a stream that the runtime has announced is the runtime's to finalize, and we do so
 * only if it never does. There is no lock here, because subscribers' code runs in every step.
 */
#include "agent/publish/publish.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/publish/dispatcher.h"
#include "agent/thread.h"
#include "base/clock.h"
#include "base/hooks.h"

#define OPEN_WAIT_NS (2 * NS_PER_S)

enum {
    CALL,
    DEBUG,
    STREAMS_PER_API,
    /* Calls that nest deeper are not published. */
    MAX_DEPTH = 64,
};

struct stream {
    const char *name, *parent_name;
    /* Set in this order, before publish_heard. */
    uint8_t id;
    struct xpti_event *_Atomic parent;
    /* Announced, by anyone, and not yet finalized. */
    atomic_bool is_open;
};

struct api {
    struct stream streams[STREAMS_PER_API];
    /* A runtime that announces the streams can also feed them. */
    bool yields;
    atomic_bool is_announced_by_runtime;
    /* The process that has opened the streams; a forked child finalizes nothing. */
    _Atomic pid_t opener;
    /* The first thread to call publish_open(), and whether it has returned. */
    _Atomic pid_t first_thread;
    atomic_bool is_settled;
};

#define STREAMS(prefix, layer)                                                                     \
    .streams = {{.name = prefix ".call", .parent_name = layer " Layer"},                           \
                {.name = prefix ".debug", .parent_name = layer " Debug Layer"}}

static struct api apis[PUBLISH_API_COUNT] = {
    [PUBLISH_CUDA_DRIVER] = {STREAMS("sycl.experimental.cuda", "CUDA Plugin")},
    [PUBLISH_CUDA_RUNTIME] = {STREAMS("kernpath.cuda_runtime", "CUDA Runtime")},
    [PUBLISH_OPENCL] = {STREAMS("kernpath.opencl", "OpenCL")},
    [PUBLISH_LEVEL_ZERO] = {STREAMS("sycl.experimental.level_zero", "Level Zero Plugin"),
                            .yields = true},
    [PUBLISH_SYCL_PI] = {.streams = {{.name = "sycl.pi", .parent_name = "PI Layer"}},
                         .yields = true},
};

/* The type of each stream's end is one more. */
static const uint16_t begin_types[STREAMS_PER_API] = {XPTI_FUNCTION_BEGIN,
                                                      XPTI_FUNCTION_WITH_ARGS_BEGIN};

_Atomic uint8_t publish_heard[PUBLISH_API_COUNT];

/* Set before any stream is ours to feed or finalize. */
static const struct dispatcher *_Atomic xpti;

/* The stream that this thread is announcing for us. */
static _Thread_local const struct stream *announcing;

static _Thread_local struct open_calls {
    uint32_t depth;
    struct open_call {
        uint64_t instance;
        enum publish_api api;
        uint32_t function;
    } calls[MAX_DEPTH];
} thread_calls;

static uint8_t bit_of(size_t stream, bool is_end)
{
    return (uint8_t)(1U << (2 * stream + is_end));
}

static void silence(enum publish_api api, size_t stream)
{
    publish_heard[api] &= (uint8_t) ~(bit_of(stream, false) | bit_of(stream, true));
}

void publish_close(enum publish_api api)
{
    if (apis[api].opener != getpid())
        return;
    struct agent_visit visit = agent_visit_begin();
    publish_heard[api] = 0;
    for (size_t i = 0; i < STREAMS_PER_API; i++) {
        if (atomic_exchange(&apis[api].streams[i].is_open, false))
            xpti->Finalize(apis[api].streams[i].name);
    }
    agent_visit_end(visit);
}

static void finalize(bool even_for_runtime)
{
    for (enum publish_api api = 0; api < PUBLISH_API_COUNT; api++) {
        /* sycl.pi repeats a stream of the runtime's, and lasts as long. */
        if (even_for_runtime || !(apis[api].is_announced_by_runtime || api == PUBLISH_SYCL_PI))
            publish_close(api);
    }
}

static void finalize_ours(void)
{
    finalize(false);
}

static void finalize_the_rest(int status, void *unused)
{
    (void)status;
    (void)unused;
    finalize(true);
}

/* A runtime finalizes from a destructor. A handler that is added now runs after all of those. */
__attribute__((destructor)) static void await_runtimes(void)
{
    if (xpti)
        on_exit(finalize_the_rest, NULL);
}

bool publish_has_subscribers(void)
{
    const char *list = getenv(XPTI_SUBSCRIBERS_VARIABLE);
    return list && *list && xpti_is_enabled_by_environment() &&
           (strchr(list, ',') || strcmp(basename(list), AGENT_FILE_NAME) != 0);
}

/* Returns the bits of what is to be sent. */
static uint8_t open_stream(struct api *api, size_t index)
{
    struct stream *stream = &api->streams[index];
    struct xpti_payload payload = {.name = stream->parent_name,
                                   .line = UINT32_MAX,
                                   .column = UINT32_MAX,
                                   .flags = XPTI_HAS_NAME};
    uint64_t instance;
    stream->id = xpti->RegisterStream(stream->name);
    stream->parent =
        xpti->MakeEvent(payload.name, &payload, XPTI_ALGORITHM_EVENT, XPTI_ACTIVE, &instance);
    /* We are inside the runtime's announcement, which some subscribers have yet to get. */
    if (api->is_announced_by_runtime)
        return bit_of(index, false) | bit_of(index, true);

    stream->is_open = true;
    const struct stream *outer = announcing;
    announcing = stream;
    xpti->Initialize(stream->name, 0, 1, "0.1");
    announcing = outer;
    uint16_t begin = begin_types[index];
    return (xpti->CheckTraceEnabled(stream->id, begin) ? bit_of(index, false) : 0) |
           (xpti->CheckTraceEnabled(stream->id, begin + 1) ? bit_of(index, true) : 0);
}

static bool is_left_to_runtime(const struct api *api)
{
    return api->yields && api->is_announced_by_runtime;
}

static void open_api(enum publish_api which)
{
    struct api *api = &apis[which];
    const struct dispatcher *found = publish_has_subscribers() ? dispatcher_find() : NULL;
    if (!found || is_left_to_runtime(api))
        return;
    xpti = found;
    api->opener = getpid();
    /* Never undone: other threads may be inside the dispatcher until the very end. */
    xpti->FrameworkInitialize();
    if (!xpti->TraceEnabled())
        return;
    uint8_t heard = 0;
    for (size_t i = 0; i < STREAMS_PER_API && api->streams[i].name; i++)
        heard |= open_stream(api, i);
    publish_heard[which] = heard;
    if (is_left_to_runtime(api))
        publish_heard[which] = 0;
    /* After the subscribers have added their own handlers, so that it runs before them. */
    atexit(finalize_ours);
}

/* glibc has gettid() only from 2.30. */
static pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

/* Bounded: the first thread may need the loader's lock, or a subscriber may wait for this one. */
static void await_first_thread(const struct api *api)
{
    uint64_t deadline = clock_now() + OPEN_WAIT_NS;
    while (!api->is_settled && api->first_thread != thread_id() && clock_now() < deadline)
        sleep_for(NS_PER_MS);
}

bool publish_open(enum publish_api api)
{
    if (LIKELY(apis[api].is_settled))
        return publish_is_heard(api);
    int saved_errno = errno;
    pid_t none = 0;
    if (atomic_compare_exchange_strong(&apis[api].first_thread, &none, thread_id())) {
        struct agent_visit visit = agent_visit_begin();
        open_api(api);
        agent_visit_end(visit);
    } else {
        await_first_thread(&apis[api]);
    }
    apis[api].is_settled = true;
    errno = saved_errno;
    return publish_is_heard(api);
}

static void notify(enum publish_api api, bool is_end, uint64_t instance,
                   const struct xpti_function *function)
{
    const void *data[STREAMS_PER_API] = {[CALL] = function->name, [DEBUG] = function};
    for (size_t i = 0; i < STREAMS_PER_API; i++) {
        const struct stream *stream = &apis[api].streams[i];
        if (publish_heard[api] & bit_of(i, is_end))
            xpti->NotifySubscribers(stream->id, begin_types[i] + is_end, stream->parent, NULL,
                                    instance, data[i]);
    }
}

void publish_begin(enum publish_api api, const struct xpti_function *function)
{
    struct open_calls *open = &thread_calls;
    if (open->depth == MAX_DEPTH)
        return;
    uint64_t instance = xpti->GetUniqueId();
    open->calls[open->depth++] = (struct open_call){instance, api, function->id};
    notify(api, false, instance, function);
}

void publish_end(enum publish_api api, const struct xpti_function *function)
{
    /* Calls above the match lost their ends when their streams fell silent. */
    struct open_calls *open = &thread_calls;
    for (uint32_t depth = open->depth; depth-- > 0;) {
        const struct open_call *call = &open->calls[depth];
        if (call->api == api && call->function == function->id) {
            open->depth = depth;
            notify(api, true, call->instance, function);
            return;
        }
    }
}

static bool find_stream(const char *name, enum publish_api *api, size_t *index)
{
    for (*api = 0; *api < PUBLISH_API_COUNT; ++*api) {
        for (*index = 0; *index < STREAMS_PER_API && apis[*api].streams[*index].name; ++*index) {
            if (strcmp(apis[*api].streams[*index].name, name) == 0)
                return true;
        }
    }
    return false;
}

enum publish_api publish_note_announced(const char *name)
{
    enum publish_api api;
    size_t index;
    if (!find_stream(name, &api, &index) || announcing == &apis[api].streams[index])
        return PUBLISH_API_COUNT;
    apis[api].is_announced_by_runtime = true;
    apis[api].streams[index].is_open = true;
    if (apis[api].yields) {
        publish_heard[api] = 0;
    } else if (apis[api].streams[index].parent) {
        /* A plugin that is loaded again announces what it has finalized. */
        publish_heard[api] |= bit_of(index, false) | bit_of(index, true);
    }
    return api;
}

void publish_note_finalized(const char *name)
{
    enum publish_api api;
    size_t index;
    if (find_stream(name, &api, &index)) {
        apis[api].streams[index].is_open = false;
        silence(api, index);
    }
}
