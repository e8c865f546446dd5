/*
 * The devices, as a simulation of discrete events. An engine starts its tasks in order, each once
 * its events are signaled. Those of an in-order list also wait for the one before to end; others
 * overlap, as the specification allows. A task has its effect on memory when it ends.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

enum {
    SUBMISSION_NS = 5000,
    LONGEST_PAUSE_NS = 1000000
};

/* One run of a command. */
struct task {
    struct command *command;
    struct list *list;
    struct kernel *kernel;
    bool waits_for_earlier, holds_back_later;
    /* Before it starts, `start` is the earliest time that it may. */
    uint64_t start, end;
    struct task *next;
    struct flag *signal;
    /* The command's waits, then its subjects. */
    struct flag *flags[];
};

/* The next thing to happen: `running` ends, or with NULL the engine's first task starts. */
struct step {
    uint64_t time;
    struct engine *engine;
    struct task **running;
};

static struct engine *busy_engines;
static uint64_t simulated_time;

bool engine_is_idle(const void *subject)
{
    const struct engine *engine = subject;
    return !engine->first && !engine->running_count;
}

static void enqueue(struct engine *engine, struct task *task)
{
    if (engine_is_idle(engine)) {
        engine->next_busy = busy_engines;
        busy_engines = engine;
    }
    task->start = device_clock_now() + SUBMISSION_NS;
    *(engine->first ? &engine->last->next : &engine->first) = task;
    engine->last = task;
}

static ze_result_t check_handles(const struct command *command)
{
    bool are_live = (!command->kernel || object_find(KIND_kernel, command->kernel)) &&
                    (!command->signal || object_find(KIND_event, command->signal));
    for (uint32_t i = 0; are_live && i < command->wait_count; i++)
        are_live = object_find(KIND_event, command->waits[i]);
    for (uint32_t i = 0; are_live && i < command->subject_count; i++)
        are_live = object_find(KIND_event, command->subjects[i]);
    return are_live ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
}

static struct flag *retain_flag_of(ze_event_handle_t handle)
{
    const struct event *event = object_find(KIND_event, handle);
    return flag_retain(event->flag);
}

static void take_flags(struct task *task)
{
    const struct command *command = task->command;
    for (uint32_t i = 0; i < command->wait_count; i++) {
        task->flags[i] = retain_flag_of(command->waits[i]);
        task->flags[i]->waiters++;
    }
    for (uint32_t i = 0; i < command->subject_count; i++)
        task->flags[command->wait_count + i] = retain_flag_of(command->subjects[i]);
    if (!command->signal)
        return;
    struct event *event = object_find(KIND_event, command->signal);
    if (event->traits.counter_lists) {
        flag_release(event->flag);
        event->flag = flag_create();
    }
    task->signal = flag_retain(event->flag);
    task->signal->signalers++;
}

ze_result_t engine_submit(struct engine *engine, struct list *list, struct command *command)
{
    TRY(check_handles(command));
    REQUIRE((command->kind != COMMAND_QUERY && command->kind != COMMAND_WRITE_TIME) ||
                memory_is_shared_with(list->object.context, command->to, command->bytes),
            "the device cannot reach the memory for the timestamps");
    size_t flag_count = (size_t)command->wait_count + command->subject_count;
    struct task *task = allocate(sizeof *task + flag_count * sizeof(struct flag *));
    bool is_barrier = command->kind == COMMAND_BARRIER;
    task->command = command;
    task->list = list;
    task->waits_for_earlier = list->is_in_order || (is_barrier && !command->wait_count);
    task->holds_back_later = is_barrier;
    list->object.users++;
    if (command->kernel) {
        task->kernel = object_find(KIND_kernel, command->kernel);
        task->kernel->object.users++;
    }
    take_flags(task);
    enqueue(engine, task);
    return ZE_RESULT_SUCCESS;
}

void engine_submit_end(struct engine *engine, struct flag *flag)
{
    static struct command nothing = {.kind = COMMAND_BARRIER};
    struct task *task = allocate(sizeof *task);
    task->command = &nothing;
    task->waits_for_earlier = task->holds_back_later = true;
    if (flag) {
        task->signal = flag_retain(flag);
        flag->signalers++;
    }
    enqueue(engine, task);
}

static bool can_start(const struct engine *engine, const struct task *task)
{
    if (engine->running_count >= (task->waits_for_earlier ? 1 : ENGINE_WIDTH))
        return false;
    for (uint32_t i = 0; i < engine->running_count; i++) {
        if (engine->running[i]->holds_back_later)
            return false;
    }
    for (uint32_t i = 0; i < task->command->wait_count; i++) {
        if (!task->flags[i]->is_set)
            return false;
    }
    return true;
}

static struct step next_step(void)
{
    struct step step = {.time = NEVER};
    for (struct engine *engine = busy_engines; engine; engine = engine->next_busy) {
        for (uint32_t i = 0; i < engine->running_count; i++) {
            if (engine->running[i]->end < step.time)
                step = (struct step){engine->running[i]->end, engine, &engine->running[i]};
        }
        if (engine->first && can_start(engine, engine->first)) {
            uint64_t time = MAX_OF(engine->first->start, simulated_time);
            if (time < step.time)
                step = (struct step){time, engine, NULL};
        }
    }
    return step;
}

/* A query reads its events when it starts, so it does not see what only ends meanwhile. */
static void write_timestamps(const struct task *task)
{
    const struct command *command = task->command;
    const size_t *offsets = command->data;
    for (uint32_t i = 0; i < command->subject_count; i++) {
        const struct flag *flag = task->flags[command->wait_count + i];
        size_t size = sizeof flag->timestamps;
        memcpy(command->to + (offsets ? offsets[i] : i * size), &flag->timestamps, size);
    }
}

static void start_first(struct engine *engine)
{
    struct task *task = engine->first;
    const struct command *command = task->command;
    engine->first = task->next;
    engine->running[engine->running_count++] = task;
    task->start = simulated_time;
    task->end = command->duration == NEVER ? NEVER : task->start + command->duration;
    for (uint32_t i = 0; i < command->wait_count; i++) {
        task->flags[i]->waiters--;
        flag_release(task->flags[i]);
    }
    if (command->kind == COMMAND_QUERY)
        write_timestamps(task);
}

static void log_work(const struct engine *engine, const struct task *task, const char *name)
{
    if (settings.has_log)
        log_line("work %" PRIu32 " %" PRIu64 " %" PRIu64 " %s\n", engine->device->index,
                 device_clock_to_wall(task->start), task->command->duration, name);
}

static void take_effect(const struct engine *engine, const struct task *task)
{
    const struct command *command = task->command;
    switch (command->kind) {
    case COMMAND_KERNEL:
        if (command->to)
            ++*(int *)command->to;
        log_work(engine, task, task->kernel->name);
        break;
    case COMMAND_COPY:
        for (size_t row = 0; row < command->rows; row++)
            memmove(command->to + row * command->to_pitch,
                    command->from + row * command->from_pitch, command->bytes);
        log_work(engine, task, "(copy)");
        break;
    case COMMAND_FILL:
        for (size_t i = 0; i < command->bytes; i++)
            command->to[i] = ((const char *)command->data)[i % command->data_bytes];
        log_work(engine, task, "(fill)");
        break;
    case COMMAND_RESET:
        flag_clear(task->flags[command->wait_count]);
        break;
    case COMMAND_WRITE_TIME:
        *(uint64_t *)command->to = device_clock_global_ticks(engine->device, task->end);
        break;
    default:
        break;
    }
}

static void destroy_task(struct task *task)
{
    for (uint32_t i = 0; i < task->command->subject_count; i++)
        flag_release(task->flags[task->command->wait_count + i]);
    if (task->kernel)
        task->kernel->object.users--;
    if (task->list) {
        task->list->object.users--;
        if (task->list->is_immediate)
            command_destroy(task->command);
    }
    free(task);
}

static void finish(struct engine *engine, struct task **running)
{
    struct task *task = *running;
    *running = engine->running[--engine->running_count];
    take_effect(engine, task);
    if (task->signal) {
        task->signal->signalers--;
        flag_set(task->signal, device_clock_stamp(engine->device, task->start, task->end));
        flag_release(task->signal);
    }
    destroy_task(task);
    if (engine_is_idle(engine)) {
        struct engine **link = &busy_engines;
        while (*link != engine)
            link = &(*link)->next_busy;
        *link = engine->next_busy;
    }
}

void engines_advance(void)
{
    if (!busy_engines)
        return;
    uint64_t now = device_clock_now();
    for (struct step step; (step = next_step()).engine && step.time <= now;) {
        simulated_time = step.time;
        if (step.running)
            finish(step.engine, step.running);
        else
            start_first(step.engine);
    }
    simulated_time = now;
}

ze_result_t engines_wait(bool (*is_done)(const void *), const void *subject, uint64_t timeout)
{
    if (is_done(subject))
        return ZE_RESULT_SUCCESS;
    uint64_t start = device_clock_now();
    for (uint64_t now = start; now - start < timeout; now = device_clock_now()) {
        uint64_t next = next_step().time;
        uint64_t longest = MIN_OF(timeout - (now - start), LONGEST_PAUSE_NS);
        call_pause(next > now ? MIN_OF(next - now, longest) : 0);
        engines_advance();
        if (is_done(subject))
            return ZE_RESULT_SUCCESS;
    }
    return ZE_RESULT_NOT_READY;
}

ze_result_t engine_wait_if_synchronous(const struct engine *engine)
{
    return engine->is_synchronous ? engines_wait(engine_is_idle, engine, NEVER) : ZE_RESULT_SUCCESS;
}

static bool task_uses(const struct task *task, const char *start, size_t bytes)
{
    return (uintptr_t)task->command->to - (uintptr_t)start < bytes ||
           (uintptr_t)task->command->from - (uintptr_t)start < bytes;
}

bool engines_use_memory(const char *start, size_t bytes)
{
    bool is_used = false;
    for (const struct engine *engine = busy_engines; engine; engine = engine->next_busy) {
        for (uint32_t i = 0; i < engine->running_count; i++)
            is_used |= task_uses(engine->running[i], start, bytes);
        for (const struct task *task = engine->first; task; task = task->next)
            is_used |= task_uses(task, start, bytes);
    }
    return is_used;
}
