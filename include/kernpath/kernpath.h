/*
 * Regions, and control over a recording, for C and C++ programs.
 *
 * There is no library to link. Under `kernpath record` or `kernpath env`, the first call loads the
 * agent that KERNPATH_AGENT names. Otherwise every function does nothing. All of them may be called
 * from any thread, and none changes errno.
 *
 * Before glibc 2.34, dlopen() is in libdl. A program without it still links and runs, and says on
 * stderr that it needs -ldl when it is recorded.
 */
#ifndef KERNPATH_KERNPATH_H
#define KERNPATH_KERNPATH_H

#ifdef __cplusplus
extern "C" {
#endif

/* Opens a region on this thread, inside those that it has open. The name is copied. */
static __inline__ void kernpath_region_push(const char *name);

/* Closes the innermost region that this thread pushed here. NVTX's ranges have their own stack. */
static __inline__ void kernpath_region_pop(void);

/*
 * Under --capture=api the process records from a start to the next stop, any number of times. They
 * do not nest: a second start, or a second stop, does nothing.
 */
static __inline__ void kernpath_start(void);
static __inline__ void kernpath_stop(void);

/* Under --pc-sampling, waits for the devices and collects their samples. */
static __inline__ void kernpath_sample(void);

/* The rest is the implementation. Programs keep this layout, so it only ever grows at its end. */
struct kernpath_agent_ {
    void (*region_push)(const char *name);
    void (*region_pop)(void);
    void (*start)(void);
    void (*stop)(void);
    void (*sample)(void);
};

#ifdef __cplusplus
}
#endif

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __cplusplus
#define KERNPATH_NULL_ __null
extern "C" {
#else
#define KERNPATH_NULL_ NULL
#endif

/* Unlike a weak declaration, a weak reference leaves the program's own uses as they are. */
static __typeof__(dlopen) kernpath_dlopen_ __attribute__((__weakref__("dlopen")));
static __typeof__(dlsym) kernpath_dlsym_ __attribute__((__weakref__("dlsym")));

static __inline__ const struct kernpath_agent_ *kernpath_load_(void)
{
    const struct kernpath_agent_ *(*connect_to_agent)(void);
    void *library, *symbol;
    /* A set-user-id program must not load what its caller names. */
    const char *path = getauxval(AT_SECURE) ? "" : getenv("KERNPATH_AGENT");
    if (!path || !*path)
        return KERNPATH_NULL_;
    if (!kernpath_dlopen_ || !kernpath_dlsym_) {
        fputs("kernpath: this program's regions, starts and stops are not recorded, because it has "
              "no dlopen(); link it dynamically, with -Wl,--no-as-needed -ldl\n",
              stderr);
        return KERNPATH_NULL_;
    }
    library = kernpath_dlopen_(path, RTLD_NOW | RTLD_LOCAL);
    symbol = library ? kernpath_dlsym_(library, "kernpath_connect_v1") : library;
    if (!symbol) {
        fprintf(stderr, "kernpath: cannot load the agent %s; check KERNPATH_AGENT\n", path);
        return KERNPATH_NULL_;
    }
    memcpy(&connect_to_agent, &symbol, sizeof(symbol));
    return connect_to_agent();
}

/* Threads that race here all get the same answer, so none has to wait for another. */
static __inline__ const struct kernpath_agent_ *kernpath_find_(void)
{
    static const struct kernpath_agent_ *agent;
    static int has_looked;
    if (__builtin_expect(!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE), 0)) {
        int saved_errno = errno;
        __atomic_store_n(&agent, kernpath_load_(), __ATOMIC_RELEASE);
        __atomic_store_n(&has_looked, 1, __ATOMIC_RELEASE);
        errno = saved_errno;
    }
    return __atomic_load_n(&agent, __ATOMIC_ACQUIRE);
}

static __inline__ void kernpath_region_push(const char *name)
{
    const struct kernpath_agent_ *agent = kernpath_find_();
    if (agent)
        agent->region_push(name);
}

static __inline__ void kernpath_region_pop(void)
{
    const struct kernpath_agent_ *agent = kernpath_find_();
    if (agent)
        agent->region_pop();
}

static __inline__ void kernpath_start(void)
{
    const struct kernpath_agent_ *agent = kernpath_find_();
    if (agent)
        agent->start();
}

static __inline__ void kernpath_stop(void)
{
    const struct kernpath_agent_ *agent = kernpath_find_();
    if (agent)
        agent->stop();
}

static __inline__ void kernpath_sample(void)
{
    const struct kernpath_agent_ *agent = kernpath_find_();
    if (agent)
        agent->sample();
}

#ifdef __cplusplus
}
#endif

#undef KERNPATH_NULL_

#endif
