/*
 * Why a process's recording stopped, or never began. The usual causes leave no block of disk, no
 * descriptor and no memory, so the note is an empty file in the process's folder whose name holds
 * the errno. The agent may use this.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define STOP_NOTE_PREFIX "stopped-"
/* The collector was started and never answered. */
#define STOP_NO_COLLECTOR ECHILD

/* For whoever may read the folder. Nothing more can be done if this fails too. */
static inline void stop_note_leave(const char *folder, int code)
{
    char path[PATH_MAX];
    struct stat status;
    int length = snprintf(path, sizeof(path), "%s/" STOP_NOTE_PREFIX "%d", folder, code);
    if (length < (int)sizeof(path) && stat(folder, &status) == 0 && mknod(path, S_IFREG, 0) == 0)
        chmod(path, status.st_mode & 0640);
}
