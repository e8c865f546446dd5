#include "analysis/stack.h"

#include <stdlib.h>
#include <string.h>

void stack_deinit(struct stack *stack)
{
    free(stack->frames.items);
}

uint32_t path_parent(const struct definitions *definitions, uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    return node ? node->parent : 0;
}

struct stack_frame path_frame(const struct definitions *definitions, uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, node->frame);
    return (struct stack_frame){
        .function = definitions_string(definitions, frame->function),
        .file = definitions_string(definitions, frame->file),
        .module = definitions_string(definitions, frame->module),
        .offset = frame->offset,
        .line = frame->line,
        .kind = frame->kind,
        .flags = frame->flags,
        .id = node->frame,
    };
}

void stack_read(struct stack *stack, const struct definitions *definitions, uint32_t path)
{
    size_t depth = 0;
    for (uint32_t node = path; node; node = path_parent(definitions, node))
        depth++;
    ARRAY_EXTEND(&stack->frames, depth);
    stack->frames.count = depth;
    for (; path; path = path_parent(definitions, path))
        stack->frames.items[--depth] = path_frame(definitions, path);
}

uint32_t stack_store(const struct stack *stack, struct definitions *definitions, uint32_t parent)
{
    for (size_t i = 0; i < stack->frames.count; i++) {
        struct trace_path node = {.parent = parent, .frame = stack->frames.items[i].id};
        parent = definitions_add(definitions, TRACE_PATH, &node);
    }
    return parent;
}

bool path_has_python(const struct definitions *definitions, uint32_t path)
{
    while (path && path_frame(definitions, path).kind != FRAME_PYTHON)
        path = path_parent(definitions, path);
    return path != 0;
}

bool frame_is_code(const struct stack_frame *frame)
{
    return (frame->kind == FRAME_NATIVE || frame->kind == FRAME_PYTHON) &&
           !(frame->flags & FRAME_PLACEHOLDER);
}

const char *frame_kind_name(uint32_t kind)
{
    static const char *const names[] = {"native", "python", "operator",
                                        "region", "graph",  "kernel"};
    return kind < ARRAY_LENGTH(names) ? names[kind] : NULL;
}

const char *base_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}
