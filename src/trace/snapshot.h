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

/* Copies why processes of `trace` stopped or were never recorded. After their folders. */
struct error *snapshot_copy_stop_notes(const char *trace, const char *copy, bool share);

/* Whether the folder is such a whole copy. */
bool snapshot_is_marked(const char *folder);
