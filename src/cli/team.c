/*
 * The tasks speak through names in the team's folder:
 *
 *     open-0      the leader takes members
 *     working-N   task N's scratch folder, which goes however the task ends
 *     joined-N    made after that
 *     done-N      made before working-N goes; it holds the task's `input`
 *
 * So a task that has joined and is not working has ended, and done-N tells how.
 */
#include "cli/team.h"

#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/launcher.h"
#include "base/system.h"
#include "base/vocabulary.h"

#define FIRST_PAUSE_NS (5 * NS_PER_MS)
#define LONGEST_PAUSE_NS (500 * NS_PER_MS)

#define ADVICE                                                                                     \
    "every task must run the same export, with -o on a file system that they share. To export "    \
    "from one task, add --alone"

bool team_init(struct team *team)
{
    team->launch = launcher_run_id();
    team->task = launcher_rank();
    team->task_count = launcher_rank_count();
    return team->launch && team->task_count != NONE32 && team->task_count > 1 &&
           team->task < team->task_count;
}

static char *path_of(const struct team *team, const char *what, uint32_t task)
{
    return xasprintf("%s/%s-%" PRIu32, team->folder, what, task);
}

/* NFS remembers that a name is missing, until its folder is opened again. */
static bool exists(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    DIR *folder = opendir(dirname(copy));
    if (folder)
        closedir(folder);
    return access(path, F_OK) == 0;
}

static bool await(const char *path, bool to_exist, uint64_t deadline)
{
    for (uint64_t pause = FIRST_PAUSE_NS; exists(path) != to_exist;
         pause = MIN_OF(2 * pause, LONGEST_PAUSE_NS)) {
        if (clock_now() > deadline)
            return false;
        sleep_for(pause);
    }
    return true;
}

static struct error *post(const struct team *team, const char *what)
{
    AUTO_FREE char *path = path_of(team, what, team->task);
    if (!system_write_file(path, S_IRUSR | S_IWUSR, &team->input, sizeof(team->input)))
        return error_from_errno("cannot reach task 0, which may have failed: %s", path);
    return NULL;
}

static struct error *gather(struct team *team, uint64_t deadline)
{
    TRY(scratch_init_at(&team->scratch, team->folder));
    TRY(post(team, "open"));
    for (uint32_t task = 1; task < team->task_count; task++) {
        AUTO_FREE char *joined = path_of(team, "joined", task);
        if (!await(joined, true, deadline))
            return error_create("task %" PRIu32 " of %" PRIu32 " has not begun its share: " ADVICE,
                                task, team->task_count);
    }
    return NULL;
}

static struct error *join(struct team *team, uint64_t deadline)
{
    AUTO_FREE char *open = path_of(team, "open", 0);
    AUTO_FREE char *working = path_of(team, "working", team->task);
    if (!await(team->folder, true, deadline) || !await(open, true, deadline))
        return error_create("task 0 of %" PRIu32 " has not begun its share: " ADVICE,
                            team->task_count);
    TRY(scratch_init_at(&team->scratch, working));
    return post(team, "joined");
}

struct error *team_meet(struct team *team, const char *output, uint64_t timeout)
{
    AUTO_FREE char *parent = xstrdup(output), *copy = xstrdup(output);
    AUTO_FREE char *key = xasprintf("%s/%s", team->launch, basename(copy));
    const char *beside = dirname(parent);
    if (access(beside, W_OK) != 0)
        return error_from_errno("cannot write in %s", beside);
    team->folder = xasprintf("%s/.kernpath-%016" PRIx64, beside, hash_bytes(key, strlen(key)));
    uint64_t now = clock_now(), deadline = now + MIN_OF(timeout, NONE64 - now);
    return team->task ? join(team, deadline) : gather(team, deadline);
}

static struct error *await_share(const struct team *team, uint32_t task)
{
    AUTO_FREE char *working = path_of(team, "working", task);
    AUTO_FREE char *done = path_of(team, "done", task);
    AUTO_BUFFER struct buffer input = {0};
    await(working, false, NONE64);
    if (!system_read_file(done, &input) || input.size != sizeof(team->input))
        return error_create("task %" PRIu32 " failed, so nothing was exported", task);
    if (memcmp(input.data, &team->input, input.size) != 0)
        return error_create("tasks 0 and %" PRIu32 " see different processes in the trace, so "
                            "nothing was exported. Put the whole trace on a file system that they "
                            "share, and let its recording end",
                            task);
    return NULL;
}

struct error *team_finish(struct team *team)
{
    if (!team->task) {
        for (uint32_t task = 1; task < team->task_count; task++)
            TRY(await_share(team, task));
        return NULL;
    }
    TRY(post(team, "done"));
    scratch_deinit(&team->scratch);
    AUTO_FREE char *joined = path_of(team, "joined", team->task);
    await(joined, false, NONE64);
    return NULL;
}

void team_deinit(struct team *team)
{
    /* First, so that a task that goes on to its next export cannot join this one again. */
    if (!team->task && team->scratch.path) {
        AUTO_FREE char *open = path_of(team, "open", 0);
        unlink(open);
    }
    scratch_deinit(&team->scratch);
    free(team->folder);
    free(team->launch);
}
