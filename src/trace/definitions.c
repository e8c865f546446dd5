#include "trace/definitions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/record_set.h"
#include "trace/schema.h"

enum {
    PAGE_IDS = 8,
};

/* For neighbouring ids of a file: their own ids in the store, or 0. */
struct page {
    uint32_t places[PAGE_IDS];
};

struct store {
    /* Of every kind but strings. */
    struct record_set records;
    /*
     * A file's ids may be sparse, but mostly come in runs. The map goes from a page's number to its
     * index plus 1. Both are empty when the ids are the store's own.
     */
    ARRAY(struct page) pages;
    struct map page_places;
    uint32_t highest;
};

struct definitions {
    struct intern strings;
    struct store stores[TRACE_DEFINITION_KIND_COUNT];
};

struct definitions *definitions_create(void)
{
    struct definitions *definitions = xcalloc(1, sizeof(*definitions));
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++)
        definitions->stores[kind].records.size = schema_of(CHUNK_DEFINITIONS + kind)->size;
    return definitions;
}

void definitions_destroy(struct definitions *definitions)
{
    if (!definitions)
        return;
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        record_set_deinit(&definitions->stores[kind].records);
        free(definitions->stores[kind].pages.items);
        map_deinit(&definitions->stores[kind].page_places);
    }
    intern_deinit(&definitions->strings);
    free(definitions);
}

static uint32_t note_id(struct store *store, uint32_t id)
{
    store->highest = MAX_OF(store->highest, id);
    return id;
}

uint32_t definitions_add_text(struct definitions *definitions, const char *text, size_t length)
{
    if (!length)
        return 0;
    return note_id(&definitions->stores[TRACE_STRING],
                   intern_add(&definitions->strings, text, length, NULL));
}

uint32_t definitions_add_string(struct definitions *definitions, const char *text_or_null)
{
    return text_or_null ? definitions_add_text(definitions, text_or_null, strlen(text_or_null)) : 0;
}

uint32_t definitions_add(struct definitions *definitions, enum trace_definition_kind kind,
                         const void *value)
{
    struct store *store = &definitions->stores[kind];
    return note_id(store, record_set_add(&store->records, value));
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

static struct page *find_page(const struct store *store, uint32_t id)
{
    uint64_t place = map_get(&store->page_places, id / PAGE_IDS);
    return place ? &store->pages.items[place - 1] : NULL;
}

void definitions_place(struct definitions *definitions, enum trace_definition_kind kind,
                       uint32_t id, const void *value, size_t size)
{
    struct store *store = &definitions->stores[kind];
    struct page *page = find_page(store, id);
    if (!page) {
        ARRAY_PUSH(&store->pages, (struct page){0});
        map_put(&store->page_places, id / PAGE_IDS, store->pages.count);
        page = &store->pages.items[store->pages.count - 1];
    }
    page->places[id % PAGE_IDS] = kind == TRACE_STRING
                                      ? intern_add(&definitions->strings, value, size, NULL)
                                      : record_set_add(&store->records, value);
    note_id(store, id);
}

uint32_t definitions_count(const struct definitions *definitions, enum trace_definition_kind kind)
{
    return definitions->stores[kind].highest;
}

static uint32_t own_id(const struct store *store, uint32_t id)
{
    if (!store->pages.count)
        return id;
    const struct page *page = find_page(store, id);
    return page ? page->places[id % PAGE_IDS] : 0;
}

static const char *get_string(const struct definitions *definitions, uint32_t id, size_t *length)
{
    id = own_id(&definitions->stores[TRACE_STRING], id);
    return id && id <= definitions->strings.count ? intern_get(&definitions->strings, id, length)
                                                  : NULL;
}

const char *definitions_string(const struct definitions *definitions, uint32_t id)
{
    return get_string(definitions, id, NULL);
}

size_t definitions_string_length(const struct definitions *definitions, uint32_t id)
{
    size_t length = 0;
    get_string(definitions, id, &length);
    return length;
}

const void *definitions_get(const struct definitions *definitions, enum trace_definition_kind kind,
                            uint32_t id)
{
    if (kind == TRACE_STRING)
        return definitions_string(definitions, id);
    const struct store *store = &definitions->stores[kind];
    return record_set_get(&store->records, own_id(store, id));
}
