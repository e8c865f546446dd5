/* What draws one process: slices.c has its events, and counters.c its values over time. */
#pragma once

#include "export/timeline/arrows.h"
#include "export/timeline/captions.h"
#include "export/timeline/tracks.h"

struct painter {
    struct open_process *process;
    struct canvas *canvas;
    struct arrows *arrows;
    struct tracks tracks;
    struct captions captions;
};

void paint_slices(struct painter *painter);
void paint_counters(struct painter *painter);

/* From the trace's clock to the timeline's. */
static inline uint64_t timeline_time(const struct run *run, uint64_t time)
{
    return MIN_OF(time - MIN_OF(time, run->base_time), (uint64_t)INT64_MAX);
}
