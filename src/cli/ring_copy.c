#include "cli/ring_copy.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/progress.h"
#include "trace/directory.h"
#include "trace/folder.h"
#include "trace/reader.h"
#include "trace/snapshot.h"

/* `trace` is NULL for any. */
static bool has_live_ring(const struct run *run, const char *trace)
{
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (process->is_ring && process->status.state == PROCESS_RUNNING &&
            (!trace || strcmp(process->trace, trace) == 0))
            return true;
    }
    return false;
}

/* The run knows of writers on other hosts, and the lock of one that has begun since. */
static bool has_writer(const struct run *run, const char *folder)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (strcmp(run->processes.items[i].folder, folder) == 0)
            return run->processes.items[i].status.state == PROCESS_RUNNING;
    return trace_process_is_being_written(folder);
}

static struct error *copy_process(struct ring_copy *copy, const char *folder, bool is_running,
                                  const char *trace)
{
    TRY(snapshot_copy_process(folder, trace, false, false));
    AUTO_FREE char *copied = xasprintf("%s/%s", trace, basename(folder));
    int lock = is_running ? folder_lock(copied) : -1;
    if (lock >= 0)
        ARRAY_PUSH(&copy->locks, lock);
    return NULL;
}

/* Under the same name, which the page shows. */
static struct error *copy_trace(struct ring_copy *copy, const struct run *run, const char *trace)
{
    AUTO_FREE char *whole = realpath(trace, NULL);
    AUTO_FREE char *parent = xasprintf("%s/%zu", copy->scratch.path, copy->traces.count);
    char *target = xasprintf("%s/%s", parent, basename(whole ? whole : trace));
    ARRAY_PUSH(&copy->traces, target);
    if (!trace_make_directory(parent, false) || !trace_make_directory(target, false))
        return error_from_errno("cannot write %s", target);

    AUTO_PROCESS_LIST struct process_list processes = {0};
    TRY(process_list_init(&processes, trace));
    for (size_t i = 0; i < processes.count; i++)
        TRY(copy_process(copy, processes.folders[i], has_writer(run, processes.folders[i]),
                         target));
    return snapshot_copy_stop_notes(trace, target, false);
}

struct error *ring_copy_take(struct ring_copy *copy, struct run **run)
{
    const struct run *first = *run;
    if (!has_live_ring(first, NULL))
        return NULL;
    PROGRESS_TASK("copying the trace");
    TRY(scratch_init(&copy->scratch));
    for (size_t i = 0; i < first->trace_count; i++) {
        if (has_live_ring(first, first->traces[i]))
            TRY(error_wrap(copy_trace(copy, first, first->traces[i]),
                           "a running flight recorder's trace is read from a copy in TMPDIR"));
        else
            ARRAY_PUSH(&copy->traces, xstrdup(first->traces[i]));
    }
    struct run *second;
    TRY(run_open((const char *const *)copy->traces.items, copy->traces.count, &first->filter,
                 &second));
    run_close(*run);
    *run = second;
    return NULL;
}

void ring_copy_deinit(struct ring_copy *copy)
{
    for (size_t i = 0; i < copy->locks.count; i++)
        close(copy->locks.items[i]);
    free(copy->locks.items);
    for (size_t i = 0; i < copy->traces.count; i++)
        free(copy->traces.items[i]);
    free(copy->traces.items);
    scratch_deinit(&copy->scratch);
}
