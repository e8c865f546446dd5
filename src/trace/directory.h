/* The trace directory: finding one, its processes' folders, and who may read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/map.h"

/* The trace in `parent` that was recorded last. The caller frees the path. */
struct error *trace_directory_newest(const char *parent, char **trace);

/* The same among those that a run has claimed, which leaves out snapshots. */
struct error *trace_directory_newest_recording(const char *parent, char **trace);

/* Fails unless `path` is a trace. One in which no process recorded anything is a trace too. */
struct error *trace_directory_check(const char *path);

/*
 * Where wrappers share a trace, each gives its own processes a tag, which goes in their folders'
 * names. The variable holds hexadecimal tags, each after a dot: one for each wrapper around it.
 */
#define TRACE_TAGS_VARIABLE "KERNPATH_TAGS"

/*
 * Makes a folder that no process of any host has or will have. `tags` may be NULL. The caller frees
 * the path.
 */
struct error *trace_directory_add_process(const char *path, uint32_t pid, const char *tags,
                                          bool share, char **folder);

/* Every folder has the tag NULL. */
bool trace_folder_has_tag(const char *folder, const char *tag);

/* Counts, by its errno, each folder with the tag that has a stop note and no segment. */
void trace_directory_count_unrecorded(const char *path, const char *tag, struct map *counts);

/* A umask that keeps a file from all who cannot read the whole trace. */
mode_t trace_privacy_mask(const char *trace);

/* Private to the user, or with `share` readable by the group. */
mode_t trace_file_mode(bool share);
bool trace_make_directory(const char *path, bool share);

/* Sets the umask of a process that writes segments, so that the user's own cannot undo `share`. */
void trace_use_own_modes(void);
