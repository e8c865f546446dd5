/* The time in which a device ran at least one piece of a process's work. */
#pragma once

#include "analysis/run.h"

/* Both times are clipped to the window and summed over the devices. */
struct busy {
    uint64_t busy_ns;
    /* From the start of a device's first work to the end of its last. */
    uint64_t active_ns;
    /* How many had work. */
    uint32_t devices;
};

/* Scans all work. Returns a new array, with an item for each of the run's processes. */
struct busy *busy_measure(struct run *run);
