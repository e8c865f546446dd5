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

/* Nothing more can be done if this fails too. */
static inline void stop_note_leave(const char *folder, int code)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof(path), "%s/" STOP_NOTE_PREFIX "%d", folder, code) < (int)sizeof(path))
        mknod(path, S_IFREG | 0640, 0);
}
