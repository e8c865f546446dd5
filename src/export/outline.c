#include "export/outline.h"

#include <inttypes.h>

#include "base/escape.h"

static bool is_inferred(const struct stack *stack, size_t index)
{
    return index < stack->frames.count && stack->frames.items[index].flags & FRAME_INFERRED;
}

static void insert_note(struct stack *stack, size_t index, const char *text)
{
    struct stack_frame note = {
        .function = text, .offset = NONE64, .line = NONE32, .flags = FRAME_PLACEHOLDER};
    ARRAY_PUSH(&stack->frames, note);
    struct stack_frame *place = &stack->frames.items[index];
    memmove(place + 1, place, (stack->frames.count - 1 - index) * sizeof(*place));
    *place = note;
}

void outline_read(struct stack *stack, struct folder *folder, const struct definitions *definitions,
                  uint32_t path, bool is_full)
{
    stack_read(stack, definitions, path);
    if (!is_full)
        fold_stack(folder, stack);
    for (size_t i = 0; i < stack->frames.count; i++)
        if (is_inferred(stack, i) && !is_inferred(stack, i + 1))
            insert_note(stack, i + 1, "[caller inferred]");
}

void outline_append_name(struct buffer *out, const struct stack_frame *frame)
{
    if (frame->kind == FRAME_REGION || frame->kind == FRAME_GRAPH) {
        buffer_append_byte(out, '[');
        escape_printable(out, frame->function ? frame->function : "", false);
        buffer_append_byte(out, ']');
    } else if (frame->function && *frame->function) {
        escape_printable(out, frame->function, false);
    } else if (frame->module && frame->offset != NONE64) {
        escape_printable(out, base_name(frame->module), false);
        buffer_printf(out, "+0x%" PRIx64, frame->offset);
    } else {
        buffer_append_text(out, "[unknown]");
    }
}

void outline_append_title(struct buffer *out, const struct stack_frame *frame, bool is_full)
{
    outline_append_name(out, frame);
    if (!frame->file)
        return;
    buffer_append_text(out, " (");
    escape_printable(out, is_full ? frame->file : base_name(frame->file), false);
    if (frame->line != NONE32)
        buffer_printf(out, ":%" PRIu32, frame->line);
    buffer_append_byte(out, ')');
}
