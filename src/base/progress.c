/*
 * A thread of its own draws the line, so that the clock in it moves also while the work reports
 * nothing, as when it waits for a disk.
 */
#include "base/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/system.h"

#define QUIET_NS NS_PER_S
#define REDRAW_NS (100 * NS_PER_MS)
#define WIPE "\r\033[K"

struct task {
    const char *name, *unit;
    size_t depth, part, part_count, passes;
    uint64_t expected, done;
};

/* The lock guards all of it, and stderr while the line may be drawn. */
static struct {
    pthread_mutex_t lock;
    bool is_enabled, is_drawn;
    uint64_t start;
    struct task task;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void wipe(void)
{
    if (progress.is_drawn)
        fputs(WIPE, stderr);
    progress.is_drawn = false;
}

static void describe(const struct task *task, uint64_t elapsed, struct buffer *line)
{
    buffer_printf(line, "kernpath: %s", task->name);
    if (task->part_count > 1)
        buffer_printf(line, ", %s %zu of %zu", task->unit, task->part + 1, task->part_count);
    else if (task->passes > 1)
        buffer_printf(line, ", pass %zu", task->passes);
    if (task->done < task->expected)
        buffer_printf(line, ": %d%%", (int)(100.0 * (double)task->done / (double)task->expected));
    buffer_printf(line, " (%" PRIu64 " s)", elapsed / NS_PER_S);
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(void)
{
    uint64_t elapsed = clock_now() - progress.start;
    if (!progress.task.depth || elapsed < QUIET_NS || is_in_background())
        return;
    AUTO_BUFFER struct buffer line = {0};
    describe(&progress.task, elapsed, &line);
    /* A line that wrapped could not be wiped. */
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        line.size = MIN_OF(line.size, (size_t)size.ws_col - 1);
    fprintf(stderr, WIPE "%s", buffer_text(&line));
    progress.is_drawn = true;
}

static void *keep_drawing(void *unused)
{
    (void)unused;
    for (bool is_enabled = true; is_enabled;) {
        sleep_for(REDRAW_NS);
        pthread_mutex_lock(&progress.lock);
        is_enabled = progress.is_enabled;
        if (is_enabled)
            draw();
        pthread_mutex_unlock(&progress.lock);
    }
    return NULL;
}

/* Signals stay with the threads that expect them. */
static bool start_drawing(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool has_started = pthread_create(&thread, NULL, keep_drawing, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started && pthread_detach(thread) == 0;
}

void progress_enable(void)
{
    if (!system_takes_escapes(STDERR_FILENO))
        return;
    pthread_mutex_lock(&progress.lock);
    progress.start = clock_now();
    progress.is_enabled = progress.is_enabled || start_drawing();
    pthread_mutex_unlock(&progress.lock);
}

void progress_give_way_to(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        return;
    pthread_mutex_lock(&progress.lock);
    wipe();
    progress.is_enabled = false;
    pthread_mutex_unlock(&progress.lock);
}

int progress_begin(const char *task)
{
    pthread_mutex_lock(&progress.lock);
    if (!progress.task.depth)
        progress.task = (struct task){.name = task};
    progress.task.depth++;
    pthread_mutex_unlock(&progress.lock);
    return 0;
}

void progress_end(const int *unused)
{
    (void)unused;
    pthread_mutex_lock(&progress.lock);
    if (--progress.task.depth == 0)
        wipe();
    pthread_mutex_unlock(&progress.lock);
}

void progress_set_part(const char *unit, size_t index, size_t count)
{
    pthread_mutex_lock(&progress.lock);
    progress.task.unit = unit;
    progress.task.part = index;
    progress.task.part_count = count;
    pthread_mutex_unlock(&progress.lock);
}

void progress_expect(uint64_t amount)
{
    pthread_mutex_lock(&progress.lock);
    struct task *task = &progress.task;
    if (amount && task->done >= task->expected) {
        task->done = task->expected = 0;
        task->passes++;
    }
    task->expected += amount;
    pthread_mutex_unlock(&progress.lock);
}

void progress_advance(uint64_t amount)
{
    pthread_mutex_lock(&progress.lock);
    progress.task.done += amount;
    pthread_mutex_unlock(&progress.lock);
}

void progress_print_beside(const char *text)
{
    pthread_mutex_lock(&progress.lock);
    wipe();
    fputs(text, stderr);
    pthread_mutex_unlock(&progress.lock);
}
