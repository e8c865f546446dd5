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
    bool (*is_exempt)(const char *name);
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

/* The line has a system call's number and its arguments, or says "running". */
static bool is_private_sleep(char *line)
{
    enum {
        NUMBER,
        WORD,
        OPERATION,
        EXPECTED,
        TIMEOUT,
        FIELD_COUNT
    };
    uint64_t fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strtoull(line, &line, 0);
    uint32_t operation = (uint32_t)fields[OPERATION] & ~(uint32_t)FUTEX_CLOCK_REALTIME;
    return fields[NUMBER] == SYS_futex && !fields[TIMEOUT] &&
           (operation == FUTEX_WAIT_PRIVATE || operation == FUTEX_WAIT_BITSET_PRIVATE);
}

static bool look_at(struct round *round, const char *task)
{
    if (!read_file(round, task, "syscall"))
        return false;
    bool is_asleep = is_private_sleep(round->text);
    if (!read_file(round, task, "comm"))
        return false;
    round->text[strcspn(round->text, "\n")] = '\0';
    if (round->is_exempt(round->text))
        return true;
    const char *sleeps =
        is_asleep && read_file(round, task, "status") ? strstr(round->text, SLEEPS_LABEL) : NULL;
    if (sleeps)
        round->hash = hash_mix(hash_mix(round->hash, strtoull(task, NULL, 10)),
                               strtoull(sleeps + strlen(SLEEPS_LABEL), NULL, 10));
    return sleeps != NULL;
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

bool sleepers_are_all_others(bool (*is_exempt)(const char *name))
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
