/*
 * CUPTI's thread starts out several times as fast as graphs can make records. But a full ring can
 * hold it up, and before release 13.4 Update 1 it slows down for as long as the process runs: every
 * 4 s it adds to a table of clock readings, which it searches from the start for each time that is
 * newer than the last. It then stays up to 4 s behind. Nothing documented empties that table.
 *
 * A backlog costs only memory, until the buffers run out and records are dropped. So just before
 * that, launches wait for the flush that is under way. A flush does not wait for running kernels,
 * so a long queue of work holds no launch up.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

/* Around a flush. Of two at once, launches wait for the one that ends first. */
void cuda_pace_flush_begins(void);
void cuda_pace_flush_ends(void);

/* CUPTI has taken another buffer. */
void cuda_pace_note_buffer(void);

extern atomic_bool cuda_pace_is_behind;
void cuda_pace_wait(void);

/* After a launch, with no lock held. */
static inline void cuda_pace_keep(void)
{
    if (UNLIKELY(atomic_load_explicit(&cuda_pace_is_behind, memory_order_relaxed)))
        cuda_pace_wait();
}
