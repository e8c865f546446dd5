/* kernpath export: a trace in another tool's format. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/health.h"
#include "base/buffer.h"
#include "cli/command.h"
#include "cli/report_warnings.h"
#include "cli/scratch.h"
#include "cli/selection.h"
#include "export/export.h"
#include "trace/directory.h"

struct request {
    struct selection selection;
    const char *format_name, *output;
    /* From the operands, and from `format_name`. */
    const char *trace;
    const struct export_format *format;
};

static const struct option_spec options[] = {
    OPTION("format", OPTION_TEXT, struct request, format_name, .value = "F",
           .help = "one of the formats above"),
    OPTION("output", OPTION_TEXT, struct request, output, .letter = 'o', .value = "FILE",
           .help = "the file to write, or - for standard output"),
    {0},
};

static char *describe(void)
{
    struct buffer text = {0};
    buffer_append_text(&text, "Writes a trace, by default the newest here, for another tool.\n"
                              "FILE is replaced only once the export has succeeded.\n\nFormats:\n");
    for (const struct export_format *format = export_formats; format->name; format++)
        buffer_printf(&text, "  %-10s%s\n", format->name, format->summary);
    return buffer_release(&text);
}

static struct error *find_format(const char *name, const struct export_format **format)
{
    AUTO_BUFFER struct buffer names = {0};
    for (*format = export_formats; (*format)->name; (*format)++) {
        if (name && strcmp(name, (*format)->name) == 0)
            return NULL;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*format)->name);
    }
    if (!name)
        return error_create("choose a format with --format: %s", buffer_text(&names));
    return error_create("unknown format '%s'; the formats are: %s", name, buffer_text(&names));
}

static struct error *write_stream(const struct request *request, FILE *stream)
{
    struct run *run;
    TRY(selection_open_run(&request->selection, request->format->detail, &request->trace, 1, &run));
    struct error *error = request->format->write(run, stream);
    if (!error && (fflush(stream) != 0 || ferror(stream)))
        error = error_from_errno("cannot write %s", request->output);
    bool is_complete = health_check(run).complete;
    report_warnings_print(&run->warnings);
    run_close(run);
    if (!error && request->selection.strict && !is_complete)
        return error_create("--strict: the trace is incomplete");
    return error;
}

static struct error *write_file(const struct request *request, const char *path)
{
    FILE *stream = fopen(path, "we");
    if (!stream)
        return error_from_errno("cannot write %s", request->output);
    struct error *error = write_stream(request, stream);
    if (fclose(stream) != 0 && !error)
        error = error_from_errno("cannot write %s", request->output);
    return error;
}

/* `existing` is NULL for a new file. A link stays, and the file that it names is replaced. */
static struct error *replace_file(const struct request *request, const struct stat *existing)
{
    AUTO_FREE char *resolved = realpath(request->output, NULL);
    const char *target = resolved ? resolved : request->output;
    if (existing && access(target, W_OK) != 0)
        return error_from_errno("cannot write %s", request->output);
    CLEANUP(scratch_deinit) struct scratch scratch = {0};
    TRY(scratch_init_beside(&scratch, target));
    AUTO_FREE char *draft = xasprintf("%s/draft", scratch.path);
    TRY(write_file(request, draft));
    if ((existing && chmod(draft, existing->st_mode & ACCESSPERMS) != 0) ||
        rename(draft, target) != 0)
        return error_from_errno("cannot write %s", request->output);
    return NULL;
}

static struct error *write_output(const struct request *request)
{
    /* A limit on the size of files is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    if (strcmp(request->output, "-") == 0)
        return write_stream(request, stdout);
    struct stat status;
    if (stat(request->output, &status) != 0)
        return replace_file(request, NULL);
    return S_ISREG(status.st_mode) ? replace_file(request, &status)
                                   : write_file(request, request->output);
}

static struct error *run_command(int argc, char **argv, int *status)
{
    (void)status;
    AUTO_FREE char *description = describe();
    struct usage usage = {
        .synopsis = "--format F -o FILE [TRACE] [OPTIONS]",
        .description = description,
        .options = options,
        .more_options = selection_options,
        .examples = "  kernpath export --format timemory -o cupti_pcsampling.json\n",
    };
    struct request request = {.selection = SELECTION_ALL};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    TRY(find_format(request.format_name, &request.format));
    TRY(selection_check(&request.selection));
    if (!request.output)
        return error_create("name the file to write with -o FILE, or standard output with -o -");
    if (operands.count > 1)
        return error_create("export takes one trace, and '%s' is a second", operands.words[1]);

    AUTO_FREE char *newest = NULL;
    if (!operands.count)
        TRY(trace_directory_newest(".", &newest));
    request.trace = operands.count ? operands.words[0] : newest;
    return write_output(&request);
}

const struct command export_command = {
    .name = "export",
    .summary = "write a trace in another tool's format",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
