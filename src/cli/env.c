/* kernpath env: prints the variables that `record` would set. */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/escape.h"
#include "cli/command.h"
#include "cli/recording.h"
#include "trace/directory_pattern.h"

static const struct option_spec env_options[] = {
    OPTION("format", OPTION_CHOICE, struct recording_options, format, .value = "sh|dotenv",
           .help = "export commands for a shell (default), or NAME=VALUE lines for --env-file"),
    {0},
};

static const struct usage usage = {
    .synopsis = "[OPTIONS]",
    .description =
        "Prints variables that make programs record themselves, with no wrapper. All\n"
        "processes that get them are one run; the first to use a GPU creates the trace.\n",
    .options = recording_option_table,
    .more_options = env_options,
    .examples = "  eval \"$(kernpath env -o job.kpath)\"; srun python train.py\n"
                "  kernpath env -o /traces/serve.kpath --format dotenv > kernpath.env\n",
};

struct script {
    enum env_format format;
    struct buffer text;
    struct error *error;
};

static void append_variable(const char *name, const char *value, void *context)
{
    struct script *script = context;
    if (script->format == ENV_FORMAT_DOTENV) {
        /* `docker --env-file` takes the rest of the line as it is, quotes included. */
        if (strpbrk(value, "\r\n") && !script->error)
            script->error =
                error_create("%s has a line break, which only --format sh can hold", name);
        buffer_printf(&script->text, "%s=%s\n", name, value);
    } else if (*value) {
        buffer_printf(&script->text, "export %s=", name);
        escape_shell(&script->text, value);
        buffer_append_byte(&script->text, '\n');
    } else {
        buffer_printf(&script->text, "unset %s\n", name);
    }
}

static struct error *run(int argc, char **argv, int *status)
{
    (void)status;
    CLEANUP(recording_deinit) struct recording recording;
    struct operands operands;
    TRY(recording_init(&recording, &usage, argc, argv, &operands));
    if (operands.helped)
        return NULL;
    if (operands.count)
        return error_create("env runs nothing; did you mean 'kernpath record -- %s'?",
                            operands.words[0]);

    TRY(counter_options_check(&recording.options.counters, recording.cupti,
                              recording.options.quiet));
    AUTO_FREE char *pattern = NULL;
    struct trace_claim claim = recording_claim(&recording);
    TRY(trace_pattern_check(recording.options.output, &claim));
    TRY(recording_absolute_pattern(recording.options.output, &pattern));
    recording.options.output = pattern;

    struct script script = {.format = recording.options.format};
    recording_each_variable(&recording, false, append_variable, &script);
    if (!script.error) {
        recording_warn_of_conflicts(&recording);
        fputs(buffer_text(&script.text), stdout);
    }
    buffer_deinit(&script.text);
    return script.error;
}

const struct command env_command = {
    .name = "env",
    .summary = "print variables that record with no wrapper",
    .error_status = EXIT_BAD_INPUT,
    .run = run,
};
