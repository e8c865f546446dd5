/* The resources that give names, frames and source text. */
#include <stdlib.h>

#include "analysis/fold.h"
#include "export/html/parts.h"
#include "render/short_names.h"

enum {
    SHORT_NAME_WIDTH = 60,
};

static int compare_lines(const void *left, const void *right)
{
    const struct trace_source_line *a = left, *b = right;
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

void source_append(struct buffer *out, const struct run *run)
{
    size_t count = definitions_count(run->definitions, TRACE_SOURCE_LINE);
    AUTO_FREE struct trace_source_line *lines = xcalloc(count, sizeof(*lines));
    for (size_t i = 0; i < count; i++)
        memcpy(&lines[i], definitions_get(run->definitions, TRACE_SOURCE_LINE, i + 1),
               sizeof(*lines));
    qsort(lines, count, sizeof(*lines), compare_lines);

    buffer_append_text(out, "{\"files\":[");
    for (size_t i = 0; i < count; i++) {
        bool starts_file = !i || lines[i].file != lines[i - 1].file;
        if (starts_file) {
            buffer_append_text(out, i ? "]},{\"file\":" : "{\"file\":");
            json_append_text(out, run_string(run, lines[i].file));
        }
        buffer_printf(out, "%s[%u,", starts_file ? ",\"lines\":[" : ",", lines[i].line);
        json_append_text(out, lines[i].text ? run_string(run, lines[i].text) : "");
        buffer_append_byte(out, ']');
    }
    buffer_append_text(out, count ? "]}]}" : "]}");
}

static void add_kernels(struct short_names *names, const struct terminal *terminal,
                        const struct run *run, const struct tally *tally)
{
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct totals_key *key = &tally->rows.items[i].key;
        if (key->event_kind == TRACE_WORK && key->work_kind == WORK_KERNEL && key->name)
            short_names_add(names, terminal, run_string(run, key->name));
    }
}

void short_names_append(struct buffer *out, const struct run *run, const struct run *base)
{
    struct terminal terminal = {.unicode = true};
    AUTO_SHORT_NAMES struct short_names names = {0};
    add_kernels(&names, &terminal, run, &run->totals);
    add_kernels(&names, &terminal, run, &run->samples.charges.tally);
    if (base)
        add_kernels(&names, &terminal, base, &base->totals);
    short_names_fit(&names, &terminal, SHORT_NAME_WIDTH);
    buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < names.wholes.count; i++) {
        const char *whole = intern_get(&names.wholes, i + 1, NULL);
        json_separate(out, i);
        json_append_text(out, whole);
        buffer_append_byte(out, ':');
        json_append_text(out, short_names_get(&names, whole));
    }
    buffer_append_byte(out, '}');
}

/* Four lists by path id, which start with the empty path, and the frames. */
struct path_lists {
    struct buffer parent, frame, shown, line, frames;
    /* From a frame's id to its index in `frames`, plus 1. */
    struct map places;
    struct folder folder;
};

static uint64_t place_of_frame(struct path_lists *lists, const struct stack_frame *frame)
{
    if (!map_get(&lists->places, frame->id)) {
        buffer_append_text(&lists->frames, lists->places.count ? ",{" : "{");
        json_append_frame(&lists->frames, frame);
        buffer_append_byte(&lists->frames, '}');
        map_put(&lists->places, frame->id, lists->places.count + 1);
    }
    return map_get(&lists->places, frame->id) - 1;
}

static void put_item(struct buffer *list, uint64_t number)
{
    buffer_append_byte(list, ',');
    json_append_number(list, number);
}

static void add_path(struct path_lists *lists, uint32_t parent, const struct stack *stack)
{
    AUTO_FREE bool *marks = fold_marks(&lists->folder, stack);
    put_item(&lists->parent, parent);
    put_item(&lists->frame, place_of_frame(lists, &stack->frames.items[stack->frames.count - 1]));
    put_item(&lists->line, fold_line_place(stack, marks));
    buffer_append_text(&lists->shown, ",[");
    for (size_t i = 0, count = 0; i < stack->frames.count; i++) {
        if (marks[i]) {
            json_separate(&lists->shown, count++);
            json_append_number(&lists->shown, i);
        }
    }
    buffer_append_byte(&lists->shown, ']');
}

static void move_list(struct buffer *out, const char *start, struct buffer *list)
{
    buffer_append_text(out, start);
    buffer_append(out, list->data, list->size);
    buffer_append_byte(out, ']');
    buffer_deinit(list);
}

void paths_append(struct buffer *out, const struct open_process *process)
{
    struct translator translator = {.from = process->definitions, .to = definitions_create()};
    struct path_lists lists = {0};
    AUTO_STACK struct stack stack = {0};
    for (uint32_t id = 1; id <= definitions_count(process->definitions, TRACE_PATH); id++) {
        stack_read(&stack, translator.to, translate_path(&translator, id));
        add_path(&lists, path_parent(process->definitions, id), &stack);
    }
    move_list(out, "{\"frames\":[", &lists.frames);
    move_list(out, ",\"parent\":[0", &lists.parent);
    move_list(out, ",\"frame\":[null", &lists.frame);
    move_list(out, ",\"shown\":[[]", &lists.shown);
    move_list(out, ",\"line\":[null", &lists.line);
    buffer_append_byte(out, '}');
    map_deinit(&lists.places);
    folder_deinit(&lists.folder);
    translator_deinit(&translator);
    definitions_destroy(translator.to);
}
