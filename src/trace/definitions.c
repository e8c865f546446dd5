#include "trace/definitions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/schema.h"

struct store {
    struct intern values;
    /* From a file's id, which may be sparse, to one in `values`. Empty when the two are equal. */
    struct map places;
    uint32_t highest;
};

struct definitions {
    struct store stores[TRACE_DEFINITION_KIND_COUNT];
};

struct definitions *definitions_create(void)
{
    return xcalloc(1, sizeof(struct definitions));
}

void definitions_destroy(struct definitions *definitions)
{
    if (!definitions)
        return;
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        intern_deinit(&definitions->stores[kind].values);
        map_deinit(&definitions->stores[kind].places);
    }
    free(definitions);
}

static uint32_t add(struct store *store, const void *value, size_t size)
{
    uint32_t id = intern_add(&store->values, value, size, NULL);
    store->highest = store->values.count;
    return id;
}

uint32_t definitions_add_text(struct definitions *definitions, const char *text, size_t length)
{
    return length ? add(&definitions->stores[TRACE_STRING], text, length) : 0;
}

uint32_t definitions_add_string(struct definitions *definitions, const char *text_or_null)
{
    return text_or_null ? definitions_add_text(definitions, text_or_null, strlen(text_or_null)) : 0;
}

uint32_t definitions_add(struct definitions *definitions, enum trace_definition_kind kind,
                         const void *value)
{
    return add(&definitions->stores[kind], value, schema_of(CHUNK_DEFINITIONS + kind)->size);
}

uint32_t definitions_extend_path(struct definitions *definitions, uint32_t parent,
                                 const struct trace_frame *frame)
{
    struct trace_path path = {parent, definitions_add(definitions, TRACE_FRAME, frame)};
    return definitions_add(definitions, TRACE_PATH, &path);
}

uint32_t definitions_enter_graph(struct definitions *definitions, uint32_t replay_path,
                                 uint32_t graph, bool is_list)
{
    const struct trace_graph *defined = definitions_get(definitions, TRACE_GRAPH, graph);
    AUTO_FREE char *name = xasprintf("graph %" PRIu32, defined->number);
    struct trace_frame frame = {
        .offset = NONE64,
        .function = definitions_add_string(definitions, is_list ? "command list" : name),
        .line = NONE32,
        .kind = FRAME_GRAPH,
    };
    return definitions_extend_path(definitions, replay_path, &frame);
}

void definitions_place(struct definitions *definitions, enum trace_definition_kind kind,
                       uint32_t id, const void *value, size_t size)
{
    struct store *store = &definitions->stores[kind];
    map_put(&store->places, id, intern_add(&store->values, value, size, NULL));
    store->highest = MAX_OF(store->highest, id);
}

uint32_t definitions_count(const struct definitions *definitions, enum trace_definition_kind kind)
{
    return definitions->stores[kind].highest;
}

static const void *get(const struct store *store, uint32_t id, size_t *size)
{
    if (store->places.count)
        id = (uint32_t)map_get(&store->places, id);
    return id && id <= store->values.count ? intern_get(&store->values, id, size) : NULL;
}

const char *definitions_string(const struct definitions *definitions, uint32_t id)
{
    return get(&definitions->stores[TRACE_STRING], id, NULL);
}

size_t definitions_string_length(const struct definitions *definitions, uint32_t id)
{
    size_t length = 0;
    get(&definitions->stores[TRACE_STRING], id, &length);
    return length;
}

const void *definitions_get(const struct definitions *definitions, enum trace_definition_kind kind,
                            uint32_t id)
{
    return get(&definitions->stores[kind], id, NULL);
}
