/* kernpath ctl: steers a running recording through its trace. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/progress.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options.h"
#include "cli/scratch.h"
#include "trace/claim.h"
#include "trace/control.h"
#include "trace/directory.h"
#include "trace/reader.h"
#include "trace/snapshot.h"

#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (200 * NS_PER_MS)

enum {
    EXIT_TIMED_OUT = 3,
    NAMED_PROCESSES = 3,
};

struct request {
    const char *output;
    uint64_t timeout;
    bool final, share, quiet;
};

static const struct option_spec options[] = {
    OPTION("final", OPTION_SWITCH, struct request, final,
           .help = "with stop: no window will follow, so end the recording"),
    OPTION("output", OPTION_TEXT, struct request, output, .letter = 'o', .value = "NEW",
           .help = "with snapshot: the trace directory to make"),
    OPTION("share", OPTION_SWITCH, struct request, share,
           .help = "with snapshot: let your group read it"),
    OPTION("timeout", OPTION_TIME, struct request, timeout, .value = "T",
           .help = "exit with 3 if a process has not acted after T (default 30s)"),
    OPTION("quiet", OPTION_SWITCH, struct request, quiet, .letter = 'q',
           .help = "print only errors"),
    {0},
};

static const struct usage usage = {
    .synopsis = "start|stop|snapshot [TRACE] [OPTIONS]",
    .description =
        "Opens or closes a window in all processes of a running recording, or copies what\n"
        "it holds, and returns when each has acted. The program runs on. TRACE is the\n"
        "newest trace here by default; on a shared file system, any host can steer it.\n",
    .options = options,
    .examples = "  kernpath record --paused -o serve.kpath -- python serve.py &\n"
                "  kernpath ctl start serve.kpath; sleep 5; kernpath ctl stop serve.kpath\n"
                "  kernpath ctl snapshot serve.kpath -o noon.kpath\n",
};

static const struct action {
    const char *name, *done;
    enum control_order order;
} actions[] = {
    {"start", "started", CONTROL_START},
    {"stop", "stopped", CONTROL_STOP},
    {"snapshot", "copied", CONTROL_NO_ORDER},
};

enum standing {
    STANDING_AWAITED,
    STANDING_ANSWERED,
    /* It ended while it was awaited, or before the request. */
    STANDING_LEFT,
    STANDING_WAS_OVER,
};

struct process {
    char *folder;
    enum standing standing;
    /* It has answered that its last window is past. */
    bool is_over;
};

struct job {
    ARRAY(struct process) processes;
};

static void job_deinit(struct job *job)
{
    for (size_t i = 0; i < job->processes.count; i++)
        free(job->processes.items[i].folder);
    free(job->processes.items);
}

static size_t job_count(const struct job *job, enum standing standing)
{
    size_t count = 0;
    for (size_t i = 0; i < job->processes.count; i++)
        count += job->processes.items[i].standing == standing;
    return count;
}

/* A folder that cannot be read is waited for, and so is named in the end. */
static bool is_running(const char *folder)
{
    if (trace_process_is_being_written(folder))
        return true;
    struct trace_reader *reader;
    struct error *error = trace_reader_open(folder, &reader);
    bool may_run = error || trace_reader_process(reader)->status.state == PROCESS_RUNNING;
    error_destroy(error);
    trace_reader_close(reader);
    return may_run;
}

static struct error *job_init(struct job *job, const char *trace)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    TRY(process_list_init(&processes, trace));
    for (size_t i = 0; i < processes.count; i++) {
        enum standing standing =
            is_running(processes.folders[i]) ? STANDING_AWAITED : STANDING_WAS_OVER;
        ARRAY_PUSH(&job->processes,
                   (struct process){.folder = xstrdup(processes.folders[i]), .standing = standing});
    }
    return NULL;
}

static void job_await(struct job *job, uint64_t request, uint64_t timeout)
{
    uint64_t began = clock_now();
    PROGRESS_TASK("waiting for the processes to act");
    for (uint64_t pause = FIRST_PAUSE_NS;
         job_count(job, STANDING_AWAITED) && clock_now() - began < timeout;
         pause = MIN_OF(pause + FIRST_PAUSE_NS, LONGEST_PAUSE_NS)) {
        sleep_for(pause);
        for (size_t i = 0; i < job->processes.count; i++) {
            struct process *process = &job->processes.items[i];
            if (process->standing != STANDING_AWAITED)
                continue;
            struct control_answer answer = control_answered(process->folder);
            process->is_over = answer.request >= request && answer.is_over;
            if (answer.request >= request)
                process->standing = STANDING_ANSWERED;
            else if (!is_running(process->folder))
                process->standing = STANDING_LEFT;
        }
    }
}

static struct error *describe_timeout(const struct job *job)
{
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct process *process = &job->processes.items[i];
        if (process->standing == STANDING_AWAITED && ++count <= NAMED_PROCESSES)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", basename(process->folder));
    }
    if (count > NAMED_PROCESSES)
        buffer_printf(&names, " and %zu more", count - NAMED_PROCESSES);
    return error_create("no answer in time from %s: suspended, stuck in the driver, or on a host "
                        "that is gone. The request stands; see 'kernpath report inflight', or wait "
                        "longer with --timeout",
                        buffer_text(&names));
}

static struct error *check_started(const struct job *job, const char *trace)
{
    size_t over = 0;
    for (size_t i = 0; i < job->processes.count; i++)
        over += job->processes.items[i].is_over;
    if (!over)
        return NULL;
    return error_create("no window opened in %zu %s of %s: --duration has "
                        "run out, which ends a recording. For several windows, add --paused",
                        over, over == 1 ? "process" : "processes", trace);
}

static struct error *check_snapshot(const struct request *request, const char *trace)
{
    if (!request->output)
        return error_create("name the copy to make with -o NEW");
    struct stat status;
    if (lstat(request->output, &status) == 0)
        return error_create("%s exists; choose another name with -o", request->output);
    AUTO_FREE char *run_id = trace_directory_owner(trace);
    return trace_directory_try_claim(request->output, &(struct trace_claim){.run_id = run_id});
}

/* It has no marker, so that it is never steered or recorded into by mistake. */
static struct error *take_snapshot(const struct request *request, const struct job *job,
                                   const char *trace)
{
    if (!job->processes.count)
        return error_create("nothing to copy: no process of the job has used a GPU yet");
    PROGRESS_TASK("copying the trace");
    signal(SIGXFSZ, SIG_IGN);
    CLEANUP(scratch_deinit) struct scratch scratch = {0};
    TRY(scratch_init_beside(&scratch, request->output));
    AUTO_FREE char *draft = xasprintf("%s/trace", scratch.path);
    trace_use_own_modes();
    if (!trace_make_directory(draft, request->share))
        return error_from_errno("cannot write %s", request->output);
    for (size_t i = 0; i < job->processes.count; i++) {
        const struct process *process = &job->processes.items[i];
        TRY(snapshot_copy_process(process->folder, draft, request->share,
                                  process->standing == STANDING_ANSWERED));
    }
    TRY(snapshot_copy_stop_notes(trace, draft, request->share));
    return rename(draft, request->output) == 0
               ? NULL
               : error_from_errno("cannot write %s", request->output);
}

static void tell_outcome(const struct action *action, const struct job *job, const char *trace)
{
    size_t count = job->processes.count;
    if (action->order != CONTROL_NO_ORDER)
        count -= job_count(job, STANDING_WAS_OVER);
    if (action->order == CONTROL_START)
        count -= job_count(job, STANDING_LEFT);
    if (count)
        message_print("%s %zu %s of %s", action->done, count, count == 1 ? "process" : "processes",
                      trace);
    else
        message_print("no process is recording to %s now; any that joins its run will be %s", trace,
                      action->done);
}

static struct error *steer(const struct request *request, const struct action *action,
                           const char *trace, int *status)
{
    TRY(trace_directory_check(trace));
    if (action->order == CONTROL_NO_ORDER)
        TRY(check_snapshot(request, trace));
    uint64_t number;
    TRY(control_request(trace, request->final ? CONTROL_STOP_FOR_GOOD : action->order, &number));
    CLEANUP(job_deinit) struct job job = {0};
    TRY(job_init(&job, trace));
    if (!request->quiet)
        progress_enable();
    job_await(&job, number, request->timeout);
    if (action->order == CONTROL_NO_ORDER)
        TRY(take_snapshot(request, &job, trace));
    if (job_count(&job, STANDING_AWAITED)) {
        *status = EXIT_TIMED_OUT;
        return describe_timeout(&job);
    }
    if (action->order == CONTROL_START)
        TRY(check_started(&job, trace));
    if (!request->quiet)
        tell_outcome(action, &job, trace);
    return NULL;
}

static struct error *find_action(const char *name, const struct action **action)
{
    struct suggestion suggestion = {.word = name};
    for (*action = actions; *action < actions + ARRAY_LENGTH(actions); ++*action) {
        if (strcmp(name, (*action)->name) == 0)
            return NULL;
        suggestion_consider(&suggestion, (*action)->name);
    }
    if (suggestion.nearest)
        return error_create("unknown action '%s'; did you mean %s?", name, suggestion.nearest);
    return error_create("ctl takes start, stop or snapshot, not '%s'", name);
}

static struct error *run(int argc, char **argv, int *status)
{
    struct request request = {.timeout = 30 * NS_PER_S};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    if (operands.count < 1 || operands.count > 2)
        return error_create("ctl takes start, stop or snapshot, and at most one trace");
    const struct action *action;
    TRY(find_action(operands.words[0], &action));
    if (request.final && action->order != CONTROL_STOP)
        return error_create("--final goes with stop");
    if ((request.output || request.share) && action->order != CONTROL_NO_ORDER)
        return error_create("-o and --share go with snapshot; name the trace to steer without -o");

    AUTO_FREE char *newest = NULL;
    if (operands.count == 1)
        TRY(trace_directory_newest_recording(".", &newest));
    return steer(&request, action, newest ? newest : operands.words[1], status);
}

const struct command ctl_command = {
    .name = "ctl",
    .summary = "start, stop or copy a running recording",
    .error_status = EXIT_BAD_INPUT,
    .run = run,
};
