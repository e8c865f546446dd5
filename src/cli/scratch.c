#include "cli/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"

enum {
    OPEN_DIRECTORIES = 8,
    REMOVAL_ATTEMPTS = 10,
    REMOVAL_PAUSE_MS = 20,
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

/* A collector that is still at work may add a file meanwhile. */
void scratch_remove_tree(const char *path)
{
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && access(path, F_OK) == 0; attempt++) {
        sleep_for(attempt ? REMOVAL_PAUSE_MS * NS_PER_MS : 0);
        nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    }
}

/* In a session of its own, so that it outlives a SIGKILL to the job. Its signals are blocked. */
static _Noreturn void become_janitor(const char *path, int lifeline)
{
    setsid();
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    char nothing;
    while (read(lifeline, &nothing, sizeof(nothing)) > 0)
        continue;
    scratch_remove_tree(path);
    _exit(0);
}

static struct error *start_janitor(struct scratch *scratch)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno("cannot make a pipe");
    int theirs = system_move_above_standard(ends[0]), ours = system_move_above_standard(ends[1]);
    pid_t pid = ours >= 0 && theirs >= 0 ? fork() : -1;
    if (pid == 0) {
        close(ours);
        become_janitor(scratch->path, theirs);
    }
    struct error *error = pid < 0 ? error_from_errno("cannot start a process") : NULL;
    close(theirs);
    if (error) {
        close(ours);
        return error;
    }
    scratch->janitor = pid;
    scratch->lifeline = ours;
    return NULL;
}

static sigset_t block_signals(void)
{
    sigset_t all, original;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original);
    return original;
}

static void restore_signals(const sigset_t *original)
{
    sigprocmask(SIG_SETMASK, original, NULL);
}

static struct error *create(struct scratch *scratch, const char *parent, const char *name,
                            const char *advice)
{
    __attribute__((unused)) CLEANUP(restore_signals) sigset_t original = block_signals();
    AUTO_FREE char *path = xasprintf("%s/%s-XXXXXX", parent, name);
    if (!mkdtemp(path))
        return error_create("cannot create a directory in %s: %s; %s", parent, strerror(errno),
                            advice);
    scratch->path = xstrdup(path);
    return start_janitor(scratch);
}

struct error *scratch_init(struct scratch *scratch)
{
    return create(scratch, system_temporary_folder(), "kernpath", "set TMPDIR to another place");
}

struct error *scratch_init_beside(struct scratch *scratch, const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    return create(scratch, dirname(copy), ".kernpath", "choose another place with -o");
}

struct error *scratch_init_at(struct scratch *scratch, const char *path)
{
    __attribute__((unused)) CLEANUP(restore_signals) sigset_t original = block_signals();
    if (mkdir(path, S_IRWXU) != 0)
        return error_from_errno("cannot create %s", path);
    scratch->path = xstrdup(path);
    return start_janitor(scratch);
}

void scratch_deinit(struct scratch *scratch)
{
    if (scratch->path)
        scratch_remove_tree(scratch->path);
    if (scratch->janitor) {
        kill(scratch->janitor, SIGKILL);
        waitpid(scratch->janitor, NULL, 0);
        close(scratch->lifeline);
    }
    free(scratch->path);
    *scratch = (struct scratch){0};
}
