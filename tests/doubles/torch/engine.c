/*
 * A stand-in for PyTorch's autograd engine, with the parts that the agent relies on: a named thread
 * for each device, with a Python thread state and no frames, and the id of the current graph task.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

int current_task_id(void) __asm__("_ZN5torch8autograd25get_current_graph_task_idEv");
/* Runs one node as a new task and waits. A negative `ordinal` is the calling thread itself. */
void run_backward(int ordinal, void (*node)(int));

struct device {
    /* Held by the caller whose task this is. */
    pthread_mutex_t turn;
    sem_t started, finished;
    void (*node)(int);
};

static struct device devices[2];
static _Thread_local struct device *own_device;
static _Thread_local int task_id = -1;

int current_task_id(void)
{
    return task_id;
}

static void run_task(void (*node)(int))
{
    static atomic_int next_id;
    int outer = task_id;
    task_id = next_id++;
    node(0);
    task_id = outer;
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *serve(void *device)
{
    own_device = device;
    ((int (*)(void))dlsym(RTLD_DEFAULT, "PyGILState_Ensure"))();
    ((void *(*)(void))dlsym(RTLD_DEFAULT, "PyEval_SaveThread"))();
    char name[32];
    snprintf(name, sizeof(name), "pt_autograd_%d", (int)(own_device - devices));
    pthread_setname_np(pthread_self(), name);
    sem_post(&own_device->finished);
    for (;;) {
        wait_for(&own_device->started);
        run_task(own_device->node);
        sem_post(&own_device->finished);
    }
    return NULL;
}

static void start_threads(void)
{
    for (struct device *device = devices; device < devices + 2; device++) {
        pthread_mutex_init(&device->turn, NULL);
        sem_init(&device->started, 0, 0);
        sem_init(&device->finished, 0, 0);
        pthread_t thread;
        pthread_create(&thread, NULL, serve, device);
        wait_for(&device->finished);
    }
}

void run_backward(int ordinal, void (*node)(int))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_threads);
    if (ordinal < 0 || &devices[ordinal] == own_device) {
        run_task(node);
        return;
    }
    struct device *device = &devices[ordinal];
    pthread_mutex_lock(&device->turn);
    device->node = node;
    sem_post(&device->started);
    wait_for(&device->finished);
    pthread_mutex_unlock(&device->turn);
}
