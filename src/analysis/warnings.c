#include "analysis/warnings.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

void warnings_deinit(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->list.count; i++) {
        free(warnings->list.items[i].id);
        free(warnings->list.items[i].message);
    }
    free(warnings->list.items);
    intern_deinit(&warnings->seen);
}

void warnings_add(struct warnings *warnings, const char *id, bool incomplete, const char *format,
                  ...)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t id_size = strlen(id) + 1;
    buffer_append(&text, id, id_size);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    bool added;
    uint32_t number = intern_add(&warnings->seen, text.data, text.size, &added);
    if (added)
        ARRAY_PUSH(&warnings->list,
                   (struct warning){xstrdup(id), xstrdup(buffer_text(&text) + id_size), false});
    warnings->list.items[number - 1].incomplete |= incomplete;
}
