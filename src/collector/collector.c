#include "collector/collector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"
#include "collector/inbox.h"
#include "collector/joiner.h"
#include "collector/output.h"
#include "collector/steering.h"
#include "collector/watch.h"

#define FLUSH_NS (250 * NS_PER_MS)
/* Once this many records wait, they go out sooner, so that a follower has few left at the end. */
#define BUSY_RECORDS 65536
#define BUSY_FLUSH_NS (10 * NS_PER_MS)

struct collector {
    struct wire_shared *shared;
    uint32_t ring_count;
    struct trace_writer *writer;
    struct joiner *joiner;
    struct inbox *inbox;
    struct steering *steering;
    /* What the agent's counters read at the last flush. */
    uint64_t agent_losses[LOSS_CAUSE_COUNT];
    uint64_t flushed_until, unflushed_records;
    /* The program was seen to be suspended, and its agent has not been heard of since. */
    bool is_suspended;
};

static bool map_memory(struct collector *collector)
{
    struct stat memory;
    if (fstat(WIRE_MEMORY_DESCRIPTOR, &memory) != 0 || (size_t)memory.st_size < ring_offset(1))
        return false;
    struct wire_shared *shared = mmap(NULL, (size_t)memory.st_size, PROT_READ | PROT_WRITE,
                                      MAP_SHARED, WIRE_MEMORY_DESCRIPTOR, 0);
    if (shared == MAP_FAILED)
        return false;
    collector->shared = shared;
    collector->ring_count = shared->ring_count;
    return shared->magic == WIRE_MAGIC && collector->ring_count > 0 &&
           collector->ring_count <= WIRE_MAX_RINGS &&
           ring_offset(collector->ring_count) <= (size_t)memory.st_size;
}

/* A pipe or a launcher that saw us hold one of the program's descriptors would wait for us. */
static void close_inherited_descriptors(void)
{
    close(WIRE_MEMORY_DESCRIPTOR);
    int null = open("/dev/null", O_RDWR);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        if (null < 0 || dup2(null, standard) < 0)
            close(standard);
    }
    if (null > STDERR_FILENO)
        close(null);

    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != dirfd(descriptors))
            close(descriptor);
    }
    closedir(descriptors);
}

/* A launcher may have bound the program to one core, where we would compete with it. */
static void use_all_allowed_cores(void)
{
    cpu_set_t all;
    memset(&all, 0xff, sizeof(all));
    sched_setaffinity(0, sizeof(all), &all);
}

static void set_state(struct wire_shared *shared, enum collector_state state)
{
    atomic_store(&shared->collector_state, state);
    wire_wake(&shared->collector_state);
}

/* For fail_for_memory(), which has no argument. */
static struct wire_shared *shared_memory;

/* The other threads still run, so nothing can be freed. */
static _Noreturn void fail(const char *message, int code)
{
    output_note_stop(code);
    snprintf(shared_memory->failure, sizeof(shared_memory->failure), "%s", message);
    set_state(shared_memory, COLLECTOR_FAILED);
    _exit(EXIT_FAILURE);
}

static void fail_for_memory(void)
{
    fail("the collector ran out of memory; check `ulimit -a`", ENOMEM);
}

/* libdw aborts or exits when an allocation fails. */
static void before_library_gives_up(void)
{
    if (errno == ENOMEM && atomic_load(&shared_memory->collector_state) == COLLECTOR_RUNNING)
        fail_for_memory();
}

static struct sigaction earlier_abort_action;

static void on_abort(int number)
{
    before_library_gives_up();
    sigaction(number, &earlier_abort_action, NULL);
    raise(number);
}

/* They are the program's. Symbols take a descriptor a module, and an arena takes 64 MB of space. */
static void live_within_limits(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    on_out_of_memory(fail_for_memory);
    if (system_memory_limit() != UINT64_MAX)
        mallopt(M_ARENA_MAX, 1);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, &earlier_abort_action);
    atexit(before_library_gives_up);
}

static struct error *start(struct collector *collector)
{
    struct wire_shared *shared = collector->shared;
    if (strncmp(shared->version, KERNPATH_VERSION, sizeof(shared->version)) != 0)
        return error_create("the agent and the kernpath program beside it are of different "
                            "versions; install kernpath again");
    int64_t offset = clock_offset_of(CLOCK_REALTIME);
    TRY(output_open(shared->pid, shared->proc_tid, shared->start_time + (uint64_t)offset,
                    &collector->writer));
    collector->joiner = joiner_create(collector->writer, offset);
    TRY(inbox_create(shared, collector->ring_count, &collector->inbox));
    TRY(steering_create(shared, collector->writer, offset, &collector->steering));
    return watch_start(shared, collector->inbox);
}

static void explain_unknown_work(struct collector *collector, uint64_t until)
{
    enum work_delay delay = joiner_work_delay(collector->joiner, until);
    collector->is_suspended =
        delay == WORK_UNANSWERED && (collector->is_suspended || watch_is_suspended());
    if (delay == WORK_TIMELY)
        return;
    const char *cause = delay == WORK_HELD_BACK   ? DELAY_HELD_BACK
                        : collector->is_suspended ? DELAY_SUSPENDED
                                                  : DELAY_UNANSWERED;
    trace_writer_add_property(collector->writer, &(struct trace_property){PROPERTY_DELAY, cause});
}

static struct error *flush(struct collector *collector, uint64_t until, enum process_state state)
{
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        uint64_t count = atomic_load(&collector->shared->losses[cause]);
        joiner_count_loss(collector->joiner, cause, count - collector->agent_losses[cause]);
        collector->agent_losses[cause] = count;
    }
    joiner_count_loss(collector->joiner, LOSS_UNREADABLE_RECORD,
                      inbox_take_unreadable(collector->inbox));
    joiner_set_hook_time(collector->joiner, atomic_load(&collector->shared->hook_ns));
    explain_unknown_work(collector, until);
    return joiner_flush(collector->joiner, until, state);
}

static struct error *flush_if_due(struct collector *collector, uint64_t until)
{
    uint64_t interval = collector->unflushed_records < BUSY_RECORDS ? FLUSH_NS : BUSY_FLUSH_NS;
    if (until < collector->flushed_until + interval)
        return NULL;
    collector->flushed_until = until;
    collector->unflushed_records = 0;
    return flush(collector, until, PROCESS_RUNNING);
}

static struct error *answer_if_due(struct collector *collector, uint64_t until)
{
    struct control_answer answer;
    if (!steering_take_due(collector->steering, collector->joiner, until, &answer))
        return NULL;
    joiner_announce_all(collector->joiner);
    TRY(flush(collector, until, PROCESS_RUNNING));
    return trace_writer_answer(collector->writer, answer);
}

static struct error *collect(struct collector *collector)
{
    TRY(start(collector));
    set_state(collector->shared, COLLECTOR_RUNNING);

    collector->flushed_until = clock_now();
    for (;;) {
        struct inbox_round round = inbox_wait(collector->inbox);
        uint32_t ring;
        for (const struct wire_header *record; (record = inbox_next(collector->inbox, &ring));) {
            /* A collector that is behind has long rounds, and only a flush can end a segment. */
            if (ring != WIRE_DEFINITION_RING)
                TRY(flush_if_due(collector, record->time));
            joiner_add(collector->joiner, ring, record);
            collector->unflushed_records++;
        }

        if (round.is_last)
            return flush(collector, round.until, watch_finish());
        TRY(flush_if_due(collector, round.until));
        TRY(answer_if_due(collector, round.until));
    }
}

int collector_main(void)
{
    struct collector collector = {0};
    if (!map_memory(&collector)) {
        fputs("kernpath: only kernpath's agent can start a collector; use `kernpath record`\n",
              stderr);
        return EXIT_FAILURE;
    }
    close_inherited_descriptors();
    use_all_allowed_cores();
    shared_memory = collector.shared;
    live_within_limits();
    pthread_mutex_lock(&collector.shared->collector_alive);

    struct error *error = collect(&collector);
    if (error)
        fail(error->message, error->system_code);
    steering_destroy(collector.steering);
    inbox_destroy(collector.inbox);
    joiner_destroy(collector.joiner);
    trace_writer_destroy(collector.writer);
    set_state(collector.shared, COLLECTOR_DONE);
    return EXIT_SUCCESS;
}
