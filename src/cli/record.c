/* kernpath record: sets the variables, runs the program, and waits for its collectors. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/launcher.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/program.h"
#include "cli/recording.h"
#include "cli/run_summary.h"
#include "trace/directory_pattern.h"
#include "trace/reader.h"

enum {
    COLLECTOR_LIMIT_S = 60,
    COLLECTOR_POLL_MS = 5,
    EXIT_SIGNAL_BASE = 128,
};

static const struct usage usage = {
    .synopsis = "[OPTIONS] [--] CMD [ARGUMENT...]",
    .description =
        "Runs CMD and its children, records their GPU work with the call paths that\n"
        "issued it, and prints a summary on stderr. It ends as CMD did. Each option also\n"
        "has a variable, such as KERNPATH_RUN_ID; flags win.\n",
    .options = recording_option_table,
    .wraps_command = true,
    .examples = "  kernpath record -- python train.py\n"
                "  kernpath record -o base.kpath --graphs=whole -- ./solver input.dat\n"
                "  mpirun -n 8 kernpath record -o job.kpath -- ./solver\n",
};

static void set_variable(const char *name, const char *value, void *context)
{
    (void)context;
    if ((*value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        out_of_memory();
}

static struct error *set_variables(struct recording recording, const char *trace)
{
    AUTO_FREE char *quoted = trace_pattern_quote(trace);
    AUTO_FREE char *pattern = NULL;
    TRY(recording_absolute_pattern(quoted, &pattern));
    recording.options.output = pattern;
    /* That is done, and a daemon of this run must not do it again to a later run. */
    recording.options.force = false;
    recording_each_variable(&recording, true, set_variable, NULL);
    return NULL;
}

/*
 * Where other wrappers write to the same trace, each answers for its own processes: the others may
 * not have ended yet, and a thousand ranks should not each read a thousand folders.
 */
static char *tag_processes(void)
{
    char *tag = xasprintf(".%010" PRIx64, system_random() >> 24);
    const char *outer = system_variable(TRACE_TAGS_VARIABLE);
    AUTO_FREE char *tags = xasprintf("%s%s", outer ? outer : "", tag);
    set_variable(TRACE_TAGS_VARIABLE, tags, NULL);
    return tag;
}

/* Its process has ended on this host, and its collector has not. */
static bool is_being_finished(const char *folder)
{
    if (!trace_process_is_being_written(folder))
        return false;
    struct trace_reader *reader;
    struct error *error = trace_reader_open(folder, &reader);
    if (error) {
        error_destroy(error);
        return true;
    }
    const struct trace_identity *identity = &trace_reader_process(reader)->identity;
    AUTO_FREE char *host = system_host_name();
    bool has_ended =
        strcmp(identity->host, host) == 0 && !system_process_parent((pid_t)identity->pid);
    trace_reader_close(reader);
    return has_ended;
}

static void wait_for_collectors(const char *trace, const char *tag)
{
    char **folders = NULL;
    size_t count = 0;
    /* The summary will say what is wrong with a trace that cannot be listed. */
    error_destroy(trace_list_processes(trace, &folders, &count));
    uint64_t deadline = clock_now() + COLLECTOR_LIMIT_S * NS_PER_S;
    bool is_patient = true;
    for (size_t i = 0; i < count; i++) {
        bool is_due = trace_folder_has_tag(folders[i], tag) && is_being_finished(folders[i]);
        while (is_due && is_patient && trace_process_is_being_written(folders[i]))
            is_patient = program_pause(COLLECTOR_POLL_MS * NS_PER_MS) && clock_now() < deadline;
        free(folders[i]);
    }
    free(folders);
    if (!is_patient)
        message_print("warning: %s is still being written; it will be whole shortly", trace);
}

static int report_ending(const char *name, int wait_status, bool quiet)
{
    if (WIFEXITED(wait_status)) {
        if (WEXITSTATUS(wait_status) && !quiet)
            message_print("%s exited with status %d", name, WEXITSTATUS(wait_status));
        return WEXITSTATUS(wait_status);
    }
    int number = WTERMSIG(wait_status);
    const char *abbreviation = sigabbrev_np(number);
    AUTO_FREE char *signal =
        abbreviation ? xasprintf("SIG%s", abbreviation) : xasprintf("signal %d", number);
    message_print("%s was killed by %s (%s%s)", name, signal, strsignal(number),
                  WCOREDUMP(wait_status) ? ", core dumped" : "");
    return EXIT_SIGNAL_BASE + number;
}

/* Nothing that goes wrong here may change the program's exit status, unless --strict asks. */
static bool summarize(const struct recording *recording, const char *trace, const char *tag)
{
    uint32_t rank = tag ? launcher_rank() : NONE32;
    bool quiet = recording->options.quiet || (rank != NONE32 && rank != 0);
    if (tag && !quiet)
        message_print("of the run %s, this command recorded:", recording->run_id);
    struct run_summary summary = {0};
    struct error *error = run_summary_print(trace, tag, quiet, &summary);
    bool is_whole = !error && summary.complete && !summary.empty;
    if (error)
        message_print("warning: no summary: %s", error->message);
    /* Otherwise a collector has stored the same warnings, and the summary has shown them. */
    if (error || summary.empty)
        recording_warn_of_conflicts(recording);
    error_destroy(error);
    return is_whole;
}

static struct error *record(const struct recording *recording, char **command, int *status)
{
    /* First, so that a mistyped command with --force costs no earlier trace. */
    struct error *error = program_check(command[0]);
    if (error) {
        *status = program_error_status(error);
        return error;
    }
    AUTO_FREE char *trace = NULL;
    struct trace_claim claim = recording_claim(recording);
    enum claim_outcome outcome;
    TRY(trace_pattern_claim(recording->options.output, command[0], (uint32_t)getpid(), &claim,
                            &trace, &outcome));

    AUTO_FREE char *tag = recording->run_is_shared ? tag_processes() : NULL;
    int wait_status = 0;
    error = set_variables(*recording, trace);
    if (!error && (error = program_run(command, &wait_status)))
        *status = program_error_status(error);
    if (error) {
        trace_directory_release(trace, outcome);
        return error;
    }

    wait_for_collectors(trace, tag);
    *status = report_ending(command[0], wait_status, recording->options.quiet);
    if (!summarize(recording, trace, tag) && recording->options.strict && *status == 0)
        return error_create("--strict: %s is empty or incomplete", trace);
    return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(recording_deinit) struct recording recording;
    struct operands operands;
    TRY(recording_init(&recording, &usage, argc, argv, &operands));
    if (operands.helped)
        return NULL;
    if (!operands.count)
        return error_create("record needs a command, as in 'kernpath record -- python train.py'");
    return record(&recording, operands.words, status);
}

const struct command record_command = {
    .name = "record",
    .summary = "run a program and record its GPU work",
    .error_status = EXIT_KERNPATH_FAILED,
    .run = run,
};
