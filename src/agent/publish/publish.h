/*
 * Feeds a source's calls to XPTI subscribers. The source opens its streams once, hooks every
 * function if somebody listens, and brackets each call with publish_begin() and publish_end().
 * The streams are finalized at exit with no help from the source.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/xpti.h"

/* Each has a .call and a .debug stream, except that PUBLISH_SYCL_PI has sycl.pi alone. */
enum publish_api {
    PUBLISH_CUDA_DRIVER,
    PUBLISH_CUDA_RUNTIME,
    PUBLISH_OPENCL,
    PUBLISH_LEVEL_ZERO,
    PUBLISH_SYCL_PI,
    PUBLISH_API_COUNT,
};

/* Whether the environment turns on a subscriber besides the agent. It loads nothing. */
bool publish_has_subscribers(void);

/*
 * Announces the streams, unless that has happened, and returns publish_is_heard(). Subscribers'
 * code runs in it: call it after agent_open(), with no lock held, so not from a source's start().
 * Threads that come meanwhile wait, so that their calls are heard too. Later calls are cheap.
 */
bool publish_open(enum publish_api api);

/* Finalizes the streams now, for a source that knows that its last call has been made. */
void publish_close(enum publish_api api);

/* For each API, a bit for each of the four kinds of notification that is to be sent. */
extern _Atomic uint8_t publish_heard[PUBLISH_API_COUNT];

/* It turns false when the streams end, and when the program's own runtime starts to feed them. */
static inline bool publish_is_heard(enum publish_api api)
{
    return UNLIKELY(atomic_load_explicit(&publish_heard[api], memory_order_acquire));
}

/*
 * Call these when publish_is_heard(), between agent_enter() and agent_leave(), so that subscribers'
 * own calls are not traced, and with no lock held. Calls may nest; each thread's instance ids are
 * kept here. An end whose begin was not published is ignored. `function` goes to the debug stream
 * as it is, and its name to the call stream.
 */
void publish_begin(enum publish_api api, const struct xpti_function *function);
void publish_end(enum publish_api api, const struct xpti_function *function);

/*
 * What the agent learns as a subscriber. The first returns the API of a stream of ours that the
 * program has announced, else PUBLISH_API_COUNT.
 */
enum publish_api publish_note_announced(const char *name);
void publish_note_finalized(const char *name);
