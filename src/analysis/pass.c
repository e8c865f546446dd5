#include "analysis/pass.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "analysis/devices.h"
#include "analysis/select.h"
#include "base/progress.h"

/* Opening a process again takes about as long as scanning a fraction of so many events. */
#define LEAST_SLICE_EVENTS 100000

struct job {
    const struct pass *pass;
    struct open_process process;
    struct error *error;
    void *result;
};

static size_t batch_size(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
        return MAX_OPEN_PROCESSES;
    return MIN_OF((size_t)CPU_COUNT(&cores), MAX_OPEN_PROCESSES);
}

/* A job that gets no thread runs on this one. */
static void run_in_parallel(struct job *jobs, size_t count, void *(*step)(void *job))
{
    pthread_t threads[MAX_OPEN_PROCESSES];
    bool started[MAX_OPEN_PROCESSES] = {false};
    for (size_t i = 1; i < count; i++)
        started[i] = pthread_create(&threads[i], NULL, step, &jobs[i]) == 0;
    for (size_t i = 0; i < count; i++) {
        if (started[i])
            pthread_join(threads[i], NULL);
        else
            step(&jobs[i]);
    }
}

static struct error *open_reader(struct open_process *process)
{
    TRY(trace_reader_open(process->record->folder, &process->reader));
    process->definitions = trace_reader_definitions(process->reader);
    trace_reader_reduce_totals(process->reader, select_reducer(process));
    return NULL;
}

struct error *pass_open_process(struct run *run, size_t index, struct open_process *process)
{
    *process = (struct open_process){.run = run, .record = &run->processes.items[index]};
    TRY(open_reader(process));
    devices_attach(run, process);
    return NULL;
}

static void *open_step(void *argument)
{
    struct job *job = argument;
    job->error = open_reader(&job->process);
    return NULL;
}

static void *measure_step(void *argument)
{
    struct job *job = argument;
    if (!job->error && job->pass->measure) {
        job->result = xcalloc(1, job->pass->result_size);
        job->pass->measure(&job->process, job->result);
    }
    return NULL;
}

void pass_close_process(struct open_process *process)
{
    uint64_t damaged_bytes = trace_reader_process(process->reader)->damaged_bytes;
    if (damaged_bytes > process->record->damaged_bytes)
        process->record->damaged_bytes = damaged_bytes;
    translator_deinit(&process->translator);
    map_deinit(&process->region_verdicts);
    map_deinit(&process->name_verdicts);
    free(process->devices.items);
    free(process->queue_devices.items);
    trace_reader_close(process->reader);
}

static void merge_step(struct run *run, struct job *job, void *context)
{
    if (job->error) {
        warnings_add(&run->warnings, "unreadable", true, "%s", job->error->message);
        job->process.record->lacks_data = true;
        error_destroy(job->error);
        return;
    }
    job->process.translator =
        (struct translator){.from = job->process.definitions, .to = run->definitions};
    if (job->pass->merge)
        job->pass->merge(&job->process, job->result, context);
    free(job->result);
    pass_close_process(&job->process);
}

static void run_over(struct run *run, struct run_process *processes, size_t process_count,
                     const struct pass *pass, void *context)
{
    size_t size = batch_size();
    PROGRESS_TASK("reading the trace");
    for (size_t first = 0; first < process_count; first += size) {
        progress_set_part("process", first, process_count);
        struct job jobs[MAX_OPEN_PROCESSES];
        size_t count = MIN_OF(size, process_count - first);
        for (size_t i = 0; i < count; i++)
            jobs[i] = (struct job){
                .pass = pass,
                .process = {.run = run, .record = &processes[first + i], .context = context},
            };

        run_in_parallel(jobs, count, open_step);
        for (size_t i = 0; i < count; i++)
            if (!jobs[i].error && processes != run->guests.items)
                devices_attach(run, &jobs[i].process);
        run_in_parallel(jobs, count, measure_step);
        for (size_t i = 0; i < count; i++)
            merge_step(run, &jobs[i], context);
    }
}

void pass_run(struct run *run, const struct pass *pass, void *context)
{
    run_over(run, run->processes.items, run->processes.count, pass, context);
}

void pass_run_guests(struct run *run, const struct pass *pass, void *context)
{
    run_over(run, run->guests.items, run->guests.count, pass, context);
}

size_t pass_slice_count(const struct open_process *process, uint64_t events)
{
    /* Readers of a trace that still grows would each see another. */
    if (trace_reader_process(process->reader)->status.state == PROCESS_RUNNING)
        return 1;
    size_t cores = batch_size() / MAX_OF(process->run->processes.count, 1);
    return MAX_OF(MIN_OF(cores, events / LEAST_SLICE_EVENTS), 1);
}

static void *slice_step(void *argument)
{
    struct job *job = argument;
    open_step(job);
    if (!job->error)
        job->pass->measure(&job->process, job->result);
    return NULL;
}

void pass_scan_slices(struct open_process *process,
                      void (*scan)(struct open_process *process, void *slice), void *const *slices,
                      size_t count)
{
    if (count == 1) {
        scan(process, slices[0]);
        return;
    }
    struct pass pass = {.measure = scan};
    struct job jobs[MAX_OPEN_PROCESSES];
    for (size_t i = 0; i < count; i++) {
        jobs[i] = (struct job){.pass = &pass, .process = *process, .result = slices[i]};
        jobs[i].process.region_verdicts = jobs[i].process.name_verdicts = (struct map){0};
    }
    run_in_parallel(jobs, count, slice_step);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].error) {
            error_destroy(jobs[i].error);
            scan(process, slices[i]);
            continue;
        }
        /* These two are the original's. */
        jobs[i].process.devices.items = jobs[i].process.queue_devices.items = NULL;
        pass_close_process(&jobs[i].process);
    }
}

uint32_t process_device(const struct open_process *process, uint32_t device)
{
    return device < process->devices.count ? process->devices.items[device] : NONE32;
}

uint32_t process_queue_device(const struct open_process *process, uint32_t queue)
{
    return queue < process->queue_devices.count ? process->queue_devices.items[queue] : NONE32;
}
