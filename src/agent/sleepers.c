/*
 * The threads can be looked at only one after the other, and one that was seen to sleep may then be
 * woken by one that is seen to sleep later. So there are two rounds, and each also reads how often
 * a thread has gone to sleep. If no count has changed, all slept at the moment between the rounds.
 */
#include "agent/sleepers.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"

#define SLEEPS_LABEL "\nvoluntary_ctxt_switches:"

struct round {
    DIR *tasks;
    /* Our name among them. /proc may be of another namespace, where ids differ from ours. */
    const char *self;
    sleepers_exemption *is_exempt;
    /* Of the sleepers' ids and counts. */
    uint64_t hash;
    char text[4096];
};

/* Into the round's text. */
static bool read_file(struct round *round, const char *task, const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "%.32s/%s", task, name);
    int file = openat(dirfd(round->tasks), path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, round->text, sizeof(round->text) - 1);
    close(file);
    round->text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

/* The file has these numbers, or says "running". */
enum {
    CALL_NUMBER,
    FUTEX_WORD,
    FUTEX_OPERATION,
    FUTEX_EXPECTED,
    FUTEX_TIMEOUT,
    CALL_SP = 7,
    CALL_PC,
    CALL_FIELD_COUNT,
};

static bool is_private_sleep(const uint64_t *call)
{
    uint32_t operation = (uint32_t)call[FUTEX_OPERATION] & ~(uint32_t)FUTEX_CLOCK_REALTIME;
    return call[CALL_NUMBER] == SYS_futex && !call[FUTEX_TIMEOUT] &&
           (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE);
}

static bool look_at(struct round *round, const char *task)
{
    if (!read_file(round, task, "syscall"))
        return false;
    uint64_t call[CALL_FIELD_COUNT];
    char *rest = round->text;
    for (size_t i = 0; i < CALL_FIELD_COUNT; i++)
        call[i] = strtoull(rest, &rest, 0);

    struct other_thread thread = {.sp = call[CALL_SP], .pc = call[CALL_PC]};
    if (!read_file(round, task, "status") ||
        sscanf(round->text, "Name: %15[^\n]", thread.name) != 1)
        return false;
    const char *sleeps = strstr(round->text, SLEEPS_LABEL);
    if (!is_private_sleep(call) || !sleeps)
        return round->is_exempt(&thread);
    round->hash = hash_mix(hash_mix(round->hash, strtoull(task, NULL, 10)),
                           strtoull(sleeps + strlen(SLEEPS_LABEL), NULL, 10));
    return true;
}

static bool look_at_all(struct round *round)
{
    round->hash = 0;
    rewinddir(round->tasks);
    for (const struct dirent *task; (task = readdir(round->tasks));) {
        if (task->d_name[0] != '.' && strcmp(task->d_name, round->self) != 0 &&
            !look_at(round, task->d_name))
            return false;
    }
    return true;
}

bool sleepers_are_all_others(sleepers_exemption *is_exempt)
{
    char link[64] = "";
    if (readlink("/proc/thread-self", link, sizeof(link) - 1) <= 0)
        return false;
    struct round round = {
        .tasks = opendir("/proc/self/task"), .self = basename(link), .is_exempt = is_exempt};
    if (!round.tasks)
        return false;
    bool are_asleep = look_at_all(&round);
    uint64_t first = round.hash;
    are_asleep = are_asleep && look_at_all(&round) && round.hash == first;
    closedir(round.tasks);
    return are_asleep;
}
