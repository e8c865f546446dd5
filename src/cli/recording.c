#include "cli/recording.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hooks.h"
#include "base/launcher.h"
#include "base/prefix.h"
#include "base/system.h"
#include "base/xpti.h"
#include "cli/installation.h"
#include "cli/subscribers.h"
#include "trace/directory_pattern.h"

enum {
    LONGEST_RUN_ID = 200,
    SMALLEST_RING = 64 << 10,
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
    AUTO_BUFFER struct buffer names = {0};
    for (enum source source = 0; source < SOURCE_COUNT; source++) {
        const char *lack = installation_lacks(source);
        if (strcmp(name, source_name(source)) == 0) {
            *sources |= 1U << source;
            return lack ? error_create("cannot record %s: %s", name, lack) : NULL;
        }
        suggestion_consider(&suggestion, source_name(source));
        if (source != SOURCE_SYCL_ADAPTER)
            buffer_append_item(&names, ",", source_name(source));
    }
    if (suggestion.nearest)
        return error_create("unknown source '%s'; did you mean %s?", name, suggestion.nearest);
    return error_create("--sources takes auto or a list of %s, not '%s'", buffer_text(&names),
                        name);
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
    const char *region = after_prefix(when, CAPTURE_REGION_PREFIX);
    if (strcmp(when, "all") == 0 || strcmp(when, "api") == 0 || strcmp(when, "regions") == 0 ||
        (region && *region))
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

static struct error *check_windows(const struct recording_options *options,
                                   const struct operands *operands)
{
    if (options->paused && options->delay)
        return error_create("--paused waits for `kernpath ctl start`, so it takes no --delay");
    if (operands_have_flag(operands, "duration") && !options->duration)
        return error_create("--duration takes a time above 0, such as 30s");
    return NULL;
}

static struct error *check_ring(const struct recording_options *options,
                                const struct operands *operands)
{
    if ((options->ring_size || operands_have_flag(operands, "ring-size")) &&
        options->ring_size < SMALLEST_RING)
        return error_create("--ring-size takes at least 64K, such as 256M");
    if ((options->ring_time || operands_have_flag(operands, "ring-time")) &&
        options->ring_time < NS_PER_S)
        return error_create("--ring-time takes at least 1s, such as 5min");
    return NULL;
}

static struct error *check_torch(const struct recording_options *options)
{
    if (options->torch &&
        (options->stacks == RECORDING_STACKS_PYTHON || options->stacks == RECORDING_STACKS_NONE ||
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
    recording->cupti = system_absolute_path(path);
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
    if (!is_enclosed || !operands_have_flag(operands, "output"))
        return;
    if (!operands_have_flag(operands, "run-id"))
        options->run_id = NULL;
    if (!operands_have_flag(operands, "force"))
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
    TRY(check_ring(options, operands));
    TRY(counter_options_take_hpcrun(&options->counters, &options->sampling));
    TRY(sampling_options_resolve(&options->sampling, operands_have_flag(operands, "pc-mode"),
                                 operands_have_flag(operands, "stalls")));
    return recording_resolve(recording, operands);
}

struct error *recording_resolve(struct recording *recording, const struct operands *operands)
{
    struct recording_options *options = &recording->options;
    TRY(check_windows(options, operands));
    TRY(parse_sources(options->sources, &recording->sources));
    TRY(check_capture(options->capture));
    TRY(counter_options_resolve(&options->counters, &options->sampling,
                                recording->sources & 1U << SOURCE_CUDA));
    TRY(check_host_sampling(options->host_sampling));
    TRY(check_torch(options));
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
