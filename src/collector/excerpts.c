#include "collector/excerpts.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/system.h"

enum {
    LINES_AROUND = 3,
    LARGEST_FILE = 8 << 20,
    LONGEST_LINE = 400,
};

struct source_file {
    struct buffer text;
    /* Empty for a file that is of no use. */
    ARRAY(struct bytes) lines;
};

static void split_lines(struct source_file *file)
{
    for (const char *next = buffer_text(&file->text); *next; next += *next == '\n') {
        size_t length = strcspn(next, "\n");
        size_t shown = length - (length && next[length - 1] == '\r');
        ARRAY_PUSH(&file->lines, (struct bytes){next, MIN_OF(shown, (size_t)LONGEST_LINE)});
        next += length;
    }
}

static struct source_file *read_file(struct trace_writer *writer, const char *path,
                                     uint64_t compiled_size)
{
    struct source_file *file = xcalloc(1, sizeof(*file));
    /* A relative path is relative to wherever the compiler ran. */
    if (path[0] != '/' || !system_read_regular_file(path, LARGEST_FILE, &file->text))
        return file;
    if (!compiled_size || compiled_size == file->text.size) {
        split_lines(file);
        return file;
    }
    AUTO_FREE char *message = xasprintf(
        "%s has changed since it was compiled, so its text is not shown; build again", path);
    trace_writer_add_notice(writer,
                            &(struct trace_notice){"source-changed", message, SEVERITY_WARNING});
    return file;
}

void excerpts_add(struct excerpts *excerpts, uint32_t path, uint64_t compiled_size, uint32_t line)
{
    struct definitions *definitions = trace_writer_definitions(excerpts->writer);
    if (!path || !line)
        return;
    struct source_file *file = map_pointer_of(map_get(&excerpts->files, path));
    if (!file) {
        file = read_file(excerpts->writer, definitions_string(definitions, path), compiled_size);
        map_put(&excerpts->files, path, map_value_of(file));
    }
    size_t last = MIN_OF((size_t)line + LINES_AROUND, file->lines.count);
    for (uint32_t near = line > LINES_AROUND ? line - LINES_AROUND : 1; near <= last; near++) {
        struct bytes text = file->lines.items[near - 1];
        struct trace_source_line stored = {
            .file = path,
            .text = definitions_add_text(definitions, text.data, text.size),
            .line = near,
        };
        definitions_add(definitions, TRACE_SOURCE_LINE, &stored);
    }
}

void excerpts_deinit(struct excerpts *excerpts)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&excerpts->files, &position));) {
        struct source_file *file = map_pointer_of(entry->value);
        buffer_deinit(&file->text);
        free(file->lines.items);
        free(file);
    }
    map_deinit(&excerpts->files);
}
