/*
 * timemory keeps every counter that CUPTI has among the stalls, and its `samples` is the sum of
 * them all. But a reason's "_not_issued" counter is a part of that reason, and two counters are no
 * reasons. So the samples are counted anew, from the reasons alone.
 */
#include "import/timemory_node.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/prefix.h"
#include "base/vocabulary.h"

#define UNKNOWN "<unknown>"
#define NOT_ISSUED "_not_issued"
#define SAMPLE_COUNT "smsp__pcsamp_sample_count"
#define DROPPED "smsp__pcsamp_samples_data_dropped"
#define MARKER_END ">>> "
/* Far above any real count, and low enough that sums do not overflow. */
#define MAX_SAMPLES (UINT64_C(1) << 52)

enum {
    MAX_STALLS = 1024
};

void timemory_node_deinit(struct timemory_node *node)
{
    free(node->stalls.items);
    free(node->source.items);
}

static const char *keep_part(struct intern *texts, const char *text, size_t length)
{
    return intern_get(texts, intern_add(texts, text, length, NULL), NULL);
}

static const char *keep(struct intern *texts, const char *text)
{
    return text ? keep_part(texts, text, strlen(text)) : NULL;
}

/* A prefix is ">>> " or "|RANK>>> ", then below the top some spaces and "|_", then the label. */
static const char *label_in(const char *prefix, uint64_t depth)
{
    const char *marker_end = prefix + strspn(prefix, "|0123456789: ");
    if (has_prefix(marker_end, MARKER_END))
        prefix = marker_end + strlen(MARKER_END);
    const char *branch = prefix + strspn(prefix, " ");
    return depth && has_prefix(branch, "|_") ? branch + strlen("|_") : prefix;
}

/* A label per line is "FUNCTION/FILE:LINE". Returns the function, or else the whole label. */
static const char *read_place(struct intern *texts, const char *label, struct timemory_node *node)
{
    const char *slash = strchr(label, '/'), *colon = strrchr(label, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (!slash || !digits || colon[1 + digits] || colon < slash)
        return label;
    const char *function = keep_part(texts, label, (size_t)(slash - label));
    struct timemory_frame frame = {
        .function = function,
        .file = keep_part(texts, slash + 1, (size_t)(colon - slash - 1)),
        .line = (uint32_t)MIN_OF(strtoull(colon + 1, NULL, 10), NONE32),
    };
    if (!node->source.count)
        ARRAY_PUSH(&node->source, frame);
    return function;
}

static struct error *read_source(const struct json_value *source, struct intern *texts,
                                 struct timemory_node *node)
{
    for (const struct json_value *item = source ? source->first : NULL; item; item = item->next) {
        uint64_t line;
        TRY(json_get_number(item, "line", NONE32, &line));
        ARRAY_PUSH(&node->source, (struct timemory_frame){
                                      .function = keep(texts, json_text(item, "function")),
                                      .file = keep(texts, json_text(item, "file")),
                                      .text = keep(texts, json_text(item, "text")),
                                      .line = line ? (uint32_t)line : NONE32,
                                  });
    }
    return NULL;
}

static struct error *read_stall(const struct json_value *item, struct intern *texts,
                                struct timemory_stall *stall)
{
    uint64_t index;
    const struct json_value *name;
    TRY(json_get_number(item, "index", NONE32, &index));
    TRY(json_get_number(item, "samples", MAX_SAMPLES, &stall->count));
    TRY(json_get(item, "name", JSON_STRING, &name));
    stall->index = (uint32_t)index;
    stall->name = *name->text && strcmp(name->text, UNKNOWN) != 0 ? keep(texts, name->text) : NULL;
    stall->not_issued = NONE64;
    const struct json_value *not_issued = json_member(json_member(item, "kernpath"), "not_issued");
    return not_issued ? json_number(not_issued, stall->count, &stall->not_issued) : NULL;
}

/* The length of the name of the reason that a counter is the not-issued part of, or 0. */
static size_t reason_length(const char *name)
{
    size_t length = name ? strlen(name) : 0, suffix = strlen(NOT_ISSUED);
    return length > suffix && strcmp(name + length - suffix, NOT_ISSUED) == 0 ? length - suffix : 0;
}

static void give_not_issued(const struct timemory_stall *part, struct timemory_node *node)
{
    size_t length = reason_length(part->name);
    for (size_t i = 0; length && i < node->stalls.count; i++) {
        struct timemory_stall *reason = &node->stalls.items[i];
        if (reason->name && strncmp(reason->name, part->name, length) == 0 && !reason->name[length])
            reason->not_issued = MIN_OF(part->count, reason->count);
    }
}

static bool is_named(const struct timemory_stall *stall, const char *name)
{
    return stall->name && strcmp(stall->name, name) == 0;
}

/* cereal writes the counters as an object. A list will do as well. */
static struct error *read_stalls(const struct json_value *value, struct intern *texts,
                                 struct timemory_node *node)
{
    const struct json_value *list = json_member(value, "stalls");
    if (!list || list->type != JSON_ARRAY)
        TRY(json_get(value, "stalls", JSON_OBJECT, &list));
    AUTO_FREE struct timemory_stall *counters = xreallocarray(NULL, MAX_STALLS, sizeof(*counters));
    size_t count = 0;
    uint64_t in_counters = 0, in_reasons = 0, total;
    for (const struct json_value *item = list->first; item; item = item->next) {
        if (count == MAX_STALLS)
            return json_error(item, "a node has more than %d stalls", MAX_STALLS);
        struct timemory_stall *stall = &counters[count++];
        TRY(read_stall(item, texts, stall));
        in_counters += stall->count;
        if (is_named(stall, DROPPED)) {
            node->dropped += stall->count;
        } else if (stall->count && !is_named(stall, SAMPLE_COUNT) && !reason_length(stall->name)) {
            in_reasons += stall->count;
            ARRAY_PUSH(&node->stalls, *stall);
        }
    }
    for (size_t i = 0; i < count; i++)
        give_not_issued(&counters[i], node);

    TRY(json_get_number(value, "samples", MAX_SAMPLES, &total));
    if (total < in_reasons)
        return json_error(value, "a node has %" PRIu64 " samples, but its stalls have %" PRIu64,
                          total, in_reasons);
    if (total > in_counters)
        ARRAY_PUSH(&node->stalls,
                   (struct timemory_stall){.count = total - in_counters, .not_issued = NONE64});
    return NULL;
}

struct error *timemory_node_read(const struct json_value *value, struct intern *texts,
                                 struct timemory_node *node)
{
    const struct json_value *prefix, *entry, *sample, *function;
    TRY(json_get(value, "prefix", JSON_STRING, &prefix));
    TRY(json_get_number(value, "depth", NONE32, &node->depth));
    TRY(json_get(value, "entry", JSON_OBJECT, &entry));
    TRY(json_get(entry, "value", JSON_OBJECT, &sample));
    TRY(json_get(sample, "func_name", JSON_STRING, &function));
    TRY(json_get_number(sample, "cubin_id", UINT64_MAX, &node->cubin));
    TRY(json_get_number(sample, "pc_offset", UINT64_MAX, &node->offset));
    TRY(json_get_number(sample, "func_index", NONE32, &node->function_index));
    TRY(read_stalls(sample, texts, node));

    const struct json_value *extras = json_member(value, "kernpath");
    const struct json_value *estimated = json_member(extras, "estimated");
    TRY(read_source(json_member(extras, "source"), texts, node));
    node->is_measured = estimated && strcmp(estimated->text, "false") == 0;
    node->domain = keep(texts, json_text(extras, "domain"));
    node->name = keep(texts, label_in(prefix->text, node->depth));
    node->has_address = *function->text && strcmp(function->text, UNKNOWN) != 0;
    const char *labelled = read_place(texts, node->name, node);
    node->function = node->has_address ? keep(texts, function->text) : labelled;
    return NULL;
}
