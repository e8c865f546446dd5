/* waits [without SYSTEM_CALL]... SCENE [ARGUMENT]: a native program that pauses between its GPU
 * calls. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../stacks/work.h"
#include "base/clock.h"
#include "base/macros.h"

#define SCENE_NS (400 * NS_PER_MS)

static void check(int is_true, const char *what)
{
    if (!is_true) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* syscall() saves no register, so this function's frame pointer is nowhere on the stack. */
static __attribute__((noinline)) void wait_for_input(void)
{
    struct timespec duration = timespec_of(SCENE_NS);
    syscall(SYS_nanosleep, &duration, NULL);
}

static __attribute__((noinline)) void read_batch(void)
{
    wait_for_input();
}

static void block(void)
{
    issue_work(0);
    read_batch();
    issue_work(0);
}

/* Each new descriptor must get the lowest number, and a pipe's end must be seen at once. */
static void count_on_descriptors(void)
{
    int ends[2];
    char byte;
    check(pipe2(ends, O_NONBLOCK) == 0, "pipe");
    issue_work(0);
    sleep_for(SCENE_NS);
    close(ends[1]);
    check(read(ends[0], &byte, 1) == 0, "the end of the pipe");
    int lowest = dup(ends[0]);
    for (uint64_t end = clock_now() + SCENE_NS; clock_now() < end;) {
        close(lowest);
        check(dup(ends[0]) == lowest, "the lowest descriptor");
    }
}

static void *load_and_unload(void *path)
{
    for (uint64_t end = clock_now() + 2 * SCENE_NS; clock_now() < end;) {
        issue_work(0);
        void *library = dlopen(path, RTLD_NOW);
        check(library != NULL, "dlopen");
        ((int (*)(void))dlsym(library, "nap"))();
        dlclose(library);
    }
    return NULL;
}

static void *work_once(void *unused)
{
    issue_work(0);
    sleep_for(300 * NS_PER_US);
    return unused;
}

static void vanish(char *plugin)
{
    pthread_t loader, brief;
    /* PoCL gives the first thread a signal stack, which ASan cannot free if that thread ends. */
    issue_work(0);
    pthread_create(&loader, NULL, load_and_unload, plugin);
    while (pthread_tryjoin_np(loader, NULL) == EBUSY) {
        pthread_create(&brief, NULL, work_once, NULL);
        pthread_join(brief, NULL);
    }
}

static int stop_at_first(struct dl_phdr_info *info, size_t size, void *context)
{
    return info || size || context;
}

static void *keep_napping(void *unused)
{
    for (;;)
        work_once(unused);
    return NULL;
}

/* A child needs the loader's lock, which the sampler holds while it reads the other thread. */
static void fork_often(void)
{
    pthread_t thread;
    issue_work(0);
    pthread_create(&thread, NULL, keep_napping, NULL);
    for (uint64_t end = clock_now() + 2 * SCENE_NS; clock_now() < end;) {
        int status;
        if (fork() == 0) {
            alarm(30);
            _exit(!dl_iterate_phdr(stop_at_first, NULL));
        }
        check(wait(&status) > 0 && status == 0, "a child");
    }
    _exit(0);
}

/* From now on the system call fails, as on an old kernel or in a strict container. */
static void forbid(const char *name)
{
    const unsigned close_range = 436;
    unsigned number = strcmp(name, "close_range") == 0 ? close_range
                      : strcmp(name, "unshare") == 0   ? SYS_unshare
                                                       : SYS_process_vm_readv;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {ARRAY_LENGTH(filter), filter};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
          "seccomp");
}

int main(int argc, char **argv)
{
    for (; argc > 2 && strcmp(argv[1], "without") == 0; argc -= 2, argv += 2)
        forbid(argv[2]);
    check(argc > 1, "a scene");
    if (strcmp(argv[1], "block") == 0)
        block();
    else if (strcmp(argv[1], "descriptors") == 0)
        count_on_descriptors();
    else if (strcmp(argv[1], "vanish") == 0)
        vanish(argv[2]);
    else if (strcmp(argv[1], "fork") == 0)
        fork_often();
    else
        check(0, "a known scene");
    return 0;
}
