/*
 * When the process records: while its collector allows it, and --capture asks for it.
 *
 * Between windows a source keeps the hooks by which a graph, an allocation or a region that is made
 * there is known in the next one, and may turn off the rest. A call that it still sees takes no
 * call path, and the collector stores neither it nor its work, nor work whose call it never saw. So
 * a call's begin alone decides what is kept, however late its work ends.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/ring.h"

/* Written with the sources locked: set after they have started, and cleared before they stop. */
extern atomic_bool window_open_flag;

static inline bool window_is_open(void)
{
    return atomic_load_explicit(&window_open_flag, memory_order_acquire);
}

/* kernpath_start() and kernpath_stop(), or a vendor's like them. They count under --capture=api. */
void window_program_starts(void);
void window_program_stops(void);

/* Whether a region of this name keeps a window open. Each hold has one release. */
bool window_follows_region(const char *name);
void window_hold(void);
void window_release(void);

/* Whether the process has ever been outside a window, so that a device may hold work from there. */
bool window_was_ever_closed(void);

/*
 * For the life cycle alone: when the settings are read, when the collector has started, once the
 * recording has, on the agent's thread, and in a forked child.
 */
void window_init(void);
void window_take_first_order(void);
void window_announce(void);
void window_obey(enum wire_order order);
void window_keep_after_fork(uint32_t region_holds);
