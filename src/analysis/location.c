#include "analysis/location.h"

#include <inttypes.h>
#include <stdlib.h>

void locations_deinit(struct locations *locations)
{
    map_deinit_freeing(&locations->texts);
    folder_deinit(&locations->folder);
}

/* Empty when no line is known. */
static char *describe(struct folder *folder, const struct definitions *definitions, uint32_t path)
{
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, definitions, path);
    fold_to_line(folder, &stack);
    const struct stack_frame *frame = stack.frames.count ? stack.frames.items : NULL;
    if (!frame || !frame->file || frame->line == NONE32)
        return xstrdup("");
    return xasprintf("%s:%" PRIu32, frame->file, frame->line);
}

const char *locations_find(struct locations *locations, const struct definitions *definitions,
                           uint32_t path)
{
    char *text = map_pointer_of(map_get(&locations->texts, path));
    if (!text) {
        text = describe(&locations->folder, definitions, path);
        map_put(&locations->texts, path, map_value_of(text));
    }
    return *text ? text : NULL;
}
