/* The options of `record` and `env`. recording.c checks them. */
#include "base/vocabulary.h"
#include "cli/recording.h"
#include "trace/directory_pattern.h"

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
        .help = "end the recording after T; with --paused, end each window after T"),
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
