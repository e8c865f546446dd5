/* One process's tracks. Each is named, and told to the canvas, when something first needs it. */
#pragma once

#include "analysis/pass.h"
#include "export/timeline/timeline.h"

/* What a row of the timeline shows, in the order in which viewers list them. */
enum row_kind {
    /* Their owner is a thread. */
    ROW_REGIONS,
    ROW_CALLS,
    ROW_HOST_SAMPLES,
    /* A queue. */
    ROW_WORK,
    ROW_UNTIMED_WORK,
    ROW_UNFINISHED_WORK,
    /* None. */
    ROW_WINDOWS,
    ROW_COUNTERS,
};

/* Viewers tell processes and threads apart by number alone, which hosts and containers repeat. */
struct numbers {
    struct map taken;
    uint32_t invented;
};

/* `wanted` if no one has it, else one that Linux gives to nothing. 0 asks for the latter. */
uint32_t numbers_claim(struct numbers *numbers, uint32_t wanted);

/* Zeroed, but for the first three. */
struct tracks {
    const struct open_process *process;
    struct canvas *canvas;
    struct numbers *numbers;
    /* The process's id, until its main thread has taken it. */
    uint32_t main_thread_id;
    /* To a struct row, and to a struct track. */
    struct map rows, counters;
};

/* Tells the canvas of the process. */
void tracks_begin(struct tracks *tracks);
void tracks_deinit(struct tracks *tracks);

/* Sets the slice's track: a lane of the row in which it nests. Starts must not fall in a row. */
void tracks_place(struct tracks *tracks, enum row_kind kind, uint32_t owner, struct slice *slice);

/* The counter "GPU N WHAT", or "Host WHAT" for NONE32. `what` is known by its address. */
const struct track *tracks_counter(struct tracks *tracks, uint32_t device, const char *what,
                                   const char *unit);
