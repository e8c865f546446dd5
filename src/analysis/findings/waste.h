/* Time that a device lost, by the kind of fault and the place in the program. */
#pragma once

#include "analysis/findings/worst.h"
#include "analysis/sweep.h"
#include "analysis/usual_step.h"

enum waste_kind {
    WASTE_NONE,
    /* Idle time, or a copy's time. No nanosecond is in two of these. */
    WASTE_HOST,
    WASTE_SYNC,
    WASTE_TINY_KERNELS,
    WASTE_SMALL_COPIES,
    WASTE_PAGEABLE_COPY,
    WASTE_ALLOCATION,
    WASTE_COMPILE,
    WASTE_SERIAL_COPY,
    /* What none of those claims of the time from a call to the start of its work. */
    WASTE_LAUNCH,
    /* All the time in which such a kernel had the device to itself. */
    WASTE_SMALL_GRID,
    WASTE_LOW_OCCUPANCY,
};

struct waste_key {
    uint32_t kind, path;
    /* For WASTE_HOST, a sample's `path` has the next launch as its neighbour; a call's, the last.
     */
    uint32_t neighbour, is_sampled;
    /* A kernel's name. */
    uint32_t name;
};

struct waste {
    struct waste_key key;
    uint64_t lost_ns;
    /* How many gaps, copies or kernels. */
    uint64_t count;
    /* Of those copies or kernels. */
    uint64_t bytes, work_ns;
    /* Of WASTE_HOST: what else the host spent there while a device idled, and a drain claims. */
    uint64_t shared_ns;
    /* Of WASTE_LAUNCH: the part of `lost_ns` after the call had returned. */
    uint64_t late_ns;
    /* Of the latest work. `device` indexes the run's devices. */
    struct launch_shape shape;
    uint32_t device;
    /* In how many steps it happened. */
    uint64_t steps;
    /* In the second, the gaps of one step are one occasion. */
    struct worst worst_gaps, worst_steps;
    /* The latest step's index, plus 1. */
    uint64_t step;
};

/* One process's, without start-up. Ids are its own, and times are summed over its devices. */
struct waste_book {
    ARRAY(struct waste) list;
    struct intern keys;
    /* Busy and idle time, less what no change to the program would shorten. */
    uint64_t loop_ns;
    /* The same for the one device that was in use longest. */
    uint64_t longest_loop_ns;
    uint64_t kernel_ns, held_up_ns;
    struct usual_step usual;

    /* For the functions below alone. */
    ARRAY(struct lane) lanes;
    struct map pageable_paths;
    struct step_times step_times;
    /* As in struct waste, or 0 outside the steps. */
    uint64_t step;
    /* The first kernel is yet to come, so what is allocated now is no loop's scratch memory. */
    bool is_preparing;
};

/* What pageable-copy takes pinned memory to reach on one of the run's devices, or on NONE32. */
uint32_t pinned_bytes_per_ns(const struct run *run, uint32_t device);

/* A book starts zeroed. A rider opens it, hands on what it gets, then closes it. */
void waste_open(struct waste_book *book, const struct sweep *sweep);
void waste_see_gap(struct waste_book *book, const struct sweep *sweep, const struct gap *gap);
void waste_see_work(struct waste_book *book, const struct sweep *sweep,
                    const struct trace_work *work);
void waste_see_step(struct waste_book *book, const struct sweep *sweep, const struct step *step);
void waste_close(struct waste_book *book);
void waste_book_deinit(struct waste_book *book);

/* NONE64 when it is not known. */
uint64_t shape_blocks(const struct launch_shape *shape);
