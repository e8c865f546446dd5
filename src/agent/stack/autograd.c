/*
 * backward() makes a graph task, hands its GPU nodes to a thread for each device, and waits until
 * all are done. So while such a thread runs a node, the task's caller has _engine_run_backward in
 * its Python stack. Nothing that PyTorch exports leads from a task to that thread, but if only one
 * thread has that frame, it is the caller. With two, the caller is unknown.
 *
 * - The frame need not be innermost: the caller runs the task's CPU nodes and their hooks.
 * - A node may call backward() itself, as checkpointing does. Autograd's own threads are therefore
 *   no candidates: a nested task belongs to the outer caller, and the worker's own frames show the
 *   inner call.
 * - The other threads keep running, so every read of them goes through a peeker, and a thread that
 *   stays unreadable could be the caller too.
 */
#include "agent/stack/autograd.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/stack/machine.h"
#include "agent/stack/python_code.h"

/* All four hold from PyTorch 2.3 on. */
#define WORKER_NAME_PREFIX "pt_autograd_"
#define TASK_ID_SYMBOL "_ZN5torch8autograd25get_current_graph_task_idEv"
#define BACKWARD_FUNCTION "_engine_run_backward"
#define BACKWARD_FILE "torch/autograd/graph.py"

enum {
    THREAD_NAME_SIZE = 16,
    MAX_THREADS = 4096,
    /* How often to read one thread, and the whole list, before giving up. */
    MAX_READS = 32,
    MAX_SCANS = 3,
    REMEMBERED_TASKS = 8,
};

struct task {
    int id;
    struct stack_caller caller;
};

struct autograd_worker {
    /* Gives a negative number between tasks. NULL when libtorch does not have it. */
    int (*current_task_id)(void);
    /* The latest first. Tasks interleave when they nest or have several callers. */
    struct task tasks[REMEMBERED_TASKS];
    struct map seen;
    struct peeker peeker;
    struct python_stack stack;
};

static const struct stack_caller unknown_caller = {.is_unknown = true};

bool autograd_is_worker_name(const char *name)
{
    return strncmp(name, WORKER_NAME_PREFIX, strlen(WORKER_NAME_PREFIX)) == 0;
}

static bool is_worker(uint32_t tid)
{
    char path[64], name[THREAD_NAME_SIZE + 1] = "";
    snprintf(path, sizeof(path), "/proc/self/task/%u/comm", tid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool has_name = read(file, name, THREAD_NAME_SIZE) > 0;
    close(file);
    return has_name && autograd_is_worker_name(name);
}

/* Python loads libtorch with RTLD_LOCAL. The handle stays open, as the function is kept. */
static void *find_in_libtorch(const char *symbol)
{
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    void *address = dlsym(library ? library : RTLD_DEFAULT, symbol);
    dlerror();
    return address;
}

struct autograd_worker *autograd_worker_create(uint32_t tid)
{
    char name[THREAD_NAME_SIZE] = "";
    if (prctl(PR_GET_NAME, name) != 0 || !autograd_is_worker_name(name))
        return NULL;
    struct autograd_worker *worker = calloc(1, sizeof(*worker));
    if (!worker)
        return NULL;
    worker->current_task_id = (int (*)(void))find_in_libtorch(TASK_ID_SYMBOL);
    worker->peeker.tid = tid;
    for (size_t i = 0; i < REMEMBERED_TASKS; i++)
        worker->tasks[i].id = -1;
    return worker;
}

void autograd_worker_destroy(struct autograd_worker *worker)
{
    if (!worker)
        return;
    map_deinit(&worker->seen);
    free(worker);
}

/* 0 when unknown. A thread state has its own copy only from Python 3.11. */
static uint32_t tid_of(const struct python *python, struct peeker *peeker, uintptr_t thread_state)
{
    if (peek_u32(peeker, (uintptr_t)pthread_self() + MACHINE_PTHREAD_TID_OFFSET) != peeker->tid)
        return 0;
    uintptr_t pthread = peek_word(peeker, thread_state + python->layout.thread.pthread);
    return peek_u32(peeker, pthread + MACHINE_PTHREAD_TID_OFFSET);
}

/* Drops the frames inside the outermost backward(). False when there is no such call. */
static bool cut_at_backward(const struct python *python, struct peeker *peeker,
                            struct python_stack *stack)
{
    for (uint32_t i = stack->count; i-- > 0;) {
        if (python_code_is(&python->layout, peeker, stack->sites[i].code, BACKWARD_FUNCTION,
                           BACKWARD_FILE)) {
            stack->count -= i;
            memmove(stack->sites, stack->sites + i, stack->count * sizeof(*stack->sites));
            return true;
        }
    }
    return false;
}

enum role {
    ROLE_BYSTANDER,
    ROLE_CALLER,
    ROLE_UNREADABLE,
};

/* Fills in `caller` for ROLE_CALLER. */
static enum role read_role(struct autograd_worker *worker, const struct python *python,
                           uintptr_t thread_state, struct stack_caller *caller)
{
    struct peeker *peeker = &worker->peeker;
    if (!python_stack_walk_other(python, peeker, thread_state, &worker->stack))
        return ROLE_UNREADABLE;
    if (!cut_at_backward(python, peeker, &worker->stack))
        return peeker->failed ? ROLE_UNREADABLE : ROLE_BYSTANDER;
    uint32_t tid = tid_of(python, peeker, thread_state);
    if (is_worker(tid))
        return ROLE_BYSTANDER;

    struct stack_parts parts = {
        .python = python,
        .python_stack = &worker->stack,
        .python_hash = python_stack_hash(python, peeker, &worker->stack),
        .peeker = peeker,
    };
    uint32_t stack = peeker->failed ? 0 : stack_table_id(&worker->seen, &parts);
    *caller = (struct stack_caller){.stack = stack, .tid = tid};
    return stack ? ROLE_CALLER : ROLE_UNREADABLE;
}

static enum role find_role(struct autograd_worker *worker, const struct python *python,
                           uintptr_t thread_state, struct stack_caller *caller)
{
    for (unsigned attempt = 0; attempt < MAX_READS; attempt++) {
        enum role role = read_role(worker, python, thread_state, caller);
        if (role != ROLE_UNREADABLE)
            return role;
        peeker_reset(&worker->peeker);
    }
    return ROLE_UNREADABLE;
}

/*
 * Goes both ways along the list of thread states, from the worker's own. False when a thread was
 * unreadable, or a link does not lead back because the list changed.
 */
static bool scan_threads(struct autograd_worker *worker, const struct python *python, uintptr_t own,
                         struct stack_caller *result)
{
    static const size_t links[] = {PYTHON_THREAD_NEXT, PYTHON_THREAD_PREVIOUS};
    struct peeker *peeker = &worker->peeker;
    struct stack_caller found = unknown_caller;
    unsigned callers = 0, threads = 0;
    peeker_reset(peeker);
    for (size_t way = 0; way < ARRAY_LENGTH(links); way++) {
        for (uintptr_t from = own, to; (to = peek_word(peeker, from + links[way])); from = to) {
            if (peek_word(peeker, to + links[!way]) != from || ++threads > MAX_THREADS)
                return false;
            enum role role = find_role(worker, python, to, &found);
            if (role == ROLE_UNREADABLE)
                return false;
            callers += role == ROLE_CALLER;
        }
    }
    *result = callers == 1 ? found : unknown_caller;
    return !peeker->failed;
}

static struct stack_caller search(struct autograd_worker *worker, const struct python *python)
{
    /* PyTorch gives each device's thread a thread state for its whole life. */
    uintptr_t own = python->is_initialized() ? (uintptr_t)python->this_thread() : 0;
    struct stack_caller caller;
    for (unsigned attempt = 0; own && attempt < MAX_SCANS && !worker->peeker.refused; attempt++)
        if (scan_threads(worker, python, own, &caller))
            return caller;
    if (worker->peeker.refused)
        agent_notice(SEVERITY_WARNING, "autograd-caller",
                     "backward work is under [caller unknown], because process_vm_readv is "
                     "forbidden here; allow it in the container's seccomp profile");
    return unknown_caller;
}

struct stack_caller autograd_find_caller(struct autograd_worker *worker,
                                         const struct python *python)
{
    int id = worker->current_task_id ? worker->current_task_id() : -1;
    if (id < 0 || !python)
        return unknown_caller;
    struct task *tasks = worker->tasks;
    if (LIKELY(tasks[0].id == id))
        return tasks[0].caller;

    size_t index = 1;
    while (index < REMEMBERED_TASKS - 1 && tasks[index].id != id)
        index++;
    struct task task =
        tasks[index].id == id ? tasks[index] : (struct task){id, search(worker, python)};
    memmove(tasks + 1, tasks, index * sizeof(*tasks));
    tasks[0] = task;
    return task.caller;
}
