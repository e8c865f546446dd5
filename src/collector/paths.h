/* Operations on the tree of paths. */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "trace/definitions.h"

/* Zeroed, but for `definitions`. */
struct paths {
    struct definitions *definitions;
    struct map grafts;
};

void paths_deinit(struct paths *paths);

/* Puts all of `inner` under `outer`. Either may be 0. Results are remembered. */
uint32_t paths_graft(struct paths *paths, uint32_t outer, uint32_t inner);

/* `path` without the leading frames that it shares with `other`. */
uint32_t paths_strip_common(struct paths *paths, uint32_t path, uint32_t other);
