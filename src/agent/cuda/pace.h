/*
 * CUPTI's thread drains records several times as fast as graphs can make them, but it can be held
 * up: by a full ring, by the driver, or for want of a core. At a million records a second the
 * backlog would take 200 MB a second, and device memory that CUPTI never gives back, and then be
 * dropped. So launches wait for a flush that does not return while buffers pile up.
 *
 * A flush does not wait for running kernels, so a long queue of work holds no launch up.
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
