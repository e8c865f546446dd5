/*
 * The cubins that a process's folder holds beside its segments, as one compressed file each. They
 * are large, and few reports need them. Processes of one trace share a file by a hard link.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "trace/model.h"

struct error *cubin_store_add(const char *folder, mode_t file_mode, uint64_t crc,
                              struct bytes image);

void cubin_store_remove(const char *folder, uint64_t crc);

/* Gives the folder `copy`, in another trace, those that it lacks. */
struct error *cubin_store_copy(const char *folder, const char *copy, mode_t file_mode);

/* Fills an empty buffer. The error's `system_code` is ENOENT when the folder has no such cubin. */
struct error *cubin_store_read(const char *folder, uint64_t crc, struct buffer *image);
