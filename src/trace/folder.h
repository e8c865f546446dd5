/* A process's folder: the names of its segments, and the lock that its writer holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The caller frees it. */
char *folder_segment_path(const char *folder, uint32_t number);

/* The numbers, rising. The caller frees them. */
struct error *folder_list_segments(const char *folder, uint32_t **numbers, size_t *count);

/* False too for what cannot be read. */
bool folder_has_segments(const char *folder);

/* The errno of the folder's stop note (base/stop_note.h), or 0. */
int folder_stop_code(const char *folder);

/* A descriptor that holds the lock until it is closed, or -1 where the file system has no locks. */
int folder_lock(const char *folder);

/* Names the running kernel, within which a lock is sure to be seen. The caller frees it. */
char *folder_lock_domain(void);
