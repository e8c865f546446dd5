/*
 * One scan of each process in the order of time, which several analyses ride together. The sweep
 * joins work to its call, charges each gap on a device to a cause, and cuts the work into steps.
 * Its memory does not grow with the events.
 *
 * Gaps are clipped to --from and --to, and those of other devices than --device are left out.
 * Nothing else is filtered: riders ask select.h. All ids are the process's own, so a rider sums
 * under them and translates once, in merge().
 */
#pragma once

#include "analysis/gap.h"
#include "analysis/sharing.h"
#include "analysis/step.h"

/* A call of any class but CLASS_OTHER. */
struct host_call {
    /* `end` is NONE64 if it never returned. */
    uint64_t start, end;
    uint64_t id;
    uint32_t thread, path, function;
    enum function_class function_class;
    /*
     * It held its thread up: an allocation, a free, a compile, a wait other than a queue's for an
     * event, or a copy that was pageable or ended within it. A copy is judged when its work comes.
     */
    bool blocks;
};

/* Within the process's wall time and the filter's window. The last three add up to the first. */
struct device_time {
    /* The index of the run's device, or NONE32. */
    uint32_t device;
    uint64_t wall_ns, busy_ns, idle_ns;
    /* Outside the recording's windows. */
    uint64_t unrecorded_ns;
};

/* What a rider may read. */
struct sweep {
    struct open_process *process;
    /* False under --light and --counters: then only event() is called. */
    bool has_timeline;
    struct step_plan plan;
    /* The step that the latest work was in, as far as it has come; or NULL. */
    const struct step *step;
    /* By function id, 0 included. */
    const enum function_class *classes;
    /* For merge(): the devices that had work. */
    ARRAY(struct device_time) devices;
};

/*
 * Any function but merge() may be NULL. The others run on any thread, and change only `state`. When
 * work begins, the order is: step() for the step that this ends, gap() for each piece of the gap
 * before it, work(), event(). Only begin() and merge() may use the process's reader.
 */
struct rider {
    /* The size of `state`, which starts zeroed for each process. */
    size_t state_size;
    /* What event() gets: a bit for each enum trace_event_kind. No repeats or arguments come. */
    uint32_t kinds;
    void (*begin)(const struct sweep *sweep, void *state);
    void (*event)(const struct sweep *sweep, void *state, const struct trace_event *event);
    /* Timed work. `call` is NULL if it was not recorded, or lies tens of thousands of calls back.
     */
    void (*work)(const struct sweep *sweep, void *state, const struct trace_work *work,
                 const struct host_call *call);
    void (*gap)(const struct sweep *sweep, void *state, const struct gap *gap);
    /* A whole step has ended, warm-up or not. */
    void (*step)(const struct sweep *sweep, void *state, const struct step *step);
    /* On the caller's thread, in the processes' order. It frees what the state holds. */
    void (*merge)(const struct sweep *sweep, void *state, void *context);
};

struct ride {
    const struct rider *rider;
    void *context;
};

/* `step_region` is --step, or NULL. */
void sweep_run(struct run *run, const char *step_region, const struct ride *rides, size_t count);

/* One process that is open, with a state of the caller's. The rider's merge() is not called. */
void sweep_process(struct open_process *process, struct sharing *sharing, const struct rider *rider,
                   void *state);

bool process_has_timeline(const struct run_process *process);

/* Warns of the processes that have no timeline, and says which option records one. */
void sweep_explain_missing(struct run *run);
