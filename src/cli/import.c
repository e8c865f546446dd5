/* kernpath import: other tools' files as a trace. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/progress.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options.h"
#include "cli/scratch.h"
#include "import/import.h"
#include "trace/claim.h"
#include "trace/directory.h"
#include "trace/reader.h"

struct request {
    const char *output;
    bool force, share;
};

static const struct option_spec options[] = {
    OPTION("output", OPTION_TEXT, struct request, output, .letter = 'o', .value = "TRACE",
           .help = "the trace directory to make"),
    OPTION("force", OPTION_SWITCH, struct request, force,
           .help = "replace a trace that is there, once every file has been read"),
    OPTION("share", OPTION_SWITCH, struct request, share, .help = "let your group read the trace"),
    {0},
};

static char *describe(void)
{
    struct buffer text = {0};
    buffer_append_text(&text, "Makes one trace of other tools' files, such as one for each rank.\n"
                              "If a file cannot be read, nothing is written.\n\n"
                              "Formats, which are told by their content and may be gzipped:\n");
    for (const struct import_format *const *format = import_formats; *format; format++)
        buffer_printf(&text, "  %-10s%s\n", (*format)->name, (*format)->summary);
    return buffer_release(&text);
}

static struct error *move_processes(const char *from, const char *to)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    TRY(process_list_init(&processes, from));
    for (size_t i = 0; i < processes.count; i++) {
        AUTO_FREE char *target = xasprintf("%s/%s", to, basename(processes.folders[i]));
        if (rename(processes.folders[i], target) != 0)
            return error_from_errno("cannot write %s", target);
    }
    return NULL;
}

static void warn(const char *path, const char *message)
{
    message_print("warning: %s: %s", path, message);
}

static struct error *read_files(const struct operands *files, const struct import_target *target)
{
    progress_enable();
    PROGRESS_TASK("importing");
    for (int i = 0; i < files->count; i++) {
        progress_set_part("file", (size_t)i, (size_t)files->count);
        TRY(import_file(files->words[i], target));
    }
    return NULL;
}

static struct error *import_files(const struct request *request, const struct operands *files)
{
    AUTO_FREE char *run_id = xasprintf("import-%016" PRIx64, system_random());
    struct trace_claim claim = {run_id, request->force, request->share};
    TRY(trace_directory_try_claim(request->output, &claim));

    AUTO_FREE char *resolved = realpath(request->output, NULL);
    CLEANUP(scratch_deinit) struct scratch scratch = {0};
    TRY(scratch_init_beside(&scratch, resolved ? resolved : request->output));
    struct import_target target = {scratch.path, run_id, request->share, warn};
    TRY(read_files(files, &target));

    enum claim_outcome outcome;
    TRY(trace_directory_claim(request->output, &claim, &outcome));
    return move_processes(scratch.path, request->output);
}

static struct error *run_command(int argc, char **argv, int *status)
{
    (void)status;
    AUTO_FREE char *description = describe();
    struct usage usage = {
        .synopsis = "FILE... -o TRACE [OPTIONS]",
        .description = description,
        .options = options,
        .examples = "  kernpath import rank-*.pt.trace.json.gz -o run.kpath\n"
                    "  kernpath import timemory-output/cupti_pcsampling.json -o samples.kpath\n",
    };
    struct request request = {0};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    if (!operands.count)
        return error_create("no file to import; see 'kernpath help import'");
    if (!request.output)
        return error_create("name the trace to make with -o TRACE");
    signal(SIGXFSZ, SIG_IGN);
    trace_use_own_modes();
    return import_files(&request, &operands);
}

const struct command import_command = {
    .name = "import",
    .summary = "make a trace of another tool's files",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
