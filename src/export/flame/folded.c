/* Folded stacks: a line has frames with semicolons between them, then a space and a sum. */
#include "export/flame/flame.h"

static void append_frame(struct buffer *line, const char *title)
{
    for (; *title; title++) {
        if (*title == ';')
            buffer_append_text(line, "\\x3b");
        else
            buffer_append_byte(line, (uint8_t)*title);
    }
}

/* flamegraph.pl takes a number at the end of the last frame for a second sum, to compare with. */
static bool ends_in_number(const char *title)
{
    const char *space = strrchr(title, ' ');
    return space && !space[1 + strspn(space + 1, "0123456789.")];
}

static void append_stack(struct buffer *line, const struct flame *flame, size_t stack)
{
    size_t depth;
    const uint32_t *path = flame_path(flame, stack, &depth);
    for (size_t i = 0; i < depth; i++) {
        const struct flame_frame *frame = intern_get(&flame->frames, path[i], NULL);
        const char *title = intern_get(&flame->texts, frame->title, NULL);
        append_frame(line, title);
        buffer_append_text(line, i + 1 < depth ? ";" : ends_in_number(title) ? "() " : " ");
    }
}

static struct error *folded_export(struct run *run, const struct export_options *options,
                                   FILE *stream)
{
    AUTO_FLAME struct flame flame = {0};
    TRY(flame_init(&flame, run, options, false));
    AUTO_BUFFER struct buffer line = {0};
    for (size_t stack = 0; stack < flame.stacks.count; stack++) {
        uint64_t sum = flame_sum(&flame, stack, flame.chosen);
        if (!sum)
            continue;
        line.size = 0;
        append_stack(&line, &flame, stack);
        buffer_append_decimal(&line, sum, 1);
        buffer_append_byte(&line, '\n');
        fwrite(line.data, 1, line.size, stream);
    }
    return NULL;
}

const struct export_format folded_format = {
    .name = "folded",
    .summary = "one of those as folded stacks, for flame graph tools",
    .detail = DETAIL_PATHS_ELSE_REGIONS,
    .options = EXPORT_FULL | EXPORT_REGIONS | EXPORT_VALUE,
    .joins_runs = true,
    .write = folded_export,
};
