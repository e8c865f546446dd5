#include "export/timeline/captions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "export/outline.h"

enum {
    MOST_BYTES = 32 << 20,
    /* About what the tables take for a caption, beyond its text. */
    OVERHEAD_BYTES = 256,
};

/* Writes the caption's text for a path, or nothing if it has none. */
typedef void path_describer(struct captions *captions, uint32_t path);

void captions_deinit(struct captions *captions)
{
    for (size_t i = 0; i < captions->list.count; i++)
        free(captions->list.items[i]);
    free(captions->list.items);
    intern_deinit(&captions->texts);
    for (size_t i = 0; i < CAPTION_SOURCE_COUNT; i++)
        map_deinit(&captions->made[i]);
    translator_deinit(&captions->translator);
    if (captions->translator.to)
        definitions_destroy(captions->translator.to);
    folder_deinit(&captions->folder);
    stack_deinit(&captions->stack);
    buffer_deinit(&captions->text);
}

void captions_trim(struct captions *captions)
{
    if (LIKELY(captions->bytes < MOST_BYTES))
        return;
    struct captions fresh = {.definitions = captions->definitions,
                             .is_full = captions->is_full,
                             .last_id = captions->last_id};
    captions_deinit(captions);
    *captions = fresh;
}

static struct translator *translator_of(struct captions *captions)
{
    if (!captions->translator.to)
        captions->translator =
            (struct translator){.from = captions->definitions, .to = definitions_create()};
    return &captions->translator;
}

static struct caption *recall(const struct captions *captions, enum caption_source source,
                              uint64_t key)
{
    return map_pointer_of(map_get(&captions->made[source], key));
}

/* Takes the text that has been written. */
static struct caption *make(struct captions *captions, enum caption_source source, uint64_t key)
{
    const char *text = buffer_text(&captions->text);
    size_t length = captions->text.size;
    bool is_new;
    uint32_t number = intern_add(&captions->texts, text, length, &is_new);
    if (is_new) {
        struct caption *caption = xcalloc(1, sizeof(*caption) + length + 1);
        caption->id = ++captions->last_id;
        memcpy(caption->text, text, length);
        ARRAY_PUSH(&captions->list, caption);
        captions->bytes += 2 * length;
    }
    captions->bytes += OVERHEAD_BYTES;
    captions->text.size = 0;
    map_put(&captions->made[source], key, map_value_of(captions->list.items[number - 1]));
    return captions->list.items[number - 1];
}

struct caption *caption_of_word(struct captions *captions, const char *text)
{
    struct caption *caption = recall(captions, CAPTIONS_OF_WORDS, map_value_of(text));
    if (caption)
        return caption;
    escape_printable(&captions->text, text && *text ? text : "[unnamed]", false);
    return make(captions, CAPTIONS_OF_WORDS, map_value_of(text));
}

struct caption *caption_of_work(struct captions *captions, const struct trace_work *work)
{
    uint32_t detail = work->kind == WORK_KERNEL ? work->name
                      : work->kind == WORK_COPY ? work->direction
                                                : work->graph;
    uint64_t key = (uint64_t)work->kind << 32 | detail;
    struct caption *caption = recall(captions, CAPTIONS_OF_WORK, key);
    if (caption)
        return caption;
    struct totals_key row = {.event_kind = TRACE_WORK,
                             .work_kind = work->kind,
                             .name = work->name,
                             .graph = work->graph,
                             .direction = work->direction};
    struct translator *translator = translator_of(captions);
    uint32_t name = translate_key(translator, &row).name;
    escape_printable(&captions->text, definitions_string(translator->to, name), false);
    return make(captions, CAPTIONS_OF_WORK, key);
}

static struct caption *caption_of_path(struct captions *captions, enum caption_source source,
                                       uint32_t path, path_describer *describe)
{
    if (!path)
        return NULL;
    struct caption *caption = recall(captions, source, path);
    if (!caption) {
        describe(captions, translate_path(translator_of(captions), path));
        caption = make(captions, source, path);
    }
    return *caption->text ? caption : NULL;
}

static const struct stack_frame *users_frame(struct captions *captions, uint32_t path)
{
    stack_read(&captions->stack, captions->translator.to, path);
    fold_to_line(&captions->folder, &captions->stack);
    return captions->stack.frames.count ? captions->stack.frames.items : NULL;
}

static void describe_line(struct captions *captions, uint32_t path)
{
    const struct stack_frame *frame = users_frame(captions, path);
    if (!frame || !frame->file || frame->line == NONE32)
        return;
    escape_printable(&captions->text, frame->file, false);
    buffer_printf(&captions->text, ":%" PRIu32, frame->line);
}

static void describe_place(struct captions *captions, uint32_t path)
{
    const struct stack_frame *frame = users_frame(captions, path);
    if (frame)
        outline_append_title(&captions->text, frame, false);
}

static void describe_stack(struct captions *captions, uint32_t path)
{
    outline_read(&captions->stack, &captions->folder, captions->translator.to, path,
                 captions->is_full);
    for (size_t i = captions->stack.frames.count; i-- > 0;) {
        outline_append_title(&captions->text, &captions->stack.frames.items[i], captions->is_full);
        buffer_append_text(&captions->text, i ? "\n" : "");
    }
}

static void describe_regions(struct captions *captions, uint32_t path)
{
    stack_read(&captions->stack, captions->translator.to, path);
    for (size_t i = 0; i < captions->stack.frames.count; i++) {
        const char *name = captions->stack.frames.items[i].function;
        buffer_append_text(&captions->text, i ? " > " : "");
        escape_printable(&captions->text, name ? name : "", false);
    }
}

struct caption *caption_of_line(struct captions *captions, uint32_t path)
{
    return caption_of_path(captions, CAPTIONS_OF_LINES, path, describe_line);
}

struct caption *caption_of_stack(struct captions *captions, uint32_t path)
{
    return caption_of_path(captions, CAPTIONS_OF_STACKS, path, describe_stack);
}

struct caption *caption_of_place(struct captions *captions, uint32_t path)
{
    return caption_of_path(captions, CAPTIONS_OF_PLACES, path, describe_place);
}

struct caption *caption_of_regions(struct captions *captions, uint32_t path)
{
    return caption_of_path(captions, CAPTIONS_OF_REGIONS, path, describe_regions);
}

struct caption *caption_of_dimensions(struct captions *captions, const uint32_t dimensions[3])
{
    uint64_t x = dimensions[0], y = dimensions[1], z = dimensions[2];
    if (x == NONE32 || y == NONE32 || z == NONE32)
        return NULL;
    /* Larger ones, which CUDA does not allow, have no key of their own and are written anew. */
    uint64_t key = y <= UINT16_MAX && z <= UINT16_MAX ? x << 32 | y << 16 | z : NONE64;
    struct caption *caption = key == NONE64 ? NULL : recall(captions, CAPTIONS_OF_DIMENSIONS, key);
    if (caption)
        return caption;
    buffer_printf(&captions->text, "%" PRIu64 ",%" PRIu64 ",%" PRIu64, x, y, z);
    return make(captions, CAPTIONS_OF_DIMENSIONS, key);
}

const char *region_name(const struct definitions *definitions, uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    const struct trace_frame *frame =
        node ? definitions_get(definitions, TRACE_FRAME, node->frame) : NULL;
    return frame ? definitions_string(definitions, frame->function) : NULL;
}
