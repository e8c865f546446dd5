/*
 * Nothing announces a signal, so a worker reports its work as soon as it has waited for it. Its
 * _exit can be seen, by redirecting that import of the program and of Python's library.
 */
#include "agent/worker.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/define.h"
#include "agent/imports.h"
#include "agent/keeper.h"
#include "agent/link.h"
#include "agent/settings.h"
#include "agent/thread.h"
#include "base/clock.h"
#include "base/process_stat.h"

/*
 * CUPTI takes 70 us or more to answer, while the device idles. So asking may take one part in
 * ASKING_SHARE of the time, and save up to ASKING_CREDIT_NS of that.
 */
#define ASKING_SHARE 200
#define ASKING_CREDIT_NS (20 * NS_PER_MS)

static atomic_bool is_worker;
/* When the share of the time will have paid for all the asking so far. */
static _Atomic uint64_t paid_at;

/* multiprocessing starts a new interpreter with a short command line that ends in this word. */
static bool was_spawned_by_python(void)
{
    static const char mark[] = "\0--multiprocessing-fork";
    char line[4096];
    int file = open("/proc/thread-self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, line, sizeof(line));
    close(file);
    return size > 0 && memmem(line, (size_t)size, mark, sizeof(mark));
}

/* As safe in a signal handler as _exit is. A child of vfork() gets here with its parent's memory.
 */
static _Noreturn void finish_and_exit(int status)
{
    if (agent_is_recording() && (uint32_t)getpid() == agent_shared->pid)
        keeper_close_recording();
    _exit(status);
}

static void redirect_exit(void)
{
    imports_redirect(getauxval(AT_PHDR), "_exit", (uintptr_t)finish_and_exit);
    imports_redirect((uintptr_t)dlsym(RTLD_DEFAULT, "Py_IsInitialized"), "_exit",
                     (uintptr_t)finish_and_exit);
    /* A failed lookup is not the program's to see. */
    dlerror();
}

/* Samples and counters come in batches of their own, which a wait does not bring out. */
static bool takes_only_times(void)
{
    return !agent_settings.sampling.period && !agent_settings.counters.list &&
           !agent_settings.counters.gpu_metrics_hz;
}

void worker_init(void)
{
    struct process_stat self;
    bool was_forked = process_stat_read("/proc/self/stat", &self) && self.was_forked_without_exec;
    if (was_forked)
        redirect_exit();
    is_worker = (was_forked || was_spawned_by_python()) && takes_only_times();
    if (is_worker)
        define_property(PROPERTY_WORKER, "1");
}

void worker_after_wait(void (*ask)(void))
{
    if (!atomic_load_explicit(&is_worker, memory_order_relaxed))
        return;
    uint64_t start = clock_now(), owed_until = MAX_OF(atomic_load(&paid_at), start);
    if (owed_until - start > ASKING_CREDIT_NS * ASKING_SHARE)
        return;
    ask();
    paid_at = owed_until + (clock_now() - start) * ASKING_SHARE;
}
