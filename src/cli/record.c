/* kernpath record: sets the variables, runs the program, and waits for its collectors. */
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/launcher.h"
#include "base/progress.h"
#include "base/system.h"
#include "base/vocabulary.h"
#include "cli/command.h"
#include "cli/list_counters.h"
#include "cli/message.h"
#include "cli/program.h"
#include "cli/recording.h"
#include "cli/run_summary.h"
#include "cli/wrapper.h"
#include "trace/directory.h"
#include "trace/directory_pattern.h"

static const struct option_spec record_options[] = {
    OPTION("list-counters", OPTION_SWITCH, struct recording_options, list_counters, .letter = 'L',
           .help = "run nothing, and list this GPU's counters, or those of -e with their passes"),
    {0},
};

static const struct usage usage = {
    .synopsis = "[OPTIONS] [--] CMD [ARGUMENT...]",
    .description =
        "Runs CMD and its children, records their GPU work with the call paths that\n"
        "issued it, and prints a summary on stderr. It ends as CMD did. Each option also\n"
        "has a variable, such as KERNPATH_RUN_ID; flags win.\n",
    .options = recording_option_table,
    .more_options = record_options,
    .wraps_command = true,
    .examples = "  kernpath record -- python train.py\n"
                "  kernpath record -o base.kpath --graphs=whole -- ./solver input.dat\n"
                "  mpirun -n 8 kernpath record -o job.kpath -- ./solver\n",
};

/*
 * Where other wrappers write to the same trace, each answers for its own processes: the others may
 * not have ended yet, and a thousand ranks should not each read a thousand folders.
 */
static char *tag_processes(void)
{
    char *tag = xasprintf(".%010" PRIx64, system_random() >> 24);
    const char *outer = system_variable(TRACE_TAGS_VARIABLE);
    AUTO_FREE char *tags = xasprintf("%s%s", outer ? outer : "", tag);
    wrapper_set_variable(TRACE_TAGS_VARIABLE, tags);
    return tag;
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
    const struct recording_options *options = &recording->options;
    TRY(counter_options_check(&options->counters, options->cupti, options->quiet));
    AUTO_FREE char *trace = NULL;
    struct trace_claim claim = recording_claim(recording);
    enum claim_outcome outcome;
    TRY(trace_pattern_claim(recording->options.output, command[0], (uint32_t)getpid(), &claim,
                            &trace, &outcome));

    AUTO_FREE char *tag = recording->run_is_shared ? tag_processes() : NULL;
    int wait_status = 0;
    error = wrapper_set_variables(*recording, trace);
    if (!error && (error = program_run(command, NULL, NULL, &wait_status)))
        *status = program_error_status(error);
    if (error) {
        trace_directory_release(trace, outcome);
        return error;
    }

    if (!options->quiet)
        progress_enable();
    if (!wrapper_wait_for_collectors(trace, tag))
        message_print("warning: %s is still being written; it will be whole shortly", trace);
    *status = wrapper_report_ending(command[0], wait_status, recording->options.quiet);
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
    if (recording.options.list_counters) {
        struct counter_question question = {
            .cupti = recording.cupti, .list = recording.options.counters.list, .may_replay = true};
        return list_counters(&question, NULL, LIST_TEXT);
    }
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
