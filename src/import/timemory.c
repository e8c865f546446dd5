/*
 * timemory > cupti_pcsampling > ranks[] > graph[]: nodes in depth-first order. A node with children
 * is a region, whose own counts only repeat theirs. Any other has samples.
 *
 * Keys come in any order, and a process needs its rank first. So one rank's nodes are kept, without
 * their empty stalls, until its object ends.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "import/import.h"
#include "import/timemory_node.h"

enum depth {
    DEPTH_TOOL = 1,
    DEPTH_COMPONENT,
    DEPTH_RANKS,
    DEPTH_RANK,
    DEPTH_IN_RANK,
    DEPTH_NODE,
};

struct rank {
    /* NONE64 until they are read. */
    uint64_t number, graph_size;
    uint64_t dropped, full_buffers;
    bool has_graph;
    ARRAY(struct timemory_node) nodes;
    struct intern texts;
};

struct importer {
    const char *path;
    const struct import_target *target;
    struct rank rank;
    bool has_component;
    size_t rank_count;
};

static void start_rank(struct rank *rank)
{
    for (size_t i = 0; i < rank->nodes.count; i++)
        timemory_node_deinit(&rank->nodes.items[i]);
    free(rank->nodes.items);
    intern_deinit(&rank->texts);
    *rank = (struct rank){.number = NONE64, .graph_size = NONE64};
}

static uint32_t define_source(struct definitions *definitions, const struct timemory_node *node)
{
    uint32_t path = 0;
    for (size_t i = 0; i < node->source.count; i++) {
        const struct timemory_frame *place = &node->source.items[i];
        struct trace_frame frame = {
            .offset = NONE64,
            .function = definitions_add_string(definitions, place->function),
            .file = definitions_add_string(definitions, place->file),
            .line = place->line,
            .kind = FRAME_KERNEL,
            .flags = i ? FRAME_INLINED : 0,
        };
        path = definitions_extend_path(definitions, path, &frame);
        struct trace_source_line line = {
            frame.file, definitions_add_string(definitions, place->text), place->line};
        if (place->text && frame.file)
            definitions_add(definitions, TRACE_SOURCE_LINE, &line);
    }
    return path;
}

static uint32_t define_region(struct definitions *definitions, uint32_t parent,
                              const struct timemory_node *node)
{
    struct trace_frame frame = {
        .offset = NONE64,
        .function = definitions_add_string(definitions, node->name),
        .module = definitions_add_string(definitions, node->domain),
        .line = NONE32,
        .kind = FRAME_REGION,
    };
    return definitions_extend_path(definitions, parent, &frame);
}

static void write_samples(struct trace_writer *writer, uint32_t region,
                          const struct timemory_node *node)
{
    struct definitions *definitions = trace_writer_definitions(writer);
    struct trace_instruction instruction = {
        .cubin = node->cubin,
        .offset = node->has_address ? node->offset : NONE64,
        .function = definitions_add_string(definitions, node->function),
        .function_index = (uint32_t)node->function_index,
        .source = define_source(definitions, node),
    };
    struct trace_samples samples = {
        .key.instruction = definitions_add(definitions, TRACE_INSTRUCTION, &instruction),
        .key.region = region,
        .key.attribution = SAMPLES_OF_REGION,
    };
    for (size_t i = 0; i < node->stalls.count; i++) {
        const struct timemory_stall *given = &node->stalls.items[i];
        struct trace_stall stall = {given->index, definitions_add_string(definitions, given->name)};
        samples.key.stall = stall.name ? definitions_add(definitions, TRACE_STALL, &stall) : 0;
        samples.count = given->count;
        samples.not_issued = given->not_issued;
        trace_writer_add_samples(writer, &samples);
    }
}

static void write_nodes(struct trace_writer *writer, struct rank *rank)
{
    /* By depth: the region that a node is in. */
    AUTO_FREE uint32_t *regions = xcalloc(rank->nodes.count + 1, sizeof(*regions));
    bool is_measured = true;
    for (size_t i = 0; i < rank->nodes.count; i++) {
        const struct timemory_node *node = &rank->nodes.items[i];
        if (i + 1 < rank->nodes.count && node[1].depth > node->depth) {
            regions[node->depth + 1] =
                define_region(trace_writer_definitions(writer), regions[node->depth], node);
            continue;
        }
        rank->dropped += MIN_OF(node->dropped, INT64_MAX - rank->dropped);
        if (node->stalls.count) {
            write_samples(writer, regions[node->depth], node);
            is_measured &= node->is_measured;
        }
    }
    /* timemory does not wait for the device, so samples can go to a later region than their own. */
    if (!is_measured)
        trace_writer_add_property(writer,
                                  &(struct trace_property){PROPERTY_REGIONS_ESTIMATED, "1"});
}

static struct error *finish_rank(struct importer *importer, const struct json_value *value)
{
    struct rank *rank = &importer->rank;
    TRY(json_expect(value, JSON_OBJECT));
    if (!rank->has_graph)
        return json_error(value, "the rank that starts here has no \"graph\"");
    if (rank->graph_size != NONE64 && rank->graph_size != rank->nodes.count)
        return json_error(value, "\"graph_size\" is %" PRIu64 ", but the graph has %zu nodes",
                          rank->graph_size, rank->nodes.count);

    struct trace_identity identity = {
        .host = "",
        .pid = NONE32,
        .rank = (uint32_t)rank->number,
        .start_time = clock_read(CLOCK_REALTIME),
    };
    struct trace_writer *writer;
    TRY(import_create_writer(importer->path, importer->target, identity, &writer));
    write_nodes(writer, rank);
    import_write_loss(writer, LOSS_SAMPLES_DROPPED, rank->dropped);
    import_write_loss(writer, LOSS_SAMPLE_BUFFER_FULL, rank->full_buffers);
    struct error *error =
        trace_writer_flush(writer, &(struct trace_status){NONE64, NONE64, PROCESS_ENDED, NONE64});
    trace_writer_destroy(writer);
    start_rank(rank);
    importer->rank_count++;
    return error;
}

static struct error *finish_node(struct rank *rank, const struct json_value *value)
{
    uint64_t deepest = rank->nodes.count ? rank->nodes.items[rank->nodes.count - 1].depth + 1 : 0;
    ARRAY_PUSH(&rank->nodes, (struct timemory_node){0});
    struct timemory_node *node = &rank->nodes.items[rank->nodes.count - 1];
    TRY(timemory_node_read(value, &rank->texts, node));
    if (node->depth > deepest)
        return json_error(value, "a node of depth %" PRIu64 " has no parent", node->depth);
    return NULL;
}

static bool has_key(const struct json_value *value, const char *key)
{
    return strcmp(value->key, key) == 0;
}

static struct error *finish_in_rank(struct rank *rank, const struct json_value *value)
{
    if (has_key(value, "rank"))
        return json_number(value, NONE32 - 1, &rank->number);
    if (has_key(value, "graph_size"))
        return json_number(value, NONE32, &rank->graph_size);
    if (has_key(value, "kernpath")) {
        TRY(json_get_number(value, "dropped_samples", INT64_MAX, &rank->dropped));
        return json_get_number(value, "full_buffers", INT64_MAX, &rank->full_buffers);
    }
    rank->has_graph = true;
    return json_expect(value, JSON_ARRAY);
}

static struct error *finish_tool(const struct importer *importer, const struct json_value *value)
{
    if (!importer->has_component)
        return json_error(value, "this timemory file has no \"cupti_pcsampling\"; import "
                                 "cupti_pcsampling.json");
    if (!importer->rank_count)
        return json_error(value, "\"cupti_pcsampling\" has no \"ranks\"; import "
                                 "cupti_pcsampling.json, not cupti_pcsampling.tree.json");
    return NULL;
}

static struct error *finish(const struct json_value *value, void *context)
{
    struct importer *importer = context;
    switch (value->depth) {
    case DEPTH_TOOL:
        return finish_tool(importer, value);
    case DEPTH_COMPONENT:
        importer->has_component = true;
        return json_expect(value, JSON_OBJECT);
    case DEPTH_RANKS:
        return json_expect(value, JSON_ARRAY);
    case DEPTH_RANK:
        return finish_rank(importer, value);
    case DEPTH_IN_RANK:
        return finish_in_rank(&importer->rank, value);
    case DEPTH_NODE:
        return finish_node(&importer->rank, value);
    default:
        return NULL;
    }
}

static enum json_choice choose(const struct json_value *value, void *context)
{
    (void)context;
    static const char *const way[] = {"", "timemory", "cupti_pcsampling", "ranks", "", "graph"};
    if (value->depth == DEPTH_NODE)
        return JSON_TAKE;
    if (has_key(value, way[value->depth]))
        return JSON_ENTER;
    bool is_wanted =
        has_key(value, "rank") || has_key(value, "graph_size") || has_key(value, "kernpath");
    return value->depth == DEPTH_IN_RANK && is_wanted ? JSON_TAKE : JSON_SKIP;
}

static struct error *timemory_import(const char *path, const struct import_target *target)
{
    struct importer importer = {.path = path, .target = target};
    start_rank(&importer.rank);
    struct error *error = json_read(path, &(struct json_visitor){choose, finish}, &importer);
    start_rank(&importer.rank);
    return error;
}

const struct import_format timemory_import_format = {
    .name = "timemory",
    .summary = "the JSON of timemory's cupti_pcsampling component",
    .key = "timemory",
    .read = timemory_import,
};
