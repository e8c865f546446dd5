#include "cli/counter_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/launcher.h"
#include "base/metrics/spelling.h"
#include "base/pattern.h"
#include "base/prefix.h"
#include "base/units.h"
#include "base/vocabulary.h"
#include "cli/message.h"
#include "cli/probe_counters.h"

#define TEXT_OF(number) #number
#define EXPANDED_TEXT_OF(number) TEXT_OF(number)

static bool is_hpcrun_sampling(const char *word)
{
    return strcmp(word, "pc") == 0 || has_prefix(word, "pc@");
}

static void keep_counter(struct buffer *kept, char *word)
{
    if (metric_spelling_of(word).has_threshold) {
        message_print("warning: counters take no threshold: %s counts every event", word);
        *strrchr(word, '@') = '\0';
    }
    buffer_append_item(kept, ",", word);
}

struct error *counter_options_take_hpcrun(struct counter_options *options,
                                          struct sampling_options *sampling)
{
    if (!options->list || !strpbrk(options->list, "=@"))
        return NULL;
    AUTO_FREE char *given = options->list;
    options->list = NULL;
    AUTO_BUFFER struct buffer kept = {0};
    bool follows_vendor = false;
    for (char *rest = given; rest;) {
        char *word = strsep(&rest, ",");
        bool is_vendor = strcmp(word, "gpu=nvidia") == 0 || strcmp(word, "gpu=cuda") == 0;
        if (follows_vendor && is_hpcrun_sampling(word)) {
            const char *at = strchr(word, '@');
            free(options->hpcrun_period);
            sampling->period = options->hpcrun_period = xstrdup(at ? at + 1 : "on");
        } else if (!is_vendor && has_prefix(word, "gpu=")) {
            return error_create("-e takes gpu=nvidia and gpu=nvidia,pc, not '%s'; other GPUs are "
                                "traced with no option",
                                word);
        } else if (!is_vendor) {
            keep_counter(&kept, word);
        }
        follows_vendor = is_vendor;
    }
    options->list = kept.size ? buffer_release(&kept) : NULL;
    return NULL;
}

static struct error *resolve_gpu_metrics(struct counter_options *options)
{
    const char *text = options->gpu_metrics;
    uint64_t hz;
    if (!text || strcmp(text, "off") == 0)
        options->gpu_metrics = NULL;
    else if (strcmp(text, "on") == 0)
        options->gpu_metrics = EXPANDED_TEXT_OF(GPU_METRICS_DEFAULT_HZ);
    else if (!units_parse_count(text, &hz) || hz < GPU_METRICS_LEAST_HZ ||
             hz > GPU_METRICS_GREATEST_HZ)
        return error_create("--gpu-metrics takes from %d to %d samples a second, not '%s'",
                            GPU_METRICS_LEAST_HZ, GPU_METRICS_GREATEST_HZ, text);
    return NULL;
}

static struct error *check_modes(const struct counter_options *options,
                                 const struct sampling_options *sampling, bool has_cuda)
{
    const char *modes[3];
    size_t count = 0;
    if (options->list)
        modes[count++] = "--counters";
    if (options->gpu_metrics)
        modes[count++] = "--gpu-metrics";
    if (count && !has_cuda)
        return error_create("%s is for NVIDIA GPUs, and the sources do not include cuda", modes[0]);
    if (sampling->period)
        modes[count++] = sampling->light ? "--light" : "--pc-sampling";
    if (count < 2)
        return NULL;
    return error_create("%s and %s exclude each other, because both need the GPU's counters; "
                        "record one run with each",
                        modes[0], modes[1]);
}

static struct error *check_launches(const struct counter_options *options,
                                    const struct sampling_options *sampling)
{
    const char *flag = options->kernel                   ? "--kernel"
                       : options->launch_skip            ? "--launch-skip"
                       : options->launch_count != NONE64 ? "--launch-count"
                                                         : NULL;
    if (flag && !options->list && !(sampling->period && sampling->mode == SAMPLING_MODE_SERIAL))
        return error_create("%s chooses launches for --counters or --pc-mode=serial; add one of "
                            "those, or filter later with 'kernpath report --kernel'",
                            flag);
    if (options->launch_skip >= UINT32_MAX)
        return error_create("--launch-skip takes a number below %" PRIu32, UINT32_MAX);
    if (options->launch_count != NONE64 &&
        (!options->launch_count || options->launch_count >= UINT32_MAX))
        return error_create("--launch-count takes a number from 1 to %" PRIu32, UINT32_MAX - 1);
    if (options->kernel) {
        regex_t pattern;
        TRY(pattern_compile("--kernel", options->kernel, &pattern));
        regfree(&pattern);
    }
    return NULL;
}

struct error *counter_options_resolve(struct counter_options *options,
                                      const struct sampling_options *sampling, bool has_cuda)
{
    TRY(resolve_gpu_metrics(options));
    TRY(check_modes(options, sampling, has_cuda));
    return check_launches(options, sampling);
}

static void say_passes(const struct counter_answer *answer)
{
    if (answer->passes == 1)
        message_print("the counters take 1 pass on %s", answer->chip);
    else
        message_print("the counters take %" PRIu32 " passes on %s: each measured kernel is "
                      "replayed for them",
                      answer->passes, answer->chip);
}

struct error *counter_options_check(const struct counter_options *options, const char *cupti,
                                    bool quiet)
{
    if (!options->list)
        return NULL;
    struct counter_question question = {
        .cupti = cupti, .list = options->list, .may_replay = options->replay == REPLAY_KERNEL};
    CLEANUP(counter_answer_deinit) struct counter_answer answer;
    struct error *error = probe_counters(&question, &answer);
    /* With several kinds of GPU, the program may well use another than the first. */
    if (error && answer.is_refusal && !answer.has_other_chips)
        return error;

    uint32_t rank = launcher_rank();
    if (!quiet && (rank == NONE32 || rank == 0)) {
        if (error)
            message_print("the counters will be checked when the program starts CUDA, because %s",
                          error->message);
        else
            say_passes(&answer);
    }
    error_destroy(error);
    return NULL;
}

void counter_options_deinit(struct counter_options *options)
{
    free(options->list);
    free(options->hpcrun_period);
}
