/* Copies of processes that are still being recorded. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * Copies a process's folder into `trace`, under the same name. With `is_written_out` the copy reads
 * as whole up to its last status; without, as a copy of a running process does.
 */
struct error *snapshot_copy_process(const char *folder, const char *trace, bool share,
                                    bool is_written_out);

/* Whether the folder is such a whole copy. */
bool snapshot_is_marked(const char *folder);
