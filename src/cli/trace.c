/* kernpath trace: records into a temporary ring, and prints the calls while the program runs. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/pattern.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "cli/message.h"
#include "cli/program.h"
#include "cli/scratch.h"
#include "cli/tracer.h"
#include "cli/wrapper.h"

#define DEFAULT_RING_SIZE (UINT64_C(1) << 30)
#define NOT_GIVEN (-1)
#define LAYER(name) (1U << LAYER_##name)

struct request {
    struct recording recording;
    const char *output, *only;
    int format, print_format;
    bool errors, verify;
    bool layers[LAYER_COUNT];
};

_Static_assert(offsetof(struct request, recording.options) == 0,
               "the rows of record's options must fit a request too");

#define ROW(name, kind, member, ...) OPTION(name, kind, struct request, member, __VA_ARGS__)

static const struct option_spec own_options[] = {
    ROW("output", OPTION_TEXT, output, .letter = 'o', .value = "FILE",
        .help = "print there, not on stderr; %h is the host, %p the pid, %q{NAME} a variable"),
    ROW("format", OPTION_CHOICE, format, .value = "text|json|pi",
        .help = "a line for each call (default), a JSON object on each line, or SYCL_PI lines for "
                "the begin and the end of each PI or UR call"),
    ROW("only", OPTION_TEXT, only, .value = "REGEX", .help = "only functions whose name matches"),
    ROW("errors", OPTION_SWITCH, errors, .help = "only calls that fail, each with its call path"),
    ROW("cuda", OPTION_SWITCH, layers[LAYER_CUDA],
        .help = "CUDA calls; this and the next five combine (default: every API)"),
    ROW("level_zero", OPTION_SWITCH, layers[LAYER_LEVEL_ZERO], .help = "Level Zero calls"),
    ROW("opencl", OPTION_SWITCH, layers[LAYER_OPENCL], .help = "OpenCL calls"),
    ROW("ur.call", OPTION_SWITCH, layers[LAYER_UR], .help = "SYCL's UR or PI calls"),
    ROW("plugin", OPTION_SWITCH, layers[LAYER_PI], .help = "the same"),
    ROW("sycl", OPTION_SWITCH, layers[LAYER_SYCL], .help = "the SYCL runtime's own calls"),
    ROW("print-format", OPTION_CHOICE, print_format, .value = "compact|verbose|classic",
        .help = "one of sycl-trace's layouts, in place of --format"),
    ROW("verify", OPTION_SWITCH, verify, .help = "sycl-trace's checks, which kernpath lacks"),
    ROW("ring-size", OPTION_SIZE, recording.options.ring_size, .value = "SIZE",
        .help = "the disk space in TMPDIR that a process's unprinted calls may take (default 1G)"),
    {0},
};

/* Those of record's options that say where a trace goes or what it holds besides calls. */
static bool is_only_for_recording(const struct option_spec *option)
{
    static const char *const names[] = {
        "output",      "run-id",      "force",     "share",       "api",
        "stacks-of",   "graphs",      "ring-size", "ring-time",   "host-sampling",
        "pc-sampling", "pc-mode",     "stalls",    "light",       "counters",
        "replay",      "gpu-metrics", "kernel",    "launch-skip", "launch-count",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (strcmp(option->name, names[i]) == 0)
            return true;
    return false;
}

static struct error *parse(int argc, char **argv, struct request *request,
                           struct operands *operands)
{
    ARRAY(struct option_spec) shared = {0};
    for (const struct option_spec *option = recording_option_table; option->name; option++)
        if (!is_only_for_recording(option))
            ARRAY_PUSH(&shared, *option);
    ARRAY_PUSH(&shared, (struct option_spec){0});

    struct usage usage = {
        .synopsis = "[OPTIONS] [--] CMD [ARGUMENT...]",
        .description =
            "Runs CMD and its children, and prints each GPU API call on stderr with its\n"
            "thread, duration, arguments and result. It ends as CMD did.\n",
        .options = own_options,
        .more_options = shared.items,
        .wraps_command = true,
        .examples = "  kernpath trace --only 'Memcpy|Launch' -- python train.py\n"
                    "  kernpath trace --errors -- ./solver\n"
                    "  kernpath trace --ur.call --level_zero --print-format=compact ./sycl-app\n",
    };
    struct error *error = options_parse(&usage, argc, argv, request, operands);
    free(shared.items);
    return error;
}

static uint32_t asked_layers(const struct request *request)
{
    uint32_t layers = 0;
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        layers |= (uint32_t)request->layers[layer] << layer;
    if (layers & (LAYER(UR) | LAYER(PI)) || request->format == CALL_FORMAT_PI)
        layers |= LAYER(UR) | LAYER(PI);
    return layers;
}

static struct error *check_request(const struct request *request, const struct operands *operands)
{
    if (request->verify)
        return error_create("kernpath does not have sycl-trace's --verify; 'kernpath trace "
                            "--errors' shows the calls that fail");
    if (request->format != NOT_GIVEN && request->print_format != NOT_GIVEN)
        return error_create("--format and --print-format both choose the layout; give one");
    if (request->output && strcmp(request->output, "-") == 0)
        return error_create("-o takes a file; to mix the calls into the program's own output, give "
                            "/dev/stdout");
    if (!request->recording.options.ring_size)
        return error_create("--ring-size takes a size above 0, such as 64M");
    if (!operands->count)
        return error_create("trace needs a command, as in 'kernpath trace -- python train.py'");
    return NULL;
}

static struct call_log_options log_options(const struct request *request)
{
    struct call_log_options options = {.layers = asked_layers(request), .errors = request->errors};
    if (!options.layers)
        options.layers = UINT32_MAX;
    if (request->print_format != NOT_GIVEN) {
        options.format = CALL_FORMAT_COMPACT + request->print_format;
        if (!request->layers[LAYER_SYCL])
            options.layers &= ~LAYER(SYCL);
    } else if (request->format != NOT_GIVEN) {
        options.format = request->format;
    }
    if (options.format == CALL_FORMAT_PI)
        options.layers = LAYER(UR) | LAYER(PI);
    return options;
}

/* The list for --sources. One that was asked for stays in it, to be refused if it is lacking. */
static char *sources_of(uint32_t layers, bool were_asked)
{
    /* A layer's bit is its source's. PI never comes without UR, and NVTX has no calls. */
    uint32_t sources = layers & ~(1U << SOURCE_NVTX);
    struct buffer list = {0};
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if (sources & 1U << source && (were_asked || !installation_lacks(source)))
            buffer_append_item(&list, ",", source_name(source));
    return buffer_release(&list);
}

/* Records no more than will be printed. */
static void fit_recording(const struct call_log_options *log, struct recording_options *options)
{
    options->api = log->format == CALL_FORMAT_PI ? RECORDING_API_ALL : RECORDING_API_ARGS;
    options->host_sampling = 0;
    if (log->format == CALL_FORMAT_PI || !(log->errors || log->format == CALL_FORMAT_VERBOSE))
        options->stacks = RECORDING_STACKS_NONE;
    if (log->errors)
        options->stacks_of = RECORDING_STACKS_OF_FAILURES;
}

/* All that a run of the command holds. */
struct session {
    struct request request;
    char *sources, *trace;
    struct call_log_options log;
    regex_t only;
    struct scratch scratch;
    struct outlet outlet;
    struct tracer *tracer;
};

static void session_deinit(struct session *session)
{
    if (session->tracer)
        tracer_destroy(session->tracer);
    outlet_deinit(&session->outlet);
    scratch_deinit(&session->scratch);
    if (session->log.only)
        regfree(&session->only);
    free(session->sources);
    free(session->trace);
    recording_deinit(&session->request.recording);
}

static struct error *resolve(struct session *session, const struct operands *operands)
{
    struct request *request = &session->request;
    session->log = log_options(request);
    if (request->only) {
        TRY(pattern_compile("--only", request->only, &session->only));
        session->log.only = &session->only;
    }
    struct recording_options *options = &request->recording.options;
    fit_recording(&session->log, options);
    if (strcmp(options->sources, "auto") == 0)
        options->sources = session->sources =
            sources_of(session->log.layers, asked_layers(request));
    return recording_resolve(&request->recording, operands);
}

static struct error *prepare(struct session *session)
{
    const struct request *request = &session->request;
    TRY(scratch_init(&session->scratch));
    /* One level down, so that a process which outlives us cannot make the trace anew. */
    session->trace = xasprintf("%s/trace", session->scratch.path);
    struct trace_claim claim = recording_claim(&request->recording);
    enum claim_outcome outcome;
    TRY(trace_directory_claim(session->trace, &claim, &outcome));
    TRY(wrapper_set_variables(request->recording, session->trace));

    TRY(outlet_init(&session->outlet, request->output));
    session->log.terminal = session->outlet.terminal;
    session->log.base_time = clock_read(CLOCK_REALTIME);
    session->tracer = tracer_create(session->trace, &session->outlet, &session->log);
    return NULL;
}

static void start_tracer(void *tracer)
{
    tracer_start(tracer);
}

static struct error *conclude(struct session *session, const char *name, int wait_status,
                              int *status)
{
    /* The tracer tells of each process that is not finished. */
    wrapper_wait_for_collectors(session->trace, NULL);
    if (!tracer_finish(session->tracer)) {
        /* No word of it: stderr may be what is stuck. */
        scratch_deinit(&session->scratch);
        _exit(wrapper_exit_status(wait_status));
    }
    const struct recording *recording = &session->request.recording;
    bool is_for_people =
        session->log.format != CALL_FORMAT_JSON && session->log.format != CALL_FORMAT_PI;
    *status = wrapper_report_ending(name, wait_status, recording->options.quiet || !is_for_people);
    if (!tracer_saw_calls(session->tracer) && !recording_warn_of_conflicts(recording))
        message_print("warning: no call of %s was seen; `kernpath doctor` checks this machine",
                      recording->options.sources);
    if (recording->options.strict && !tracer_is_complete(session->tracer) && *status == 0)
        return error_create("--strict: the calls that were printed are none, or not all");
    return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
    CLEANUP(session_deinit) struct session session = {0};
    session.request = (struct request){
        .recording.options = recording_defaults,
        .format = NOT_GIVEN,
        .print_format = NOT_GIVEN,
    };
    session.request.recording.options.ring_size = DEFAULT_RING_SIZE;
    struct operands operands;
    TRY(parse(argc, argv, &session.request, &operands));
    if (operands.helped)
        return NULL;
    TRY(check_request(&session.request, &operands));
    TRY(resolve(&session, &operands));

    /* First, so that a mistyped command does not empty the output. */
    char **command = operands.words;
    struct error *error = program_check(command[0]);
    int wait_status = 0;
    if (!error) {
        TRY(prepare(&session));
        error = program_run(command, start_tracer, session.tracer, &wait_status);
    }
    if (error) {
        *status = program_error_status(error);
        return error;
    }
    return conclude(&session, command[0], wait_status, status);
}

const struct command trace_command = {
    .name = "trace",
    .summary = "run a program and print its API calls as they happen",
    .error_status = EXIT_KERNPATH_FAILED,
    .run = run,
};
