#include "cli/recording.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hooks.h"
#include "base/launcher.h"
#include "base/system.h"
#include "base/xpti.h"
#include "cli/installation.h"
#include "cli/message.h"
#include "cli/subscribers.h"
#include "collector/steering.h"
#include "trace/directory_pattern.h"

enum {
    LONGEST_RUN_ID = 200,
    SMALLEST_RING = 64 << 10,
};

#define ROW(name, kind, member, ...)                                                               \
    OPTION(name, kind, struct recording_options, member, .has_variable = true, __VA_ARGS__)

/* Each row reaches the agent and the collector as its variable. A choice's default is its first. */
const struct option_spec recording_option_table[] = {
    ROW("output", OPTION_TEXT, output, .letter = 'o', .value = "TRACE",
        .help = "the trace directory (default CMD-N.kpath); %h is the host, %p the pid, %q{NAME} a "
                "variable"),
    ROW("run-id", OPTION_TEXT, run_id, .value = "ID",
        .help = "processes with the same id share a trace (default: the launcher's job, else new)"),
    ROW("force", OPTION_SWITCH, force, .help = "replace another run's data in the trace"),
    ROW("share", OPTION_SWITCH, share, .help = "let your group read the trace"),
    ROW("api", OPTION_CHOICE, api, .value = "work|all|args",
        .help = "the host calls to keep: those that launch, copy, allocate, free, compile, signal "
                "or wait (default); every call; every call with its arguments"),
    ROW("stacks", OPTION_CHOICE, stacks, .value = "auto|native|python|none|merged",
        .help = "the frames in call paths (default auto: native and Python, merged; under --light, "
                "Python alone where there are any)"),
    ROW("stacks-of", OPTION_CHOICE, stacks_of, .value = "work|failures",
        .help = "the calls that get a call path: work calls and failures (default), or failures"),
    ROW("host-sampling", OPTION_COUNT, host_sampling, .value = "HZ",
        .help = "how often to sample where threads are between their GPU calls: 10 to 10000 "
                "(default 500), or 0 for never"),
    ROW("torch", OPTION_SWITCH, torch,
        .help = "PyTorch's operators with their shapes, its record_function ranges, and backward "
                "kernels under their forward lines"),
    ROW("sources", OPTION_TEXT, sources, .value = "LIST",
        .help = "any of cuda,level-zero,opencl,nvtx,sycl and auto, the default, which is all "
                "but sycl"),
    ROW("cupti", OPTION_TEXT, cupti, .value = "PATH",
        .help = "the CUPTI library to use (default: the program's own, else the toolkit's)"),
    ROW("graphs", OPTION_CHOICE, graphs, .value = "nodes|whole",
        .help = "each kernel of a CUDA graph (default), or one span per replay"),
    ROW("capture", OPTION_TEXT, capture, .value = "WHEN",
        .help = "all (default); api: from kernpath_start or cudaProfilerStart to their stop; "
                "regions: while any region is open; region:NAME: while one of that name is"),
    ROW("delay", OPTION_TIME, delay, .value = "T",
        .help = "begin to record T after the program's start"),
    ROW("duration", OPTION_TIME, duration, .value = "T",
        .help = "record for T and then detach; with --paused, end each window after T"),
    ROW("paused", OPTION_SWITCH, paused, .help = "record nothing until `kernpath ctl start`"),
    ROW("ring-size", OPTION_SIZE, ring_size, .value = "SIZE",
        .help = "keep only the newest SIZE of each process's data"),
    ROW("ring-time", OPTION_TIME, ring_time, .value = "T",
        .help = "keep only the T before each process's last finished GPU work, and the newest T"),
    ROW("pc-sampling", OPTION_TEXT, sampling.period, .value = "PERIOD", .implied = "on",
        .help = "sample the GPU's instructions and why they stall, every 2^PERIOD cycles: 5 to 31 "
                "(default 18)"),
    ROW("pc-mode", OPTION_CHOICE, sampling.mode, .value = "continuous|region|serial",
        .help = "sample all the time (default); also wait at each region's edges, to measure "
                "regions; or wait for each kernel, to measure launches"),
    ROW("stalls", OPTION_TEXT, sampling.stalls, .value = "REGEX",
        .help = "the stall reasons to tell apart (default: all); see `kernpath list stalls`"),
    ROW("light", OPTION_SWITCH, sampling.light,
        .help = "no device timeline: launch counts, call paths and PC samples only"),
    ROW("counters", OPTION_LIST, counters.list, .letter = 'e', .value = "LIST",
        .help = "hardware counters for each launch, in place of a timeline: metrics, or the "
                "presets roofline, memory, occupancy, instructions and tensor; repeatable"),
    ROW("replay", OPTION_CHOICE, counters.replay, .value = "kernel|none",
        .help =
            "for counters that take several passes: run each kernel again (default), or refuse"),
    ROW("gpu-metrics", OPTION_TEXT, counters.gpu_metrics, .value = "HZ", .implied = "on",
        .help = "sample the whole GPU's activity and memory traffic, HZ times a second (default "
                "2000)"),
    ROW("kernel", OPTION_TEXT, counters.kernel, .value = "REGEX",
        .help = "only these kernels get counters or serial samples"),
    ROW("launch-skip", OPTION_COUNT, counters.launch_skip, .value = "N",
        .help = "the first N launches of each kernel get none"),
    ROW("launch-count", OPTION_COUNT, counters.launch_count, .value = "N",
        .help = "after those, only N launches of each kernel do"),
    ROW("subscriber", OPTION_LIST, subscribers, .value = "LIB",
        .help = "load an XPTI subscriber, which hears every API call; repeatable"),
    ROW("quiet", OPTION_SWITCH, quiet, .letter = 'q', .help = "no summary; warnings still print"),
    ROW("strict", OPTION_SWITCH, strict,
        .help = "exit with 125 if the program succeeded and the trace is empty or incomplete"),
    {0},
};

const struct recording_options recording_defaults = {
    .output = TRACE_DEFAULT_PATTERN,
    .sources = "auto",
    .capture = "all",
    .counters.launch_count = NONE64,
    .host_sampling = HOST_SAMPLING_DEFAULT_HZ,
};

static struct error *add_source(const char *name, uint32_t *sources)
{
    if (strcmp(name, "auto") == 0) {
        uint32_t unwanted = SYCL_SOURCES;
        if (!hooks_find_level_zero_driver())
            unwanted |= 1U << SOURCE_LEVEL_ZERO;
        for (enum source source = 0; source < SOURCE_COUNT; source++)
            *sources |= installation_lacks(source) ? 0 : 1U << source & ~unwanted;
        return NULL;
    }
    struct suggestion suggestion = {.word = name};
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const char *lack = installation_lacks(source);
        if (strcmp(name, source_name(source)) == 0) {
            *sources |= 1U << source;
            return lack ? error_create("cannot record %s: %s", name, lack) : NULL;
        }
        suggestion_consider(&suggestion, source_name(source));
    }
    if (suggestion.nearest)
        return error_create("unknown source '%s'; did you mean %s?", name, suggestion.nearest);
    return error_create(
        "--sources takes auto or a list of cuda,level-zero,opencl,nvtx,sycl, not '%s'", name);
}

static struct error *parse_sources(const char *list, uint32_t *sources)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;)
        TRY(add_source(strsep(&rest, ","), sources));
    return NULL;
}

static struct error *check_capture(const char *when)
{
    size_t prefix = strlen(CAPTURE_REGION_PREFIX);
    if (strcmp(when, "all") == 0 || strcmp(when, "api") == 0 || strcmp(when, "regions") == 0 ||
        (strncmp(when, CAPTURE_REGION_PREFIX, prefix) == 0 && when[prefix]))
        return NULL;
    return error_create("--capture takes all, api, regions or region:NAME, not '%s'", when);
}

static struct error *check_host_sampling(uint64_t hz)
{
    if (!hz || (hz >= HOST_SAMPLING_LEAST_HZ && hz <= HOST_SAMPLING_GREATEST_HZ))
        return NULL;
    return error_create("--host-sampling takes a rate from %d to %d Hz, or 0 for no samples",
                        HOST_SAMPLING_LEAST_HZ, HOST_SAMPLING_GREATEST_HZ);
}

static bool flag_was_given(const struct operands *operands, const char *name)
{
    size_t row = 0;
    while (strcmp(recording_option_table[row].name, name) != 0)
        row++;
    return operands->flags_given >> row & 1;
}

static struct error *check_windows(const struct recording_options *options,
                                   const struct operands *operands)
{
    if (options->paused && options->delay)
        return error_create("--paused waits for `kernpath ctl start`, so it takes no --delay");
    if (flag_was_given(operands, "duration") && !options->duration)
        return error_create("--duration takes a time above 0, such as 30s");
    if ((options->ring_size || flag_was_given(operands, "ring-size")) &&
        options->ring_size < SMALLEST_RING)
        return error_create("--ring-size takes at least 64K, such as 256M");
    if ((options->ring_time || flag_was_given(operands, "ring-time")) &&
        options->ring_time < NS_PER_S)
        return error_create("--ring-time takes at least 1s, such as 5min");
    return NULL;
}

static struct error *check_torch(const struct recording_options *options)
{
    if (options->torch && (options->stacks > RECORDING_STACKS_NATIVE ||
                           options->stacks_of == RECORDING_STACKS_OF_FAILURES))
        return error_create("--torch needs native call paths of all work: leave out --stacks and "
                            "--stacks-of");
    return NULL;
}

/* Links are left alone: CUPTI's companions are looked for beside the name that was given. */
static struct error *resolve_cupti(struct recording *recording)
{
    const char *path = recording->options.cupti;
    if (!path)
        return NULL;
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno("cannot use --cupti %s", path);
    if (!S_ISREG(status.st_mode))
        return error_create("--cupti takes the library itself, such as %s/libcupti.so.13", path);
    AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    recording->cupti = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    recording->options.cupti = recording->cupti;
    return NULL;
}

static struct error *resolve_subscribers(struct recording *recording)
{
    AUTO_FREE char *given = recording->options.subscribers;
    recording->options.subscribers = NULL;
    TRY(subscribers_resolve(given, recording->agent, &recording->options.subscribers));
    return error_wrap(subscribers_resolve(system_variable(XPTI_SUBSCRIBERS_VARIABLE),
                                          recording->agent, &recording->inherited_subscribers),
                      XPTI_SUBSCRIBERS_VARIABLE);
}

/*
 * Inside `record`, or after `env`, the variables describe that other recording. With no output of
 * its own this one joins it. With one, it is a new run, and inherits no right to overwrite.
 */
static void leave_enclosing_recording(struct recording_options *options,
                                      const struct operands *operands)
{
    bool is_enclosed = false;
    for (const struct hook *hook = hooks; hook->variable; hook++)
        is_enclosed |= hook_is_set(hook);
    if (!is_enclosed || !flag_was_given(operands, "output"))
        return;
    if (!flag_was_given(operands, "run-id"))
        options->run_id = NULL;
    if (!flag_was_given(operands, "force"))
        options->force = false;
}

static struct error *resolve_run_id(struct recording *recording)
{
    const char *given = recording->options.run_id;
    recording->run_id = given ? xstrdup(given) : launcher_run_id();
    recording->run_is_shared = recording->run_id;
    if (!recording->run_id)
        recording->run_id = launcher_run_id_or_new();
    recording->options.run_id = recording->run_id;

    bool is_plain = strlen(recording->run_id) <= LONGEST_RUN_ID;
    for (const char *c = recording->run_id; *c; c++)
        is_plain &= !iscntrl((unsigned char)*c);
    if (!is_plain)
        return error_create("--run-id takes one line of at most %d bytes", LONGEST_RUN_ID);
    return NULL;
}

struct error *recording_init(struct recording *recording, const struct usage *usage, int argc,
                             char **argv, struct operands *operands)
{
    *recording = (struct recording){.options = recording_defaults};
    struct recording_options *options = &recording->options;
    TRY(options_parse(usage, argc, argv, options, operands));
    if (operands->helped)
        return NULL;
    leave_enclosing_recording(options, operands);
    TRY(counter_options_take_hpcrun(&options->counters, &options->sampling));
    TRY(check_windows(options, operands));
    TRY(sampling_options_resolve(&options->sampling, flag_was_given(operands, "pc-mode"),
                                 flag_was_given(operands, "stalls")));
    return recording_resolve(recording);
}

struct error *recording_resolve(struct recording *recording)
{
    TRY(parse_sources(recording->options.sources, &recording->sources));
    TRY(check_capture(recording->options.capture));
    TRY(counter_options_resolve(&recording->options.counters, &recording->options.sampling,
                                recording->sources & 1U << SOURCE_CUDA));
    TRY(check_host_sampling(recording->options.host_sampling));
    TRY(check_torch(&recording->options));
    TRY(resolve_cupti(recording));
    TRY(resolve_run_id(recording));
    TRY(installation_find_agent(&recording->agent));
    return resolve_subscribers(recording);
}

void recording_deinit(struct recording *recording)
{
    free(recording->agent);
    free(recording->run_id);
    free(recording->cupti);
    sampling_options_deinit(&recording->options.sampling);
    counter_options_deinit(&recording->options.counters);
    free(recording->options.subscribers);
    free(recording->inherited_subscribers);
}

struct trace_claim recording_claim(const struct recording *recording)
{
    return (struct trace_claim){
        .run_id = recording->run_id,
        .force = recording->options.force,
        .share = recording->options.share,
    };
}

struct error *recording_absolute_pattern(const char *pattern, char **absolute)
{
    if (*pattern == '/') {
        *absolute = xstrdup(pattern);
        return NULL;
    }
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return error_from_errno("cannot find the current directory");
    AUTO_FREE char *quoted = trace_pattern_quote(here);
    *absolute = xasprintf("%s/%s", strcmp(quoted, "/") == 0 ? "" : quoted, pattern);
    return NULL;
}

static bool wants(const struct recording *recording, const struct hook *hook)
{
    return hook->source == SOURCE_COUNT || recording->sources & 1U << hook->source;
}

/* With either of these a SYCL runtime turns its streams off, and says nothing. */
static bool warn_of_xpti_variables(void)
{
    const char *dispatcher = system_variable(XPTI_DISPATCHER_VARIABLE);
    if (!xpti_is_enabled_by_environment())
        message_print("warning: %s=%s hides SYCL's calls; unset it", XPTI_ENABLE_VARIABLE,
                      system_variable(XPTI_ENABLE_VARIABLE));
    else if (dispatcher && *dispatcher == '/' && access(dispatcher, R_OK) != 0)
        message_print("warning: %s=%s cannot be read, which hides SYCL's calls; unset it",
                      XPTI_DISPATCHER_VARIABLE, dispatcher);
    else
        return false;
    return true;
}

bool recording_warn_of_conflicts(const struct recording *recording)
{
    bool any = recording->sources & SYCL_SOURCES && warn_of_xpti_variables();
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        AUTO_FREE char *conflict = wants(recording, hook) ? hook_conflict(hook) : NULL;
        if (conflict)
            message_print("warning: %s", conflict);
        any |= conflict != NULL;
    }
    return any;
}

/* Without its tracing layer, Unified Runtime announces ur.call and sends nothing. */
static char *ur_layers_with_tracing(void)
{
    const char *layers = system_variable("UR_ENABLE_LAYERS");
    if (layers && strstr(layers, "UR_LAYER_TRACING"))
        return xstrdup(layers);
    return xasprintf("%s%sUR_LAYER_TRACING", layers ? layers : "", layers ? ";" : "");
}

/* Any subscriber makes a SYCL runtime slower, so the agent becomes one only when it must. */
static void each_xpti_variable(const struct recording *recording,
                               void (*set)(const char *name, const char *value, void *context),
                               void *context)
{
    const char *given = recording->options.subscribers;
    if (!given && !recording->inherited_subscribers && !(recording->sources & SYCL_SOURCES)) {
        if (system_variable(XPTI_SUBSCRIBERS_VARIABLE))
            set(XPTI_SUBSCRIBERS_VARIABLE, "", context);
        return;
    }
    AUTO_FREE char *all =
        subscribers_join(recording->agent, given, recording->inherited_subscribers);
    set(XPTI_SUBSCRIBERS_VARIABLE, all, context);
    /* The bare name lets a program find its own. */
    const char *dispatcher = system_variable(XPTI_DISPATCHER_VARIABLE);
    set(XPTI_DISPATCHER_VARIABLE, dispatcher ? dispatcher : XPTI_DISPATCHER_FILE_NAME, context);
    const char *enable = system_variable(XPTI_ENABLE_VARIABLE);
    set(XPTI_ENABLE_VARIABLE, enable ? enable : "1", context);
    AUTO_FREE char *layers = ur_layers_with_tracing();
    set("UR_ENABLE_LAYERS", layers, context);
}

void recording_each_variable(const struct recording *recording, bool has_wrapper,
                             void (*set)(const char *name, const char *value, void *context),
                             void *context)
{
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        AUTO_FREE char *conflict = hook_conflict(hook);
        AUTO_FREE char *value =
            hook_value_with(hook, wants(recording, hook) ? recording->agent : NULL);
        if (!conflict && (wants(recording, hook) || hook_is_set(hook)))
            set(hook->variable, value, context);
    }
    for (const struct option_spec *option = recording_option_table; option->name; option++) {
        AUTO_FREE char *name = option_variable(option);
        AUTO_FREE char *value = option_format(option, &recording->options);
        AUTO_FREE char *usual = option_format(option, &recording_defaults);
        if (value && (!usual || strcmp(value, usual) != 0))
            set(name, value, context);
        else if (getenv(name))
            set(name, "", context);
    }
    if (recording->sources & 1U << SOURCE_LEVEL_ZERO)
        hooks_each_auditor_variable(set, context);
    each_xpti_variable(recording, set, context);
    AUTO_FREE char *now = xasprintf("%" PRIu64 "ns", clock_read(CLOCK_REALTIME));
    bool has_origin = has_wrapper && (recording->options.delay || recording->options.duration);
    if (has_origin || getenv(STEERING_ORIGIN_VARIABLE))
        set(STEERING_ORIGIN_VARIABLE, has_origin ? now : "", context);
    if (has_wrapper || getenv("KERNPATH_WRAPPER"))
        set("KERNPATH_WRAPPER", has_wrapper ? "1" : "", context);
}
