/*
 * The collector keeps the open regions. All that is kept here is how deep each thread is in each
 * domain, which pairs pushes with pops, and which region keeps a window open.
 */
#include "agent/regions.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/emit.h"
#include "agent/sources.h"
#include "agent/window.h"

enum {
    /* In which one thread can have pushed regions at the same time. */
    MAX_OPEN_DOMAINS = 32,
    FAILURE = -1,
};

/* In the id of a started region. */
#define HOLDS_WINDOW (UINT64_C(1) << 62)

/* An entry of depth 0 is free. */
static _Thread_local struct nesting {
    uint32_t domain;
    int32_t depth;
    /* The depth inside the outermost region that holds the window, or 0. */
    int32_t holding_depth;
} nestings[MAX_OPEN_DOMAINS];

static struct nesting *nesting_of(uint32_t domain)
{
    struct nesting *unused = NULL;
    for (struct nesting *nesting = nestings; nesting < nestings + MAX_OPEN_DOMAINS; nesting++) {
        if (nesting->domain == domain)
            return nesting;
        if (!unused && !nesting->depth)
            unused = nesting;
    }
    if (unused)
        unused->domain = domain;
    return unused;
}

static uint64_t pushed_id(const struct nesting *nesting)
{
    return WIRE_REGION_ON_THREAD | (uint64_t)nesting->depth << 32 | nesting->domain;
}

/* A forked child starts its own recording here, if it can. */
static struct agent_thread *enter_or_count(void)
{
    struct agent_thread *thread = agent_enter();
    if (!thread && agent_reopen_after_fork())
        thread = agent_enter();
    if (!thread && window_is_open())
        agent_count_unrecorded(LOSS_FORKED_REGIONS);
    return thread;
}

static void record_begin(uint64_t id, uint32_t domain, const char *name)
{
    struct agent_thread *thread = enter_or_count();
    if (!thread)
        return;
    sources_region_edge(thread);
    emit_region_begin(thread, id, domain == REGIONS_OWN_DOMAIN ? 0 : domain, name, strlen(name));
    agent_leave(thread);
}

static void record_end(uint64_t id)
{
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    sources_region_edge(thread);
    emit_region_end(thread, id);
    agent_leave(thread);
}

int regions_push(uint32_t domain, const char *name)
{
    struct nesting *nesting = nesting_of(domain);
    if (!nesting || nesting->depth == INT32_MAX) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return FAILURE;
    }
    name = name ? name : "";
    if (!nesting->holding_depth && window_follows_region(name)) {
        nesting->holding_depth = nesting->depth + 1;
        window_hold();
    }
    record_begin(pushed_id(nesting), domain, name);
    return nesting->depth++;
}

int regions_pop(uint32_t domain)
{
    struct nesting *nesting = nesting_of(domain);
    if (!nesting || !nesting->depth)
        return FAILURE;
    nesting->depth--;
    record_end(pushed_id(nesting));
    if (nesting->depth < nesting->holding_depth) {
        nesting->holding_depth = 0;
        window_release();
    }
    return nesting->depth;
}

uint64_t regions_start(uint32_t domain, const char *name)
{
    static _Atomic uint64_t count;
    uint64_t id = ++count;
    name = name ? name : "";
    if (window_follows_region(name)) {
        id |= HOLDS_WINDOW;
        window_hold();
    }
    record_begin(id, domain, name);
    return id;
}

void regions_end(uint64_t id)
{
    if (!id || id & WIRE_REGION_ON_THREAD)
        return;
    record_end(id);
    if (id & HOLDS_WINDOW)
        window_release();
}

void regions_mark(uint32_t domain, const char *name)
{
    struct agent_thread *thread = window_is_open() ? enter_or_count() : NULL;
    if (!thread)
        return;
    emit_mark(thread, domain, name, name ? strlen(name) : 0);
    agent_leave(thread);
}

uint32_t regions_holds_of_thread(void)
{
    uint32_t holds = 0;
    for (size_t i = 0; i < MAX_OPEN_DOMAINS; i++)
        holds += nestings[i].holding_depth > 0;
    return holds;
}
