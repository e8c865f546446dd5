/* kernpath export: a trace in another tool's format. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/health.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/progress.h"
#include "cli/command.h"
#include "cli/destination.h"
#include "cli/report_warnings.h"
#include "cli/ring_copy.h"
#include "cli/scratch.h"
#include "cli/selection.h"
#include "cli/team.h"
#include "export/export.h"
#include "trace/directory.h"

#define DEFAULT_TIMEOUT_NS (120 * NS_PER_S)

struct request {
    struct selection selection;
    const char *format_name, *output;
    struct export_options options;
    uint64_t timeout;
    bool alone;
    /* From the operands, and from `format_name`. */
    const char *const *traces;
    size_t trace_count;
    const struct export_format *format;
};

static const struct option_spec options[] = {
    OPTION("format", OPTION_TEXT, struct request, format_name, .value = "F",
           .help = "one of the formats above"),
    OPTION("base", OPTION_TEXT, struct request, options.base, .value = "TRACE",
           .help = "html: add a diff against this earlier run"),
    OPTION("output", OPTION_TEXT, struct request, output, .letter = 'o', .value = "FILE",
           .help = "the file or folder to write, or - for standard output"),
    OPTION("full", OPTION_SWITCH, struct request, options.full,
           .help = "timelines and flame graphs: keep library frames"),
    OPTION("regions", OPTION_SWITCH, struct request, options.regions,
           .help = "flame graphs: put call paths under their regions"),
    OPTION("value", OPTION_TEXT, struct request, options.value, .value = "NAME",
           .help = "flame graphs: gpu_time, idle_time, count, samples or a counter"),
    OPTION("alone", OPTION_SWITCH, struct request, alone,
           .help = "write all of a parquet export, even as one task of mpirun or srun"),
    OPTION("timeout", OPTION_TIME, struct request, timeout, .value = "T",
           .help = "how long those tasks wait for each other to start (default 2m)"),
    {0},
};

static char *describe(void)
{
    struct buffer text = {0};
    buffer_append_text(&text,
                       "Writes a trace, by default the newest here, for another tool.\n"
                       "Further traces are merged or joined with it, as in `kernpath report`.\n"
                       "FILE is replaced only once the export has succeeded.\n\nFormats:\n");
    for (const struct export_format *const *format = export_formats; *format; format++)
        buffer_printf(&text, "  %-10s%s\n", (*format)->name, (*format)->summary);
    return buffer_release(&text);
}

static struct error *find_format(const char *name, const struct export_format **format)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; (*format = export_formats[i]); i++) {
        if (name && strcmp(name, (*format)->name) == 0)
            return NULL;
        buffer_append_item(&names, ", ", (*format)->name);
    }
    if (!name)
        return error_create("choose a format with --format: %s", buffer_text(&names));
    return error_create("unknown format '%s'; the formats are: %s", name, buffer_text(&names));
}

static struct error *check_options(const struct request *request)
{
    const struct export_options *given = &request->options;
    unsigned refused = ~request->format->options;
    const char *name = given->full && refused & EXPORT_FULL         ? "full"
                       : given->regions && refused & EXPORT_REGIONS ? "regions"
                       : given->value && refused & EXPORT_VALUE     ? "value"
                       : given->base && refused & EXPORT_BASE       ? "base"
                                                                    : NULL;
    return name ? error_create("%s has no --%s; leave it out", request->format->name, name) : NULL;
}

static struct error *write_stream(const struct request *request, struct run *run, FILE *stream)
{
    TRY(request->format->write(run, &request->options, stream));
    if (fflush(stream) != 0 || ferror(stream))
        return error_from_errno("cannot write %s", request->output);
    return NULL;
}

/* `path` is NULL for standard output. */
static struct error *write_run(const struct request *request, struct run *run, const char *path)
{
    PROGRESS_TASK("exporting");
    const struct export_format *format = request->format;
    if (run->guests.count && !format->joins_runs)
        return error_create(
            "%s holds another run, and %s has the events of one; export it by itself",
            run->guests.items[0].trace, format->name);
    if (format->write_file)
        return error_wrap(format->write_file(run, path), "cannot write %s", request->output);
    if (format->write_folder)
        return error_wrap(format->write_folder(run, path), "cannot write %s", request->output);
    if (!path)
        return write_stream(request, run, stdout);
    FILE *stream = fopen(path, "we");
    if (!stream)
        return error_from_errno("cannot write %s", request->output);
    struct error *error = write_stream(request, run, stream);
    if (fclose(stream) != 0 && !error)
        error = error_from_errno("cannot write %s", request->output);
    return error;
}

/* `team` is NULL for a task that works alone. */
static struct error *write_trace(const struct request *request, struct team *team, const char *path)
{
    struct selection selection = request->selection;
    if (team) {
        selection.share = team->task;
        selection.share_count = team->task_count;
    }
    struct run *run;
    enum detail detail = request->options.regions ? DETAIL_ALL : request->format->detail;
    TRY(selection_open_run(&selection, detail, request->traces, request->trace_count, &run));
    if (team)
        team->input = hash_mix(run->roster, run->devices.count);
    /* A task would have to copy the other tasks' shares too. */
    CLEANUP(ring_copy_deinit) struct ring_copy copy = {0};
    struct error *error = team ? NULL : ring_copy_take(&copy, &run);
    if (!error)
        error = write_run(request, run, path);
    bool is_complete = health_check(run).complete;
    report_warnings_print(&run->warnings);
    run_close(run);
    if (!error && request->selection.strict && !is_complete)
        return error_create("--strict: the trace is incomplete");
    return error;
}

static struct error *write_beside(const struct request *request,
                                  const struct destination *destination)
{
    CLEANUP(scratch_deinit) struct scratch scratch = {0};
    TRY(scratch_init_beside(&scratch, destination->path));
    AUTO_FREE char *draft = NULL;
    TRY(destination_begin(destination, scratch.path, &draft));
    TRY(write_trace(request, NULL, draft));
    return destination_replace(destination, draft);
}

static struct error *write_share(const struct request *request,
                                 const struct destination *destination, struct team *team)
{
    /* What is wrong for all tasks is found before any waits for another. */
    for (size_t i = 0; i < request->trace_count; i++)
        TRY(trace_directory_check(request->traces[i]));
    TRY(team_meet(team, destination->path, request->timeout));
    AUTO_FREE char *draft = NULL;
    TRY(destination_begin(destination, team->folder, &draft));
    TRY(write_trace(request, team, draft));
    TRY(team_finish(team));
    return team->task ? NULL : destination_replace(destination, draft);
}

/* An export holds what its traces do, so it is no more open than they are. */
static void keep_private(const struct request *request)
{
    mode_t mask = umask(0);
    for (size_t i = 0; i < request->trace_count; i++)
        mask |= trace_privacy_mask(request->traces[i]);
    umask(request->options.base ? mask | trace_privacy_mask(request->options.base) : mask);
}

static struct error *write_output(const struct request *request)
{
    const struct export_format *format = request->format;
    /* A limit on the size of files is then an error like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    CLEANUP(destination_deinit) struct destination destination = {0};
    TRY(destination_init(&destination, request->output, format->write_folder != NULL));
    if (destination.is_stream && !format->write)
        return error_create("%s cannot go to a pipe or a device; name a %s with -o", format->name,
                            format->write_folder ? "folder" : "file");
    if (!destination.path && format->is_binary && isatty(STDOUT_FILENO))
        return error_create("%s is binary, and would garble the terminal; name a file with -o",
                            format->name);
    keep_private(request);
    progress_enable();
    if (destination.is_stream && !destination.path)
        progress_give_way_to(STDOUT_FILENO);
    if (destination.is_stream)
        return write_trace(request, NULL, destination.path);
    if (format->check_target)
        TRY(format->check_target(destination.path));
    CLEANUP(team_deinit) struct team team = {0};
    if (format->write_folder && !request->alone && team_init(&team))
        return write_share(request, &destination, &team);
    return write_beside(request, &destination);
}

static struct error *run_command(int argc, char **argv, int *status)
{
    (void)status;
    AUTO_FREE char *description = describe();
    struct usage usage = {
        .synopsis = "--format F -o FILE [TRACE...] [OPTIONS]",
        .description = description,
        .options = options,
        .more_options = selection_options,
        .examples = "  kernpath export --format perfetto -o train.pftrace --from 10s --to 12s\n"
                    "  kernpath export --format folded -o - | flamegraph.pl > gpu.svg\n"
                    "  kernpath export --format sqlite -o train.sqlite train.kpath\n"
                    "  srun -n 32 kernpath export --format parquet -o train.parquet train.kpath\n"
                    "  kernpath export --format timemory -o cupti_pcsampling.json\n",
    };
    struct request request = {.selection = SELECTION_ALL, .timeout = DEFAULT_TIMEOUT_NS};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    TRY(find_format(request.format_name, &request.format));
    TRY(check_options(&request));
    TRY(selection_check(&request.selection));
    if (!request.output)
        return error_create("name the file to write with -o FILE, or standard output with -o -");

    CLEANUP(trace_list_deinit) struct trace_list traces = {0};
    TRY(trace_list_init(&traces, &operands));
    request.traces = traces.names;
    request.trace_count = traces.count;
    return write_output(&request);
}

const struct command export_command = {
    .name = "export",
    .summary = "write a trace in another tool's format",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
