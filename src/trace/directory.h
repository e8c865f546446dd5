/* The trace directory: finding one, and claiming one for a run. */
#pragma once

#include "base/error.h"

/* The *.kpath in `parent` that was recorded last. The caller frees the path. */
struct error *trace_directory_newest(const char *parent, char **trace);

/* Fails unless `path` is a trace. One in which no process recorded anything is a trace too. */
struct error *trace_directory_check(const char *path);
