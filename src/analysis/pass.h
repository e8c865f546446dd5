/*
 * A pass over the processes of a run. A few processes are open at a time, each on its own thread,
 * so memory does not grow with their number. Results are merged in the processes' order, so they
 * do not depend on the threads.
 */
#pragma once

#include "analysis/run.h"
#include "analysis/translate.h"
#include "trace/reader.h"

/* Each open process holds its definitions and a scan's chunks. */
#define MAX_OPEN_PROCESSES 8

/* One process while a pass has it open. */
struct open_process {
    const struct run *run;
    struct run_process *record;
    /* What pass_run() was given. */
    const void *context;
    struct trace_reader *reader;
    const struct definitions *definitions;
    /* By the process's device ids, and by its queue ids: the index of the run's device, or NONE32.
     */
    ARRAY(uint32_t) devices, queue_devices;
    /* What the filter said of each region path and kernel name; see select.h. */
    struct map region_verdicts, name_verdicts;
    /* The first region path that passed, which stands for all that do where they are summed. */
    uint32_t selected_region;
    /* What its totals must tell apart, whatever the view, for samples to find their launches. */
    bool keeps_kernels, keeps_places;
    /* For merge() alone. */
    struct translator translator;
};

struct pass {
    /* The size of `result`, which starts zeroed for each process. */
    size_t result_size;
    /* On any thread. It may change only the process and the result. Without it there is no result.
     */
    void (*measure)(struct open_process *process, void *result);
    /* On the caller's thread. It frees what the result holds. It may be NULL. */
    void (*merge)(struct open_process *process, void *result, void *context);
};

/* A process that can no longer be opened is skipped, with a warning. */
void pass_run(struct run *run, const struct pass *pass, void *context);

/* The same over the run's guests, whose devices are not the run's. */
void pass_run_guests(struct run *run, const struct pass *pass, void *context);

/*
 * Opens one process outside any pass. Both change the run, so they belong to one thread at a time.
 * The process must not move until it is closed.
 */
struct error *pass_open_process(struct run *run, size_t index, struct open_process *process);
void pass_close_process(struct open_process *process);

/* How many threads a scan of so many of the process's events is worth: at least 1. */
size_t pass_slice_count(const struct open_process *process, uint64_t events);

/*
 * From within measure(): calls `scan` with each of `slices`, at the same time. Each call has its
 * own copy of the open process, with a reader of its own.
 */
void pass_scan_slices(struct open_process *process,
                      void (*scan)(struct open_process *process, void *slice), void *const *slices,
                      size_t count);

/* NONE32 when the device, or the queue, is not defined. */
uint32_t process_device(const struct open_process *process, uint32_t device);
uint32_t process_queue_device(const struct open_process *process, uint32_t queue);
