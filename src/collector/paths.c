#include "collector/paths.h"

#include <stdlib.h>

#include "base/alloc.h"

typedef ARRAY(uint32_t) id_array;

static const struct trace_path *node_of(const struct paths *paths, uint32_t path)
{
    return definitions_get(paths->definitions, TRACE_PATH, path);
}

/* Puts the frames of `path` that lie below its ancestor `top` under `outer`. */
static uint32_t copy_below(struct paths *paths, uint32_t outer, uint32_t path, uint32_t top)
{
    id_array frames = {0};
    for (; path != top; path = node_of(paths, path)->parent)
        ARRAY_PUSH(&frames, node_of(paths, path)->frame);
    while (frames.count) {
        struct trace_path node = {.parent = outer, .frame = frames.items[--frames.count]};
        outer = definitions_add(paths->definitions, TRACE_PATH, &node);
    }
    free(frames.items);
    return outer;
}

void paths_deinit(struct paths *paths)
{
    map_deinit(&paths->grafts);
}

uint32_t paths_graft(struct paths *paths, uint32_t outer, uint32_t inner)
{
    if (!outer || !inner)
        return outer | inner;
    uint64_t key = (uint64_t)outer << 32 | inner;
    uint32_t path = (uint32_t)map_get(&paths->grafts, key);
    if (!path) {
        path = copy_below(paths, outer, inner, 0);
        map_put(&paths->grafts, key, path);
    }
    return path;
}

uint32_t paths_strip_common(struct paths *paths, uint32_t path, uint32_t other)
{
    /* A parent has a lower id, so the higher of the two is never the common ancestor. */
    uint32_t common = path;
    while (common != other) {
        if (common > other)
            common = node_of(paths, common)->parent;
        else
            other = node_of(paths, other)->parent;
    }
    return common ? copy_below(paths, 0, path, common) : path;
}
