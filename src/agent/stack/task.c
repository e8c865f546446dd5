#include "agent/stack/task.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack them. New system calls have the same number on every processor. */
enum {
    SYSTEM_CALL_CLOSE_RANGE = 436,
    CLOSE_AFTER_UNSHARING = 1 << 1,
};

/* Before Linux 5.9. Closing a copy releases none of the program's locks. */
static bool unshare_and_close(void)
{
    const char *const folder = "/proc/thread-self/fd";
    if (access(folder, R_OK) != 0 || unshare(CLONE_FILES) != 0)
        return false;
    /* Makes room, in case the table is full. */
    close(STDIN_FILENO);
    DIR *descriptors = opendir(folder);
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != dirfd(descriptors))
            close(descriptor);
    }
    if (descriptors)
        closedir(descriptors);
    return true;
}

bool task_leave_descriptors(void)
{
    return syscall(SYSTEM_CALL_CLOSE_RANGE, 0U, UINT_MAX, CLOSE_AFTER_UNSHARING) == 0 ||
           unshare_and_close();
}

/* Takes the last word off a line of hexadecimal numbers. */
static uint64_t take_last_number(char *line)
{
    char *space = strrchr(line, ' ');
    if (!space)
        return 0;
    *space = '\0';
    return strtoull(space + 1, NULL, 16);
}

/* The file says "running", or gives a system call and its arguments, and then the two registers. */
struct task_status task_read_status(uint32_t tid)
{
    char path[64], line[256] = "";
    snprintf(path, sizeof(path), "/proc/self/task/%u/syscall", tid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct task_status){.state = THREAD_UNKNOWN};
    bool has_line = read(file, line, sizeof(line) - 1) > 0;
    close(file);
    if (has_line && strncmp(line, "running", strlen("running")) == 0)
        return (struct task_status){.state = THREAD_RUNNING};
    uint64_t pc = take_last_number(line), sp = take_last_number(line);
    return (struct task_status){pc && sp ? THREAD_BLOCKED : THREAD_UNKNOWN, sp, pc};
}
