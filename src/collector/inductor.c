#include "collector/inductor.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "base/buffer.h"
#include "base/inductor.h"
#include "base/prefix.h"
#include "base/system.h"
#include "collector/inductor_lines.h"
#include "collector/stacks_names.h"

#define SOURCES_MARK "Source Nodes: ["
#define HANDLE_MARK "[Provenance debug handles] "

enum {
    /* They can be megabytes each. */
    MAX_TEXTS = 16,
    LARGEST_TEXT = 64 << 20,
};

void inductor_deinit(struct inductor *inductor)
{
    map_deinit_freeing(&inductor->texts);
    map_deinit_freeing(&inductor->tracebacks);
}

static char *read_text(const char *path)
{
    struct buffer contents = {0};
    system_read_regular_file(path, LARGEST_TEXT, &contents);
    return buffer_release(&contents);
}

/* The text lasts until the next call with this map. */
static const char *load_once(struct map *texts, const struct definitions *definitions,
                             uint32_t file, char *(*load)(const char *path))
{
    char *text = map_pointer_of(map_get(texts, file));
    if (text)
        return text;
    if (texts->count == MAX_TEXTS)
        map_deinit_freeing(texts);
    text = load(file ? definitions_string(definitions, file) : "");
    map_put(texts, file, map_value_of(text));
    return text;
}

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line != '\0');
}

static const char *find_in_line(const char *line, const char *word)
{
    return memmem(line, strcspn(line, "\n"), word, strlen(word));
}

/* What may stand between a comment and its launch. */
static bool prepares_launch(const char *line)
{
    return line[strspn(line, " ")] == '#' || find_in_line(line, " = get_raw_stream(") ||
           find_in_line(line, "numel = ") || find_in_line(line, "workspace");
}

/* What follows `mark` in a comment that belongs to the line, as a new string; or NULL. */
static char *find_comment(const char *text, uint32_t line, const char *mark)
{
    const char *comment = NULL;
    for (uint32_t number = 1; number < line && *text; number++, text = next_line(text)) {
        const char *found = find_in_line(text, mark);
        if (found)
            comment = found + strlen(mark);
        else if (!prepares_launch(text) || find_in_line(text, ".run("))
            comment = NULL;
    }
    size_t length = comment && *text ? strcspn(comment, "]\n") : 0;
    return length ? xstrndup(comment, length) : NULL;
}

/* Inductor reuses a graph when lines of the model have only moved, along with their old numbers. */
static bool is_current(struct inductor *inductor, struct definitions *definitions,
                       const struct model_frame *frame)
{
    uint32_t file = definitions_add_string(definitions, frame->file);
    const char *text = load_once(&inductor->texts, definitions, file, read_text);
    for (uint32_t number = 1; number < frame->line && *text; number++)
        text = next_line(text);
    const char *rest = frame->code ? after_prefix(text + strspn(text, " \t"), frame->code) : NULL;
    return rest && *text && strchr("\n", rest[strspn(rest, " \t\r")]);
}

static bool are_current(struct inductor *inductor, struct definitions *definitions,
                        const struct tracebacks *tracebacks)
{
    for (size_t i = 0; i < tracebacks->list.count; i++) {
        const struct traceback *traceback = &tracebacks->list.items[i];
        for (size_t depth = 0; depth < traceback->frames.count; depth++)
            if (!is_current(inductor, definitions, &traceback->frames.items[depth]))
                return false;
    }
    return true;
}

static const struct model_frame *frame_at(const struct tracebacks *tracebacks, size_t index,
                                          size_t depth)
{
    const struct traceback *traceback = &tracebacks->list.items[index];
    return depth < traceback->frames.count ? &traceback->frames.items[depth] : NULL;
}

static bool is_same_line(const struct model_frame *a, const struct model_frame *b)
{
    return a && b && a->line == b->line && strcmp(a->file, b->file) == 0;
}

static bool is_shared(const struct tracebacks *tracebacks, size_t depth)
{
    for (size_t i = 0; i < tracebacks->list.count; i++)
        if (!is_same_line(frame_at(tracebacks, 0, depth), frame_at(tracebacks, i, depth)))
            return false;
    return true;
}

/* The distinct lines at one depth, as "model.py:12, model.py:14". */
static void list_lines(const struct tracebacks *tracebacks, size_t depth, struct buffer *text)
{
    for (size_t i = 0; i < tracebacks->list.count; i++) {
        const struct model_frame *frame = frame_at(tracebacks, i, depth);
        size_t first = 0;
        while (first < i && !is_same_line(frame_at(tracebacks, first, depth), frame))
            first++;
        if (frame && first == i)
            buffer_printf(text, "%s%s:%" PRIu32, text->size ? ", " : "", basename(frame->file),
                          frame->line);
    }
}

static uint32_t add_note(struct definitions *definitions, uint32_t path, const char *verb,
                         const char *sources)
{
    AUTO_FREE char *text = xasprintf("[%s from %s]", verb, sources);
    struct trace_frame frame = placeholder_frame(definitions, text);
    return definitions_extend_path(definitions, path, &frame);
}

/* A fused kernel's time cannot be split, so it goes under the lines that all its sources share. */
static uint32_t add_model_lines(struct definitions *definitions, uint32_t path,
                                const struct tracebacks *tracebacks)
{
    size_t depth = 0;
    for (; is_shared(tracebacks, depth); depth++) {
        const struct model_frame *shared = frame_at(tracebacks, 0, depth);
        struct trace_frame frame = {
            .offset = NONE64,
            .function = definitions_add_string(definitions, shared->function),
            .file = definitions_add_string(definitions, shared->file),
            .line = shared->line,
            .kind = FRAME_PYTHON,
        };
        path = definitions_extend_path(definitions, path, &frame);
    }
    AUTO_BUFFER struct buffer lines = {0};
    list_lines(tracebacks, depth, &lines);
    return lines.size ? add_note(definitions, path, "fused", buffer_text(&lines)) : path;
}

uint32_t inductor_extend_path(struct inductor *inductor, struct definitions *definitions,
                              uint32_t path, uint32_t file, uint32_t line)
{
    if (!is_inductor_module(definitions_string(definitions, file)))
        return path;
    const char *text = load_once(&inductor->texts, definitions, file, read_text);
    AUTO_FREE char *sources = find_comment(text, line, SOURCES_MARK);
    AUTO_FREE char *handle = find_comment(text, line, HANDLE_MARK);

    CLEANUP(tracebacks_deinit) struct tracebacks tracebacks = {0};
    if (handle)
        tracebacks_parse(&tracebacks,
                         load_once(&inductor->tracebacks, definitions, file, tracebacks_load),
                         handle);
    if (tracebacks.list.items && are_current(inductor, definitions, &tracebacks))
        return add_model_lines(definitions, path, &tracebacks);
    return sources ? add_note(definitions, path, "compiled", sources) : path;
}
