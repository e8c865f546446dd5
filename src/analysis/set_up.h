/* Work that libraries do to get ready. Its loops can outweigh a short run's own. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "trace/definitions.h"

/*
 * Whether the path tunes kernels, connects ranks, or makes or loads a model's weights. `verdicts`
 * starts zeroed, and remembers frames from call to call.
 */
bool path_sets_up(const struct definitions *definitions, uint32_t path, struct map *verdicts);
