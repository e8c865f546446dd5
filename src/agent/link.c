#include "agent/link.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/notice.h"
#include "agent/spawn.h"
#include "agent/unrecorded.h"
#include "base/clock.h"
#include "base/stop_note.h"

#define COLLECTOR_START_NS (30 * NS_PER_S)
#define COLLECTOR_FINISH_NS (10 * NS_PER_S)
#define COLLECTOR_CHECK_NS (50 * NS_PER_MS)

enum {
    /* The definitions, the agent's thread, and two of the program's. */
    FEWEST_RINGS = 4,
    /* The rest of a limit on address space is the program's. */
    SHARE_OF_SPACE = 16,
    BUSY_RING_BYTES = 16 * 1024,
    /* MADV_POPULATE_WRITE, which older headers lack. */
    POPULATE_WRITE = 23,
};

struct wire_shared *agent_shared;

static _Atomic(char *) executable;
static pid_t collector_pid;
static bool is_prepared[WIRE_LARGE_RINGS];

void link_find_executable(void)
{
    Dl_info self;
    if (atomic_load(&executable) || !dladdr(&agent_shared, &self))
        return;
    /* A sanitized build would bind realpath() to its first version, which cannot allocate. */
    char *agent = canonicalize_file_name(self.dli_fname);
    if (!agent)
        return;
    *strrchr(agent, '/') = '\0';
    char *path;
    if (asprintf(&path, "%s/../../bin/kernpath", agent) >= 0) {
        char *none = NULL;
        if (!atomic_compare_exchange_strong(&executable, &none, path))
            free(path);
    }
    free(agent);
}

/* With as many rings as the process's limits allow. */
static struct wire_shared *map_memory(int memory)
{
    /* A memfd counts as a file: growing it past the limit would raise SIGXFSZ. */
    struct rlimit file_size = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file_size);
    struct rlimit space = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);

    for (uint32_t rings = WIRE_MAX_RINGS; rings >= FEWEST_RINGS; rings /= 2) {
        size_t size = ring_offset(rings);
        errno = size > file_size.rlim_cur ? EFBIG : ENOMEM;
        if (size > MIN_OF(file_size.rlim_cur, space.rlim_cur / SHARE_OF_SPACE) ||
            ftruncate(memory, (off_t)size) != 0)
            continue;
        struct wire_shared *shared =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
        if (shared != MAP_FAILED) {
            madvise(shared, size, MADV_DONTDUMP);
            shared->ring_count = rings;
            return shared;
        }
    }
    return NULL;
}

static void init_robust_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static void note_identity(struct wire_shared *shared)
{
    shared->pid = shared->proc_pid = shared->proc_tid = (uint32_t)getpid();
    char self[64] = "";
    if (readlink("/proc/thread-self", self, sizeof(self) - 1) <= 0)
        return;
    /* "PID/task/TID". */
    shared->proc_pid = (uint32_t)strtoul(self, NULL, 10);
    shared->proc_tid = (uint32_t)strtoul(basename(self), NULL, 10);
}

int link_create(void)
{
    int memory = memfd_create("kernpath", MFD_CLOEXEC);
    struct wire_shared *shared = memory < 0 ? NULL : map_memory(memory);
    if (!shared) {
        notice_print("not recording: cannot make %zu MB of shared memory: %s; check `ulimit -a`",
                     ring_offset(FEWEST_RINGS) / 1000000 + 1, strerror(errno));
        unrecorded_leave_note(errno);
        if (memory >= 0)
            close(memory);
        return -1;
    }
    shared->magic = WIRE_MAGIC;
    snprintf(shared->version, sizeof(shared->version), "%s", KERNPATH_VERSION);
    note_identity(shared);
    shared->start_time = clock_now();
    shared->rings_used = WIRE_DEFINITION_RING + 1;
    init_robust_mutex(&shared->agent_alive);
    init_robust_mutex(&shared->collector_alive);
    memset(is_prepared, 0, sizeof(is_prepared));
    agent_shared = shared;
    return memory;
}

static enum collector_state collector_state(void)
{
    return atomic_load(&agent_shared->collector_state);
}

/* For a collector that does not hold its mutex yet. An ended process has no executable. */
static bool has_ended(pid_t pid)
{
    char self[16] = "", path[32];
    /* Unless /proc is of our own namespace, it cannot say. */
    if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return false;
    snprintf(path, sizeof(path), "/proc/%d/exe", (int)pid);
    return readlink(path, self, sizeof(self)) < 0 && errno == ENOENT;
}

static bool collector_died(enum collector_state state)
{
    /* It sets its last state before it ends, so look at the state again. */
    if (state == COLLECTOR_STARTING)
        return has_ended(collector_pid) && collector_state() == COLLECTOR_STARTING;
    return state == COLLECTOR_RUNNING && wire_side_has_ended(&agent_shared->collector_alive) &&
           collector_state() == COLLECTOR_RUNNING;
}

/* Returns false if the time ran out. */
static bool wait_while(enum collector_state state, uint64_t ns)
{
    uint64_t deadline = clock_now() + ns;
    while (collector_state() == state && !collector_died(state)) {
        if (clock_now() > deadline)
            return false;
        wire_wait(&agent_shared->collector_state, state, COLLECTOR_CHECK_NS);
    }
    return true;
}

static void print_failure(const char *consequence)
{
    notice_print("%s: %.*s", consequence, (int)sizeof(agent_shared->failure),
                 agent_shared->failure);
}

bool link_start_collector(int memory)
{
    const char *path = atomic_load(&executable);
    int result = path ? spawn_collector(path, memory) : -ENOENT;
    collector_pid = result;
    if (result < 0)
        notice_print("not recording: cannot start %s: %s; keep kernpath's bin/ and lib/ together",
                     path ? path : "the collector", strerror(-result));
    else if (!wait_while(COLLECTOR_STARTING, COLLECTOR_START_NS))
        notice_print("not recording: %s did not start in time; run `kernpath doctor`", path);
    else if (collector_state() == COLLECTOR_FAILED)
        print_failure("not recording");
    else if (collector_state() == COLLECTOR_STARTING)
        notice_print("not recording: %s ended as it started; check `ulimit -a`", path);
    if (collector_state() == COLLECTOR_STARTING)
        unrecorded_leave_note(result < 0 ? -result : STOP_NO_COLLECTOR);
    return collector_state() == COLLECTOR_RUNNING;
}

bool link_is_collecting(void)
{
    return collector_state() == COLLECTOR_RUNNING && !atomic_load(&agent_shared->agent_finished);
}

bool link_check_collector(void)
{
    if (collector_died(collector_state()))
        notice_print("recording stopped: the collector was killed; the trace holds what it wrote");
    else if (collector_state() == COLLECTOR_FAILED)
        print_failure("recording stopped");
    else
        return true;
    return false;
}

void link_prepare_rings(void)
{
    for (uint32_t index = WIRE_DEFINITION_RING + 1;
         index < MIN_OF(agent_shared->ring_count, (uint32_t)WIRE_LARGE_RINGS); index++) {
        if (is_prepared[index] || agent_shared->rings[index].head < BUSY_RING_BYTES)
            continue;
        is_prepared[index] = true;
        /* Before Linux 5.14 it fails, and the pages come one by one. */
        madvise((uint8_t *)agent_shared + ring_offset(index), ring_size(index), POPULATE_WRITE);
    }
}

void link_close(void)
{
    wire_ring_doorbell(agent_shared);
    if (wait_while(COLLECTOR_RUNNING, COLLECTOR_FINISH_NS))
        link_check_collector();
    else
        notice_print("the collector is still writing the trace, and goes on after the program");
}
