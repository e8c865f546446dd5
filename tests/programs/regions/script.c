/*
 * regions_API WORD...: does each word in turn, waits for the device, and prints "done". A word is a
 * name, or NAME=VALUE. The words between "thread" and "join" run on a thread of their own. "serve"
 * does the words of each line on standard input, and prints its pid after each.
 */
#include <errno.h>
#include <kernpath/kernpath.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include "base/clock.h"
#include "script.h"

static bool do_nvtx(const char *word, const char *value)
{
#ifdef HAVE_NVTX
    static nvtxRangeId_t range;
    if (strcmp(word, "nvtx-push") == 0)
        nvtxRangePushA(value);
    else if (strcmp(word, "nvtx-pop") == 0)
        nvtxRangePop();
    else if (strcmp(word, "nvtx-start") == 0)
        range = nvtxRangeStartA(value);
    else if (strcmp(word, "nvtx-end") == 0)
        nvtxRangeEnd(range);
    else if (strcmp(word, "nvtx-mark") == 0)
        nvtxMarkA(value);
    else
        return false;
    return true;
#else
    (void)word, (void)value;
    return false;
#endif
}

static bool do_kernpath(const char *word, const char *value)
{
    errno = EDOM;
    if (strcmp(word, "push") == 0)
        kernpath_region_push(value);
    else if (strcmp(word, "pop") == 0)
        pop_in_second_unit();
    else if (strcmp(word, "start") == 0)
        kernpath_start();
    else if (strcmp(word, "stop") == 0)
        kernpath_stop();
    else if (strcmp(word, "sample") == 0)
        kernpath_sample();
    else
        return false;
    return errno == EDOM;
}

static void *play(void *script);

static void serve(void)
{
    char line[1024], *words[sizeof(line)];
    while (fgets(line, sizeof(line), stdin)) {
        char *rest;
        words[0] = strtok_r(line, " \n", &rest);
        for (size_t i = 0; words[i]; i++)
            words[i + 1] = strtok_r(NULL, " \n", &rest);
        play((void *)words);
        printf("%d\n", (int)getpid());
        fflush(stdout);
    }
}

/* Returns the word that it stopped at. */
static void *play(void *script)
{
    char **words = script;
    for (; *words && strcmp(*words, "join") != 0; words++) {
        char *value = *words, *word = strsep(&value, "=");
        if (strcmp(word, "open") == 0) {
            device_open();
        } else if (strcmp(word, "wait") == 0) {
            device_wait();
        } else if (strcmp(word, "sleep") == 0 && value) {
            sleep_for(strtoul(value, NULL, 10) * NS_PER_MS);
        } else if (strcmp(word, "serve") == 0) {
            serve();
        } else if (strcmp(word, "thread") == 0) {
            pthread_t thread;
            pthread_create(&thread, NULL, play, (void *)(words + 1));
            pthread_join(thread, (void **)&words);
        } else if (!do_kernpath(word, value) && !do_nvtx(word, value) &&
                   !device_do(word, value ? strtol(value, NULL, 10) : 0)) {
            fprintf(stderr, "cannot do %s\n", word);
            exit(2);
        }
    }
    return (void *)words;
}

int main(int argc, char **argv)
{
    (void)argc;
    play((void *)(argv + 1));
    device_wait();
    puts("done");
    return EXIT_SUCCESS;
}
