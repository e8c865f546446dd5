/*
 * What -o names. A file or a folder is written as a draft in a scratch folder beside it, and takes
 * its place in one step, so that a failure leaves what was there.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* It starts zeroed. */
struct destination {
    /* As the user wrote it. */
    const char *name;
    /* NULL for standard output. A link stays, and this is what it points to. */
    char *path;
    bool is_folder, exists;
    /* Standard output, a pipe or a device: it is written directly. */
    bool is_stream;
    /* Of what exists; the new one gets it too. */
    mode_t mode;
};

/* Refuses a folder that holds anything but what an earlier export put there. */
struct error *destination_init(struct destination *destination, const char *name, bool is_folder);
void destination_deinit(struct destination *destination);

/* Gives the draft's path, which the caller frees. A folder is made, unless it is there. */
struct error *destination_begin(const struct destination *destination, const char *scratch,
                                char **draft);

/* What it replaces may be left in the scratch folder. */
struct error *destination_replace(const struct destination *destination, const char *draft);
