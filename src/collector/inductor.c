#include "collector/inductor.h"

#include <stdbool.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/inductor.h"
#include "base/system.h"

#define SOURCES_MARK "Source Nodes: ["

enum {
    /* They can be megabytes each. */
    MAX_TEXTS = 16,
    LARGEST_TEXT = 64 << 20,
};

void inductor_deinit(struct inductor *inductor)
{
    map_deinit_freeing(&inductor->texts);
}

static const char *text_of(struct inductor *inductor, uint32_t file, const char *path)
{
    char *text = map_pointer_of(map_get(&inductor->texts, file));
    if (text)
        return text;
    if (inductor->texts.count == MAX_TEXTS)
        map_deinit_freeing(&inductor->texts);
    struct buffer contents = {0};
    system_read_regular_file(path, LARGEST_TEXT, &contents);
    text = buffer_release(&contents);
    map_put(&inductor->texts, file, map_value_of(text));
    return text;
}

static const char *find_in_line(const char *line, const char *word)
{
    return memmem(line, strcspn(line, "\n"), word, strlen(word));
}

/* What may stand between the comment and its launch. */
static bool prepares_launch(const char *line)
{
    return line[strspn(line, " ")] == '#' || find_in_line(line, " = get_raw_stream(") ||
           find_in_line(line, "numel = ") || find_in_line(line, "workspace");
}

char *inductor_find_sources(struct inductor *inductor, uint32_t file, const char *path,
                            uint32_t line)
{
    if (!is_inductor_module(path))
        return NULL;
    const char *text = text_of(inductor, file, path), *sources = NULL;
    for (uint32_t number = 1; number < line && *text; number++) {
        const char *mark = find_in_line(text, SOURCES_MARK);
        if (mark)
            sources = mark + strlen(SOURCES_MARK);
        else if (!prepares_launch(text) || find_in_line(text, ".run("))
            sources = NULL;
        text = strchrnul(text, '\n');
        text += *text != '\0';
    }
    size_t length = sources && *text ? strcspn(sources, "]\n") : 0;
    return length ? xstrndup(sources, length) : NULL;
}
