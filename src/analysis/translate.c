#include "analysis/translate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/kernel_name.h"

void translator_deinit(struct translator *translator)
{
    map_deinit(&translator->frames);
    map_deinit(&translator->paths);
    map_deinit(&translator->kernel_names);
    map_deinit(&translator->instructions);
}

static uint32_t translate_string(struct translator *translator, uint32_t id)
{
    return definitions_add_string(translator->to, definitions_string(translator->from, id));
}

static uint32_t placeholder(struct translator *translator, const char *text)
{
    struct trace_frame frame = {
        .offset = NONE64,
        .function = definitions_add_string(translator->to, text),
        .line = NONE32,
        .flags = FRAME_PLACEHOLDER,
    };
    return definitions_add(translator->to, TRACE_FRAME, &frame);
}

static uint32_t translate_frame(struct translator *translator, uint32_t id)
{
    uint32_t known = (uint32_t)map_get(&translator->frames, id);
    if (known)
        return known;
    const struct trace_frame *found = definitions_get(translator->from, TRACE_FRAME, id);
    if (!found)
        return placeholder(translator, "[lost]");

    struct trace_frame frame = *found;
    frame.function = translate_string(translator, frame.function);
    frame.file = translate_string(translator, frame.file);
    frame.module = translate_string(translator, frame.module);
    frame.line = frame.line ? frame.line : NONE32;
    known = definitions_add(translator->to, TRACE_FRAME, &frame);
    map_put(&translator->frames, id, known);
    return known;
}

/* `paths` holds each translated path with its depth in the upper half. */
static uint64_t extend(struct translator *translator, uint64_t parent, uint32_t frame)
{
    uint64_t depth = (parent >> 32) + 1;
    if (depth > MAX_PATH_DEPTH)
        return parent;
    struct trace_path path = {
        .parent = (uint32_t)parent,
        .frame = depth < MAX_PATH_DEPTH ? translate_frame(translator, frame)
                                        : placeholder(translator, "[truncated]"),
    };
    return depth << 32 | definitions_add(translator->to, TRACE_PATH, &path);
}

uint32_t translate_path(struct translator *translator, uint32_t path)
{
    ARRAY(uint32_t) pending = {0};
    uint64_t done = 0;
    while (path && !(done = map_get(&translator->paths, path))) {
        const struct trace_path *node = definitions_get(translator->from, TRACE_PATH, path);
        ARRAY_PUSH(&pending, path);
        path = node ? node->parent : 0;
    }
    while (pending.count) {
        path = pending.items[--pending.count];
        const struct trace_path *node = definitions_get(translator->from, TRACE_PATH, path);
        done = extend(translator, done, node ? node->frame : 0);
        map_put(&translator->paths, path, done);
    }
    free(pending.items);
    return (uint32_t)done;
}

uint32_t translate_kernel_name(struct translator *translator, uint32_t symbol)
{
    uint32_t known = (uint32_t)map_get(&translator->kernel_names, symbol);
    if (known)
        return known;
    const char *text = definitions_string(translator->from, symbol);
    AUTO_FREE char *name = text && *text ? kernel_name(text, DEMANGLE_SIGNATURE) : NULL;
    known = definitions_add_string(translator->to, name && *name ? name : "[unnamed kernel]");
    map_put(&translator->kernel_names, symbol, known);
    return known;
}

uint32_t translate_instruction(struct translator *translator, uint32_t id)
{
    uint32_t known = (uint32_t)map_get(&translator->instructions, id);
    const struct trace_instruction *found =
        definitions_get(translator->from, TRACE_INSTRUCTION, id);
    if (known || !found)
        return known;
    struct trace_instruction instruction = {
        .cubin = found->cubin,
        .offset = found->offset,
        .function = translate_string(translator, found->function),
        .function_index = found->function_index,
        .source = translate_path(translator, found->source),
    };
    known = definitions_add(translator->to, TRACE_INSTRUCTION, &instruction);
    map_put(&translator->instructions, id, known);
    return known;
}

uint32_t translate_stall(struct translator *translator, uint32_t id)
{
    const struct trace_stall *found = definitions_get(translator->from, TRACE_STALL, id);
    if (!found)
        return 0;
    struct trace_stall stall = {found->index, translate_string(translator, found->name)};
    return definitions_add(translator->to, TRACE_STALL, &stall);
}

void translate_source_lines(struct translator *translator)
{
    for (size_t id = 1; id <= definitions_count(translator->from, TRACE_SOURCE_LINE); id++) {
        const struct trace_source_line *found =
            definitions_get(translator->from, TRACE_SOURCE_LINE, id);
        if (!found)
            continue;
        struct trace_source_line line = {translate_string(translator, found->file),
                                         translate_string(translator, found->text), found->line};
        definitions_add(translator->to, TRACE_SOURCE_LINE, &line);
    }
}

static uint32_t translate_function(struct translator *translator, uint32_t id)
{
    const struct trace_function *found = definitions_get(translator->from, TRACE_FUNCTION, id);
    struct trace_function function = found ? *found : (struct trace_function){.source = NONE32};
    function.name = translate_string(translator, function.name);
    if (!function.name)
        function.name = definitions_add_string(translator->to, "[unnamed function]");
    return definitions_add(translator->to, TRACE_FUNCTION, &function);
}

/* Work that is no kernel is named by what it does. `key` has the graph's number already. */
static uint32_t describe_work(struct translator *translator, const struct totals_key *key)
{
    AUTO_FREE char *name = NULL;
    if (key->work_kind == WORK_COPY)
        name = xasprintf("copy %s", direction_name(key->direction));
    else if (key->work_kind == WORK_GRAPH && key->graph)
        name = xasprintf("graph %" PRIu32, key->graph);
    return definitions_add_string(translator->to, name ? name : work_kind_name(key->work_kind));
}

struct totals_key translate_key(struct translator *translator, const struct totals_key *key)
{
    struct totals_key result = {
        .event_kind = key->event_kind,
        .path = translate_path(translator, key->path),
        .region = translate_path(translator, key->region),
    };
    if (key->event_kind == TRACE_CALL) {
        result.function = translate_function(translator, key->function);
        result.result = translate_string(translator, key->result);
        result.outcome = key->outcome;
    } else if (key->event_kind == TRACE_WORK) {
        const struct trace_graph *graph =
            definitions_get(translator->from, TRACE_GRAPH, key->graph);
        result.work_kind = key->work_kind;
        result.graph = graph ? graph->number : 0;
        result.direction = key->direction < DIRECTION_COUNT ? key->direction : DIRECTION_NONE;
        result.name = key->work_kind == WORK_KERNEL ? translate_kernel_name(translator, key->name)
                                                    : describe_work(translator, &result);
    }
    return result;
}
