#include "cli/probe_counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cupti_search.h"
#include "base/metrics/set.h"
#include "cli/probe.h"

enum {
    /* Four times what the largest chip's descriptions take. */
    TEXT_BYTES = 1 << 21,
    CUPTI_NO_PERMISSION = 35,
};

struct reply {
    struct probe_outcome outcome;
    /* No other library would do better. */
    bool is_final;
    struct metric_problem problem;
    struct counter_answer answer;
    /* Each counter's name, unit and description, with a NUL after each. */
    size_t text_size;
    char text[TEXT_BYTES];
};

/* From cupti_target.h. */
struct chip_name_call {
    struct host_header header;
    size_t device;
    const char *name;
};

/* The child inherits it. */
static const struct counter_question *asked;

static int start_driver(struct reply *reply)
{
    reply->is_final = true;
    void *driver = probe_load("libcuda.so.1");
    int (*init)(unsigned) = probe_symbol(driver, "cuInit");
    int (*get_count)(int *) = probe_symbol(driver, "cuDeviceGetCount");
    int count = 0, result = init(0);
    if (result || get_count(&count) || !count)
        probe_fail("the driver has no device (error %d)", result);
    reply->is_final = false;
    return count;
}

/* Returns false if this user may not use counters. */
static bool find_chip(struct reply *reply, void *cupti, int device_count)
{
    int (*initialize)(struct host_header *) = probe_symbol(cupti, "cuptiProfilerInitialize");
    int (*get_name)(struct chip_name_call *) = probe_symbol(cupti, "cuptiDeviceGetChipName");
    metric_load_companions(cupti);
    int result = initialize(&(struct host_header){.size = sizeof(struct host_header)});
    if (result == CUPTI_NO_PERMISSION) {
        reply->is_final = reply->answer.is_refusal = true;
        return metric_fail(&reply->problem, "counters-failed",
                           "this user may not read the GPU's counters: run as root, give a "
                           "container --cap-add=SYS_ADMIN, or load the nvidia module with "
                           "NVreg_RestrictProfilingToAdminUsers=0");
    }
    if (result)
        probe_fail("cuptiProfilerInitialize failed with error %d", result);

    struct counter_answer *answer = &reply->answer;
    for (int device = 0; device < device_count; device++) {
        struct chip_name_call call = {HOST_HEADER(chip_name_call, name), .device = (size_t)device};
        if ((result = get_name(&call)))
            probe_fail("cuptiDeviceGetChipName failed with error %d", result);
        if (device == 0)
            snprintf(answer->chip, sizeof(answer->chip), "%s", call.name);
        answer->has_other_chips |= strcmp(answer->chip, call.name) != 0;
    }
    return true;
}

static void put_counter(struct reply *reply, const struct metric_chip *chip, const char *name)
{
    struct metric_facts facts = {.unit = "", .description = ""};
    metric_chip_describe(chip, name, &facts);
    const char *texts[] = {name, facts.unit, facts.description};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        size_t size = strlen(texts[i]) + 1;
        if (size > TEXT_BYTES - reply->text_size)
            probe_fail("it has too many counters to list");
        memcpy(reply->text + reply->text_size, texts[i], size);
        reply->text_size += size;
    }
    reply->answer.count++;
}

static void put_bases(struct reply *reply, const struct metric_chip *chip)
{
    for (enum metric_type type = 0; type < METRIC_TYPE_COUNT; type++) {
        struct metric_names bases = metric_chip_bases(chip, type);
        for (size_t i = 0; i < bases.count; i++)
            put_counter(reply, chip, bases.items[i]);
    }
}

static void put_set(struct reply *reply, const struct metric_target *target)
{
    struct metric_set set;
    if (!metric_set_init(&set, target, asked->list, asked->may_replay, &reply->problem)) {
        reply->answer.is_refusal = strcmp(reply->problem.id, "counters-failed") != 0;
        return;
    }
    for (uint32_t i = 0; i < set.count; i++)
        put_counter(reply, &set.chip, set.names[i]);
    reply->answer.passes = set.passes;
    memcpy(reply->answer.warnings, set.warnings, sizeof(set.warnings));
}

static void ask(void *result, const char *path)
{
    struct reply *reply = result;
    void *cupti = probe_load(path);
    if (!asked->chip && !find_chip(reply, cupti, start_driver(reply)))
        return;
    struct metric_target target = {cupti, asked->chip ? asked->chip : reply->answer.chip, NULL,
                                   METRICS_PER_LAUNCH};
    struct metric_chip chip;
    if (!metric_chip_init(&chip, &target, &reply->problem))
        return;
    target.chip = chip.name;
    memcpy(reply->answer.chip, chip.name, sizeof(chip.name));
    reply->is_final = true;
    if (asked->list)
        put_set(reply, &target);
    else
        put_bases(reply, &chip);
}

struct search {
    struct reply *reply;
    /* Why the first library that was found could not answer, or NULL. */
    struct error *failure;
};

static struct error *failure_of(const struct reply *reply, const char *path)
{
    if (*reply->problem.text)
        return error_create("%s", reply->problem.text);
    if (!*reply->outcome.problem)
        return NULL;
    if (reply->is_final && !*reply->answer.chip)
        return error_create("there is no NVIDIA GPU here: %s", reply->outcome.problem);
    return error_create("CUPTI (%s) does not work: %s", path, reply->outcome.problem);
}

static bool try_library(const struct cupti_candidate *candidate, void *context)
{
    struct search *search = context;
    struct reply *reply = search->reply;
    probe_run(ask, candidate->path, reply, sizeof(*reply));
    if (!reply->outcome.found && candidate->origin == CUPTI_FROM_LOADER)
        return false;
    if (reply->is_final || !search->failure) {
        error_destroy(search->failure);
        search->failure = failure_of(reply, candidate->path);
    }
    return reply->is_final;
}

static const char *take_text(const char **text)
{
    const char *taken = *text;
    *text += strlen(taken) + 1;
    return taken;
}

struct error *probe_counters(const struct counter_question *question, struct counter_answer *answer)
{
    struct reply *reply = xcalloc(1, sizeof(*reply));
    struct search search = {.reply = reply};
    asked = question;
    bool is_answered = cupti_search(question->cupti, try_library, &search);
    asked = NULL;
    *answer = reply->answer;
    answer->storage = reply;
    if (search.failure)
        return search.failure;
    if (!is_answered)
        return error_create("there is no CUPTI here: install the CUDA toolkit or the "
                            "nvidia-cuda-cupti package, or name the library with --cupti");

    answer->counters = xcalloc(answer->count, sizeof(*answer->counters));
    const char *text = reply->text;
    for (size_t i = 0; i < answer->count; i++) {
        answer->counters[i].name = take_text(&text);
        answer->counters[i].unit = take_text(&text);
        answer->counters[i].description = take_text(&text);
    }
    return NULL;
}

void counter_answer_deinit(struct counter_answer *answer)
{
    free(answer->counters);
    free(answer->storage);
}
