/* Where a traced process's data goes. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "trace/writer.h"

/*
 * From the KERNPATH_* and launcher variables that the collector inherited: joins or creates the
 * trace, makes a folder that no other process has, and opens a writer on it with the identity of
 * process `pid`, of which /proc/`proc_tid` is a thread. `start_time` is a trace time.
 */
struct error *output_open(uint32_t pid, uint32_t proc_tid, uint64_t start_time,
                          struct trace_writer **writer);

/* Leaves word in the folder of the errno that ends the recording. It allocates nothing. */
void output_note_stop(int code);
