/*
 * Samples that name no region are dealt out so that each region gets as many of each kernel's as
 * `report regions` gives it, and each instruction keeps its own total.
 */
#include "export/timemory/sample_graph.h"

#include <stdlib.h>

#include "analysis/apportion.h"
#include "analysis/select.h"
#include "analysis/stack.h"

/* How many samples of one kernel each region is still due. */
struct dues {
    ARRAY(uint32_t) regions;
    ARRAY(uint64_t) counts;
    /* From a region to its index, plus 1. */
    struct map places;
};

struct builder {
    struct sample_graph *graph;
    const struct definitions *definitions;
    /* From the run's definitions to themselves, for kernels' names. */
    struct translator names;
    /* From a kernel's name to its struct dues. */
    struct map dues;
    bool is_all_estimated;
};

static uint32_t node_of(struct builder *builder, uint32_t region, uint32_t instruction,
                        bool is_region)
{
    struct sample_graph *graph = builder->graph;
    uint32_t key[] = {region, instruction, is_region};
    uint32_t number = intern_find(&graph->keys, key, sizeof(key));
    if (number)
        return number - 1;

    bool is_root = is_region && !region;
    uint32_t outer = is_region ? path_parent(builder->definitions, region) : region;
    uint32_t parent = is_root ? 0 : node_of(builder, outer, 0, true);
    uint32_t index = intern_add(&graph->keys, key, sizeof(key), NULL) - 1;
    ARRAY_PUSH(&graph->nodes, (struct graph_node){.region = region,
                                                  .instruction = instruction,
                                                  .is_region = is_region,
                                                  .parent = parent});
    if (!is_root)
        ARRAY_PUSH(&graph->nodes.items[parent].children, index);
    return index;
}

static void add_to_node(struct graph_node *node, const struct graph_stall *more)
{
    for (size_t i = 0; i < node->stalls.count; i++) {
        struct graph_stall *sum = &node->stalls.items[i];
        if (sum->stall != more->stall)
            continue;
        bool is_known = sum->not_issued != NONE64 && more->not_issued != NONE64;
        sum->not_issued = is_known ? sum_of(sum->not_issued, more->not_issued) : NONE64;
        sum->count = sum_of(sum->count, more->count);
        return;
    }
    ARRAY_PUSH(&node->stalls, *more);
}

static void add(struct builder *builder, uint32_t region, uint32_t instruction,
                const struct graph_stall *stall, bool is_estimated)
{
    uint32_t index = node_of(builder, region, instruction, false);
    for (; index; index = builder->graph->nodes.items[index].parent) {
        struct graph_node *node = &builder->graph->nodes.items[index];
        add_to_node(node, stall);
        node->is_estimated |= is_estimated || builder->is_all_estimated;
    }
}

static struct dues *dues_of(struct builder *builder, uint32_t name)
{
    struct dues *dues = map_pointer_of(map_get(&builder->dues, name));
    if (!dues) {
        dues = xcalloc(1, sizeof(*dues));
        map_put(&builder->dues, name, map_value_of(dues));
    }
    return dues;
}

static struct dues *dues_of_row(struct builder *builder, const struct trace_samples *row)
{
    const struct trace_instruction *instruction =
        definitions_get(builder->definitions, TRACE_INSTRUCTION, row->key.instruction);
    uint32_t symbol = instruction ? instruction->function : 0;
    return dues_of(builder, translate_kernel_name(&builder->names, symbol));
}

static uint64_t *due_to(struct dues *dues, uint32_t region)
{
    if (!map_get(&dues->places, region)) {
        ARRAY_PUSH(&dues->regions, region);
        ARRAY_PUSH(&dues->counts, 0);
        map_put(&dues->places, region, dues->regions.count);
    }
    return &dues->counts.items[map_get(&dues->places, region) - 1];
}

static void add_measured(struct builder *builder, const struct trace_samples *row)
{
    uint64_t *due = due_to(dues_of_row(builder, row), row->key.region);
    *due -= MIN_OF(*due, row->count);
    add(builder, row->key.region, row->key.instruction,
        &(struct graph_stall){row->key.stall, row->count, row->not_issued}, false);
}

static void deal(struct builder *builder, const struct trace_samples *row)
{
    struct dues *dues = dues_of_row(builder, row);
    size_t count = dues->counts.count;
    AUTO_FREE uint64_t *parts = xcalloc(count, sizeof(*parts));
    AUTO_FREE uint64_t *not_issued = xcalloc(count, sizeof(*not_issued));
    apportion_from(row->count, dues->counts.items, count, parts);
    apportion(MIN_OF(row->not_issued, row->count), parts, count, not_issued);
    for (size_t i = 0; i < count; i++) {
        struct graph_stall stall = {row->key.stall, parts[i],
                                    row->not_issued == NONE64 ? NONE64 : not_issued[i]};
        if (parts[i])
            add(builder, dues->regions.items[i], row->key.instruction, &stall, true);
    }
}

static void add_samples(struct builder *builder, const struct samples *samples)
{
    const struct ledger *charges = &samples->charges;
    for (size_t i = 0; i < charges->samples.count; i++) {
        const struct totals_key *key = &charges->tally.rows.items[i].key;
        uint64_t *due = due_to(dues_of(builder, key->name), key->region);
        *due = sum_of(*due, charges->samples.items[i].count);
    }
    for (size_t i = 0; i < samples->rows.count; i++)
        if (samples->rows.items[i].key.attribution != SAMPLES_OF_PROCESS)
            add_measured(builder, &samples->rows.items[i]);
    for (size_t i = 0; i < samples->rows.count; i++)
        if (samples->rows.items[i].key.attribution == SAMPLES_OF_PROCESS)
            deal(builder, &samples->rows.items[i]);
}

static void builder_deinit(struct builder *builder)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&builder->dues, &position));) {
        struct dues *dues = map_pointer_of(entry->value);
        free(dues->regions.items);
        free(dues->counts.items);
        map_deinit(&dues->places);
        free(dues);
    }
    map_deinit(&builder->dues);
    translator_deinit(&builder->names);
}

void sample_graph_init(struct sample_graph *graph, struct open_process *process)
{
    CLEANUP(samples_deinit) struct samples samples = {0};
    struct totals *scanned = select_needs_scan(process->run) ? select_totals(process) : NULL;
    samples_add_process(&samples, process,
                        scanned ? scanned : trace_reader_totals(process->reader));
    totals_destroy(scanned);

    struct definitions *definitions = process->translator.to;
    CLEANUP(builder_deinit)
    struct builder builder = {
        .graph = graph,
        .definitions = definitions,
        .names = {.from = definitions, .to = definitions},
        .is_all_estimated = samples.is_scaled || process->record->has_estimated_regions,
    };
    add_samples(&builder, &samples);
}

void sample_graph_deinit(struct sample_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        free(graph->nodes.items[i].children.items);
        free(graph->nodes.items[i].stalls.items);
    }
    free(graph->nodes.items);
    intern_deinit(&graph->keys);
}
