/*
 * A thread that has used no processor time between the start and the end of a reading stood still,
 * and the reading is exact. That is how blocked threads are read, with their native frames.
 *
 * A running thread changes its inner Python frames faster than they can be read. Such a reading may
 * be garbage, or join a callee to a later line of its caller, or end early at a frame that has just
 * returned. So it must reach the thread's known outermost frame, and only the outer frames on which
 * five readings agree are kept. They are named before the last, which shows that their code
 * objects were still alive.
 */
#include "agent/stack/glance.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/settings.h"
#include "agent/stack/hold.h"
#include "agent/stack/stack_table.h"
#include "agent/stack/task.h"
#include "base/clock.h"

enum {
    /* For one sighting of a running thread. */
    AGREEING_READINGS = 5,
    MAX_READINGS = 32,
};

struct glancer {
    bool has_own_descriptors;
    /* NULL when native frames are not wanted. */
    struct unwinder *unwinder;
    struct map seen;
    struct peeker peeker;
    struct python_stack kept, later;

    /* Of the glance in hand. `python` is NULL for a thread that has nothing to do with it. */
    struct watched_thread *thread;
    const struct python *python;
    struct task_status status;
    struct native_stack native;
};

struct glancer *glancer_create(void)
{
    struct glancer *glancer = calloc(1, sizeof(*glancer));
    if (!glancer)
        return NULL;
    hold_init();
    if (agent_settings.stacks != STACKS_PYTHON)
        glancer->unwinder = unwinder_create_for_others(&glancer->peeker);
    return glancer;
}

void glancer_destroy(struct glancer *glancer)
{
    if (!glancer)
        return;
    unwinder_destroy(glancer->unwinder);
    map_deinit(&glancer->seen);
    free(glancer);
}

bool glancer_is_allowed(struct glancer *glancer)
{
    glancer->peeker.tid = (uint32_t)syscall(SYS_gettid);
    peeker_reset(&glancer->peeker);
    peek_word(&glancer->peeker, (uintptr_t)glancer);
    return !glancer->peeker.failed;
}

void glancer_settle(struct glancer *glancer)
{
    glancer->peeker.tid = (uint32_t)syscall(SYS_gettid);
    glancer->has_own_descriptors = task_leave_descriptors();
}

/* 0 once the thread has ended. */
static uint64_t cpu_time_of(const struct watched_thread *thread)
{
    struct timespec time = {0};
    clock_gettime(thread->cpu_clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static bool read_python(struct glancer *glancer, struct python_stack *stack)
{
    const struct python *python = glancer->python;
    struct peeker *peeker = &glancer->peeker;
    uintptr_t state = glancer->thread->python_state;
    peeker_reset(peeker);
    stack->count = 0;
    stack->truncated = false;
    /* The state may have been freed, and be another thread's by now. */
    if (!python ||
        peek_word(peeker, state + python->layout.thread.pthread) != glancer->thread->pthread) {
        peeker_reset(peeker);
        return true;
    }
    return python_stack_walk_other(python, peeker, state, stack);
}

static uint64_t hash_kept(struct glancer *glancer)
{
    return glancer->python ? python_stack_hash(glancer->python, &glancer->peeker, &glancer->kept)
                           : 0;
}

static uint32_t name_kept(struct glancer *glancer, uint64_t hash)
{
    struct stack_parts parts = {
        .native = glancer->native,
        .python = glancer->python,
        .python_stack = &glancer->kept,
        .python_hash = hash,
        .peeker = &glancer->peeker,
        .caller = {.stack = glancer->thread->caller_stack, .tid = glancer->thread->caller_tid},
    };
    return glancer->peeker.failed ? 0 : stack_table_id(&glancer->seen, &parts);
}

/* Names that were read from a stack in flux must not stand for its hash. */
static void forget_names_since(struct glancer *glancer, size_t seen_count)
{
    if (glancer->seen.count != seen_count)
        map_deinit(&glancer->seen);
}

static void read_native(void *context)
{
    struct glancer *glancer = context;
    peeker_reset(&glancer->peeker);
    unwinder_walk_other(glancer->unwinder, glancer->status.sp, glancer->status.pc,
                        &glancer->native);
}

/* False if the thread has run since `sighting->cpu_time`. */
static bool read_still(struct glancer *glancer, struct sighting *sighting)
{
    size_t seen_count = glancer->seen.count;
    if (cpu_time_of(glancer->thread) != sighting->cpu_time)
        return false;
    if (glancer->status.state == THREAD_BLOCKED && glancer->unwinder)
        hold_objects(read_native, glancer);
    bool is_sound = read_python(glancer, &glancer->kept);
    sighting->stack = is_sound ? name_kept(glancer, hash_kept(glancer)) : 0;
    if (cpu_time_of(glancer->thread) != sighting->cpu_time) {
        forget_names_since(glancer, seen_count);
        return false;
    }
    /* A thread that was preempted may have been between two frames. */
    if (is_sound && glancer->status.state == THREAD_BLOCKED)
        glancer->thread->python_root = python_stack_root(&glancer->kept);
    return glancer->status.state == THREAD_BLOCKED ||
           (is_sound && python_stack_root(&glancer->kept) == glancer->thread->python_root);
}

/* Keeps the outer frames that `later` shares, and the first that has only moved on to another line.
 */
static bool keep_common(struct python_stack *kept, const struct python_stack *later)
{
    uint32_t common = 0;
    while (common < MIN_OF(kept->count, later->count)) {
        const struct python_site *one = &kept->sites[kept->count - 1 - common];
        const struct python_site *other = &later->sites[later->count - 1 - common];
        if (one->code != other->code)
            break;
        common++;
        if (one->offset != other->offset)
            break;
    }
    bool is_whole = common == kept->count;
    memmove(kept->sites, kept->sites + kept->count - common, common * sizeof(*kept->sites));
    kept->count = common;
    return is_whole;
}

static bool read_rooted(struct glancer *glancer, struct python_stack *stack, unsigned *readings)
{
    while (++*readings <= MAX_READINGS) {
        if (read_python(glancer, stack) && python_stack_root(stack) == glancer->thread->python_root)
            return true;
    }
    return false;
}

static uint32_t read_moving(struct glancer *glancer)
{
    struct python_stack *kept = &glancer->kept, *later = &glancer->later;
    unsigned readings = 0;
    glancer->native = (struct native_stack){0};
    if (!read_rooted(glancer, kept, &readings))
        return 0;
    for (unsigned agreeing = 1; agreeing < AGREEING_READINGS - 1; agreeing++) {
        if (!read_rooted(glancer, later, &readings))
            return 0;
        keep_common(kept, later);
    }
    while (readings < MAX_READINGS) {
        size_t seen_count = glancer->seen.count;
        uint64_t hash = hash_kept(glancer);
        uint32_t stack = name_kept(glancer, hash);
        if (read_rooted(glancer, later, &readings) && keep_common(kept, later) &&
            hash_kept(glancer) == hash && (stack || !kept->count))
            return stack;
        forget_names_since(glancer, seen_count);
    }
    return 0;
}

static void look_again(struct glancer *glancer, struct sighting *sighting)
{
    struct watched_thread *thread = glancer->thread;
    glancer->python = thread->python_state ? python_find() : NULL;
    glancer->native = (struct native_stack){0};
    glancer->status =
        glancer->has_own_descriptors ? task_read_status(thread->tid) : (struct task_status){0};
    sighting->state = glancer->status.state;
    /* A system that does not give the state may count processor time coarsely, too. */
    if (sighting->state == THREAD_UNKNOWN || !read_still(glancer, sighting)) {
        if (sighting->state == THREAD_BLOCKED)
            sighting->state = THREAD_RUNNING;
        sighting->stack = read_moving(glancer);
    }
    sighting->has_python_frames = sighting->stack && glancer->kept.count;
}

bool glance_at(struct glancer *glancer, struct watched_thread *thread, struct sighting *sighting)
{
    uint64_t cpu_time = cpu_time_of(thread);
    if (!cpu_time)
        return false;
    if (sighting->state != THREAD_BLOCKED || cpu_time != sighting->cpu_time) {
        glancer->thread = thread;
        sighting->cpu_time = cpu_time;
        look_again(glancer, sighting);
    }
    return !thread->is_autograd || sighting->has_python_frames;
}
