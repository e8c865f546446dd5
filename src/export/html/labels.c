#include "export/html/labels.h"

#include "analysis/gap.h"
#include "analysis/stack.h"
#include "analysis/tiles/events.h"

void labels_init(struct labels *labels, const struct open_process *process)
{
    *labels =
        (struct labels){.translator = {.from = process->definitions, .to = definitions_create()}};
}

void labels_deinit(struct labels *labels)
{
    translator_deinit(&labels->translator);
    definitions_destroy(labels->translator.to);
    intern_deinit(&labels->names);
    for (size_t i = 0; i < ARRAY_LENGTH(labels->known); i++)
        map_deinit(&labels->known[i]);
}

static const char *name_of_path(struct translator *translator, uint32_t path)
{
    if (!path)
        return "[no frames]";
    struct stack_frame frame = path_frame(translator->to, translate_path(translator, path));
    if (frame.function)
        return frame.function;
    return frame.module ? base_name(frame.module) : "";
}

static const char *name_of_function(struct translator *translator, uint32_t id)
{
    struct totals_key key = {.event_kind = TRACE_CALL, .function = id};
    const struct trace_function *function =
        definitions_get(translator->to, TRACE_FUNCTION, translate_key(translator, &key).function);
    return definitions_string(translator->to, function->name);
}

static const char *name_of(struct translator *translator, enum track_kind kind, uint64_t label)
{
    struct totals_key work = work_of_label(label);
    switch (kind) {
    case TRACK_CALLS:
        return name_of_function(translator, label);
    case TRACK_WORK:
        return definitions_string(translator->to, translate_key(translator, &work).name);
    case TRACK_STEPS:
        return label ? "warm-up" : "step";
    case TRACK_GAPS:
        return gap_cause_name(label);
    default:
        return name_of_path(translator, label);
    }
}

uint32_t labels_place(struct labels *labels, enum track_kind kind, uint64_t label)
{
    uint32_t id = map_get(&labels->known[kind], label);
    if (!id) {
        const char *name = name_of(&labels->translator, kind, label);
        id = intern_add(&labels->names, name, strlen(name), NULL);
        map_put(&labels->known[kind], label, id);
    }
    return id - 1;
}

const char *track_kind_name(enum track_kind kind)
{
    static const char *const names[] = {
        [TRACK_REGIONS] = "regions", [TRACK_MARKS] = "marks",   [TRACK_CALLS] = "calls",
        [TRACK_HOST] = "host",       [TRACK_STEPS] = "steps",   [TRACK_WORK] = "work",
        [TRACK_GAPS] = "gaps",       [TRACK_METRIC] = "metric", [TRACK_MEMORY] = "memory",
    };
    return names[kind];
}
