#include "analysis/source_text.h"

#include <stdlib.h>

struct place {
    const char *file;
    uint64_t line;
};

void source_text_init(struct source_text *text, const struct definitions *definitions)
{
    for (uint32_t id = 1; id <= definitions_count(definitions, TRACE_SOURCE_LINE); id++) {
        const struct trace_source_line *line = definitions_get(definitions, TRACE_SOURCE_LINE, id);
        const char *content = definitions_string(definitions, line->text);
        struct place place = {definitions_string(definitions, line->file), line->line};
        bool is_new;
        intern_add(&text->places, &place, sizeof(place), &is_new);
        if (is_new)
            ARRAY_PUSH(&text->lines, content ? content : "");
    }
}

void source_text_deinit(struct source_text *text)
{
    intern_deinit(&text->places);
    free(text->lines.items);
}

const char *source_text_find(const struct source_text *text, const char *file, uint32_t line)
{
    uint32_t id = intern_find(&text->places, &(struct place){file, line}, sizeof(struct place));
    return id ? text->lines.items[id - 1] : NULL;
}
