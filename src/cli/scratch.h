/* A private temporary directory that is removed however kernpath ends, even by SIGKILL. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* It starts zeroed. */
struct scratch {
    char *path;
    /* The process that removes it, once nobody holds `lifeline` open. */
    pid_t janitor;
    int lifeline;
};

/* Under TMPDIR or /tmp. It forks, so the caller has one thread. */
struct error *scratch_init(struct scratch *scratch);

/* The same in the folder that has `path`, so that what is made there can be renamed to that. */
struct error *scratch_init_beside(struct scratch *scratch, const char *path);

/* The same with a name that others can know. It must not exist. */
struct error *scratch_init_at(struct scratch *scratch, const char *path);

/* Returns when the directory is gone. */
void scratch_deinit(struct scratch *scratch);

/* Removes a folder that is no scratch in the same way. */
void scratch_remove_tree(const char *path);
