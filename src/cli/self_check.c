/*
 * examples/level_zero/check.c runs one command at a time and waits for it. So its lines, the
 * trace's work and the trace's waits all come in the same order.
 */
#include "cli/self_check.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "cli/scratch.h"
#include "trace/reader.h"

/* How long after its wait a command may seem to end, for the error between the clocks. */
#define CLOCK_TOLERANCE_NS (200 * NS_PER_US)

struct recorded {
    ARRAY(struct trace_work) work;
    ARRAY(uint64_t) wait_ends;
};

struct score {
    unsigned commands, of_right_kind, in_place, durations, equal_durations;
};

static struct error *run_recording(char *trace, const char *answers, bool *is_complete)
{
    const char *lack = installation_lacks(SOURCE_LEVEL_ZERO);
    if (lack)
        return error_create("%s", lack);
    AUTO_FREE char *agent = NULL;
    TRY(installation_find_agent(&agent));
    AUTO_FREE char *program = xasprintf("%s/level-zero-check", dirname(agent));
    char *words[] = {"kernpath", "record", "-q", "--strict", "--sources=level-zero",
                     "-o",       trace,    "--", program,    NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, answers, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int status, failure = posix_spawn(&child, "/proc/self/exe", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure || waitpid(child, &status, 0) < 0)
        return error_create("cannot run 'kernpath record'");
    *is_complete = status == 0;
    if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_KERNPATH_FAILED))
        return error_create("%s failed; see 'kernpath doctor', and try it without kernpath",
                            program);
    return NULL;
}

static struct error *read_process(const char *folder, struct recorded *recorded)
{
    struct trace_reader *reader;
    TRY(trace_reader_open(folder, &reader));
    const struct definitions *definitions = trace_reader_definitions(reader);
    struct trace_query query = {.kinds = 1U << TRACE_WORK | 1U << TRACE_CALL, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (event->kind == TRACE_WORK) {
            ARRAY_PUSH(&recorded->work, event->work);
            continue;
        }
        const struct trace_function *function =
            definitions_get(definitions, TRACE_FUNCTION, event->call.function);
        if (function && function->function_class == CLASS_WAIT)
            ARRAY_PUSH(&recorded->wait_ends, event->span.end);
    }
    trace_scan_destroy(scan);
    trace_reader_close(reader);
    return NULL;
}

static struct error *read_trace(const char *trace, struct recorded *recorded)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    TRY(process_list_init(&processes, trace));
    return processes.count ? read_process(processes.folders[0], recorded) : NULL;
}

/* `line` is a kind, and nanoseconds or -1. */
static void score_command(char *line, const struct recorded *recorded, struct score *score)
{
    size_t index = score->commands++;
    const char *kind = strsep(&line, " ");
    long long ns = line ? strtoll(line, NULL, 10) : -1;
    score->durations += ns >= 0;
    if (index >= recorded->work.count || index >= recorded->wait_ends.count)
        return;
    const struct trace_work *work = &recorded->work.items[index];
    score->of_right_kind += strcmp(kind, work_kind_name(work->kind)) == 0;
    if (work->span.state != EVENT_DONE)
        return;
    score->in_place += work->span.end <= recorded->wait_ends.items[index] + CLOCK_TOLERANCE_NS;
    score->equal_durations +=
        ns >= 0 && llabs((long long)(work->span.end - work->span.start) - ns) <= 1;
}

static bool judge(const char *claim, size_t count, size_t wanted)
{
    bool holds = wanted && count == wanted;
    printf("  %-9s%s: %zu of %zu\n", holds ? "ok" : "problem", claim, count, wanted);
    return holds;
}

static bool compare(char *answers, const struct recorded *recorded)
{
    struct score score = {0};
    for (char *line; (line = strsep(&answers, "\n")) && *line;)
        score_command(line, recorded, &score);
    bool agrees = judge("commands in the trace", recorded->work.count, score.commands);
    agrees &= judge("of the right kind", score.of_right_kind, score.commands);
    agrees &= judge("timed, and over when their wait returned", score.in_place, score.commands);
    agrees &=
        judge("as long as the program's own events say", score.equal_durations, score.durations);
    return agrees;
}

static struct error *check_in(const char *folder, bool *has_passed)
{
    AUTO_FREE char *trace = xasprintf("%s/check.kpath", folder);
    AUTO_FREE char *answers_path = xasprintf("%s/answers", folder);
    bool is_complete = false;
    TRY(run_recording(trace, answers_path, &is_complete));
    AUTO_BUFFER struct buffer answers = {0};
    if (!system_read_file(answers_path, &answers))
        return error_from_errno("cannot read %s", answers_path);

    struct recorded recorded = {0};
    struct error *error = read_trace(trace, &recorded);
    if (!error) {
        AUTO_FREE char *lines = xstrdup(buffer_text(&answers));
        puts("Level Zero: kernels, copies and fills, on immediate and regular lists");
        *has_passed = compare(lines, &recorded) && is_complete;
        if (*has_passed)
            puts("\nPassed");
        else
            printf("\nFailed; the trace is %s\n", trace);
    }
    free(recorded.work.items);
    free(recorded.wait_ends.items);
    return error;
}

struct error *self_check_level_zero(int *status)
{
    AUTO_FREE char *folder = xasprintf("%s/kernpath-check-XXXXXX", system_temporary_folder());
    if (!mkdtemp(folder))
        return error_from_errno("cannot create %s", folder);
    bool has_passed = false;
    struct error *error = check_in(folder, &has_passed);
    if (error || has_passed)
        scratch_remove_tree(folder);
    if (!error && !has_passed)
        *status = 1;
    return error;
}
