/*
 * The agent's life cycle, as a source sees it.
 *
 * A source is loaded by its vendor's hook. Its entry point calls agent_attach(), and if that
 * succeeds it hooks the API. Each hook does its work between agent_enter() and agent_leave()
 * (agent/thread.h). The agent never exits, aborts or writes to stdout.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/vocabulary.h"

/* For entry points. Each is also listed in its folder's source.cmake, or in CMakeLists.txt. */
#define AGENT_EXPORT __attribute__((visibility("default")))

struct agent_thread;

/*
 * Any function may be NULL. They run inside the agent: API calls that they make are not traced.
 * None runs in a forked child. Up to `finish`, they never run at the same time as each other.
 */
struct agent_source {
    enum source source;
    /*
     * A window opens (agent/window.h). It runs inside agent_attach() if one is open then, and else
     * on the agent's thread or on the program's, perhaps inside a vendor's callback.
     */
    void (*start)(void);
    /* The window has closed. Work that was issued in it must still be reported. */
    void (*stop)(void);
    /* The recording has ended early: turns off what it can, so that the program pays less. */
    void (*detach)(void);
    /* Reports finished work. Runs on the agent's thread, every AGENT_POLL_NS. */
    void (*poll)(void);
    /*
     * At a normal exit: reports all the work that it can get by `deadline`, on the host clock.
     * Other threads may still call in, so it frees nothing.
     */
    void (*finish)(uint64_t deadline);

    /*
     * These two run only in a window, on any number of the program's threads at once, with no lock.
     * The first comes just before a region's begin or end is recorded, so `thread` still has the
     * regions that were open until now. The second is kernpath_sample().
     */
    void (*region_edge)(struct agent_thread *thread);
    void (*sample)(struct agent_thread *thread);
};

#define AGENT_POLL_NS UINT64_C(100000000)

/*
 * Starts the recording and its collector, unless that has happened, and returns whether this source
 * is wanted and can record. A source calls it first, so that it can report why it cannot attach.
 */
bool agent_open(enum source source);

/* The same for the program's own calls through <kernpath/kernpath.h>, whatever --sources says. */
bool agent_open_for_program(void);

/*
 * For a source that was attached before a fork, when agent_enter() refuses it. Returns true if this
 * is a forked child that now has a recording of its own, which it can if no GPU was used before.
 */
bool agent_reopen_after_fork(void);

/* In a forked child that cannot record, counts one loss in its parent's trace; else nothing. */
void agent_count_unrecorded(enum loss_cause cause);

/* Lets the sources finish and closes the trace. The program's exit calls it. */
void agent_close(void);

/*
 * Adds a source after agent_open(). Exit handlers run in reverse order, so attach after the
 * vendor's library has registered its own. `source` must stay valid.
 */
void agent_attach(const struct agent_source *source);

/*
 * Tells the user something once per `id`, a fixed lower-case word such as "cupti-busy". The message
 * names the cause and the fix. It goes into the trace, and to stderr when no wrapper will show it.
 */
void agent_notice(enum severity severity, const char *id, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The same, and on stderr at once in any case: the user may want to end the run over it. */
void agent_alert(enum severity severity, const char *id, const char *format, ...) PRINTF_LIKE(3, 4);

/* Starts a detached thread that has all signals blocked. Returns 0 or a negative errno. */
int agent_start_thread(void *(*run)(void *argument), void *argument);

/* Counts records that will not be in the trace. Any thread may call it at any time. */
void agent_count_loss(enum loss_cause cause, uint64_t count);
