/* The worker's side of the protocol that bench/workers.py describes, for C and CUDA. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct workload {
    const char *name;
    /* Does `count` operations and waits until the device has finished them. */
    void (*run)(long count);
};

static long long now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

enum {
    SHARING_THREADS = 8
};

struct share {
    void (*run)(long count);
    long count;
};

static inline void *run_share(void *argument)
{
    const struct share *share = (const struct share *)argument;
    share->run(share->count);
    return NULL;
}

/* `count` is a multiple of SHARING_THREADS. */
static inline void run_in_threads(void (*run)(long count), long count)
{
    struct share share = {run, count / SHARING_THREADS};
    pthread_t threads[SHARING_THREADS];
    for (int i = 0; i < SHARING_THREADS; i++) {
        if (pthread_create(&threads[i], NULL, run_share, &share) != 0) {
            fprintf(stderr, "cannot start a thread\n");
            exit(EXIT_FAILURE);
        }
    }
    for (int i = 0; i < SHARING_THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* `workloads` ends with an entry that has no name. Returns the exit status. */
static int answer(FILE *requests, FILE *replies, const struct workload *workloads)
{
    fprintf(replies, "%d\n", getpid());
    char line[128];
    while (fflush(replies) == 0 && fgets(line, sizeof line, requests)) {
        char *rest = line;
        const char *name = strsep(&rest, " ");
        const struct workload *workload = workloads;
        while (workload->name && strcmp(workload->name, name) != 0)
            workload++;
        if (!workload->name || !rest) {
            fprintf(stderr, "unknown request: %s\n", name);
            return EXIT_FAILURE;
        }
        long untimed = strtol(rest, &rest, 10);
        long timed = strtol(rest, &rest, 10);

        workload->run(untimed);
        long long start = now_ns();
        workload->run(timed);
        fprintf(replies, "%lld\n", now_ns() - start);
    }
    return EXIT_SUCCESS;
}

static int serve(const struct workload *workloads)
{
    FILE *requests = fopen("requests", "re");
    FILE *replies = fopen("replies", "we");
    if (!requests || !replies) {
        perror("this program is started by bench/run.py");
        exit(EXIT_FAILURE);
    }
    int status = answer(requests, replies, workloads);
    fclose(requests);
    fclose(replies);
    return status;
}
