/*
 * The JSON of timemory's cupti_pcsampling component. A rank's graph is a list in depth-first order.
 * A node's stalls are an array of fixed size, which its serializer, cereal, writes as an object
 * with the keys value0, value1 and so on; a reason's slot is its index.
 *
 * timemory adds up all the instructions that have one label. Here each keeps its own node. What the
 * format has no place for goes under the key "kernpath", which cereal passes over.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/recorded.h"
#include "analysis/source_text.h"
#include "analysis/stack.h"
#include "base/escape.h"
#include "base/hash.h"
#include "export/export.h"
#include "export/timemory/sample_graph.h"

#define UNKNOWN "<unknown>"

enum {
    /* timemory reads this many. Later GPUs have more reasons. */
    LEAST_SLOTS = 38,
    MOST_SLOTS_BY_INDEX = 256,
};

struct exporter {
    struct run *run;
    FILE *stream;
    struct translator names;
    struct source_text source;
    /* Each slot's reason, or NULL; and from a stall to its slot, plus 1. */
    ARRAY(const char *) slots;
    struct map slots_by_stall;
    size_t ranks_written;
    /* Of the rank that is being written. */
    const struct sample_graph *graph;
    char marker[32];
    bool is_per_line, has_region_totals, has_nodes;
};

/* Two kinds of GPU can give one index to different reasons. The second gets a slot at the end. */
static void assign_slot(struct exporter *exporter, uint32_t id)
{
    const struct trace_stall *stall = definitions_get(exporter->run->definitions, TRACE_STALL, id);
    const char *name = stall ? run_string(exporter->run, stall->name) : NULL;
    size_t slot = name && stall->index < MOST_SLOTS_BY_INDEX ? stall->index : exporter->slots.count;
    if (slot < exporter->slots.count && exporter->slots.items[slot])
        slot = exporter->slots.count;
    ARRAY_EXTEND(&exporter->slots, slot + 1);
    exporter->slots.items[slot] = name ? name : STALL_OTHER;
    map_put(&exporter->slots_by_stall, id, slot + 1);
}

static void assign_slots(struct exporter *exporter)
{
    ARRAY_EXTEND(&exporter->slots, LEAST_SLOTS);
    for (size_t id = 1; id <= definitions_count(exporter->run->definitions, TRACE_STALL); id++)
        assign_slot(exporter, id);
    for (size_t i = 0; i < exporter->run->samples.rows.count; i++) {
        if (!exporter->run->samples.rows.items[i].key.stall) {
            assign_slot(exporter, 0);
            break;
        }
    }
}

static void append_member(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, ", \"%s\": ", key);
    escape_json(out, text ? text : "");
}

static const struct trace_instruction *instruction_of(const struct exporter *exporter,
                                                      const struct graph_node *node)
{
    static const struct trace_instruction none;
    const struct trace_instruction *found =
        definitions_get(exporter->run->definitions, TRACE_INSTRUCTION, node->instruction);
    return found ? found : &none;
}

static const char *function_of(const struct exporter *exporter, const struct graph_node *node)
{
    const char *name = run_string(exporter->run, instruction_of(exporter, node)->function);
    return name ? name : UNKNOWN;
}

static char *label_of(struct exporter *exporter, const struct graph_node *node)
{
    const struct definitions *definitions = exporter->run->definitions;
    if (node->is_region) {
        const char *name = path_frame(definitions, node->region).function;
        return xstrdup(name ? name : "");
    }
    const struct trace_instruction *instruction = instruction_of(exporter, node);
    struct stack_frame place = {0};
    if (exporter->is_per_line && instruction->source)
        place = path_frame(definitions, instruction->source);
    if (!place.file || place.line == NONE32)
        return xstrdup(function_of(exporter, node));
    uint32_t kernel = translate_kernel_name(&exporter->names, instruction->function);
    return xasprintf("%s/%s:%" PRIu32, run_string(exporter->run, kernel), place.file, place.line);
}

static void append_stalls(const struct exporter *exporter, struct buffer *out,
                          const struct graph_stall *slots)
{
    buffer_append_text(out, ", \"stalls\": {");
    for (size_t slot = 0; slot < exporter->slots.count; slot++) {
        const char *name = exporter->slots.items[slot];
        buffer_printf(out, "%s\"value%zu\": {\"index\": %zu", slot ? ", " : "", slot, slot);
        append_member(out, "name", name ? name : UNKNOWN);
        buffer_printf(out, ", \"samples\": %" PRIu64, slots[slot].count);
        if (slots[slot].count && slots[slot].not_issued != NONE64)
            buffer_printf(out, ", \"kernpath\": {\"not_issued\": %" PRIu64 "}",
                          slots[slot].not_issued);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, '}');
}

static void append_entry(const struct exporter *exporter, struct buffer *out,
                         const struct graph_node *node)
{
    AUTO_FREE struct graph_stall *slots = xcalloc(exporter->slots.count, sizeof(*slots));
    uint64_t total = 0;
    bool has_counts = !node->is_region || exporter->has_region_totals;
    for (size_t i = 0; has_counts && i < node->stalls.count; i++) {
        const struct graph_stall *stall = &node->stalls.items[i];
        uint64_t slot = map_get(&exporter->slots_by_stall, stall->stall);
        /* A trace that is still growing can have gained a reason since the slots were given. */
        if (slot) {
            slots[slot - 1] = *stall;
            total = sum_of(total, stall->count);
        }
    }

    const struct trace_instruction *instruction = instruction_of(exporter, node);
    buffer_printf(
        out,
        ", \"entry\": {\"laps\": %" PRIu64 ", \"value\": {\"samples\": %" PRIu64
        ", \"cubin_id\": %" PRIu64 ", \"pc_offset\": %" PRIu64 ", \"func_index\": %" PRIu32,
        total, total, instruction->cubin, instruction->offset, instruction->function_index);
    append_member(out, "func_name", function_of(exporter, node));
    append_stalls(exporter, out, slots);
    buffer_append_text(out, "}, \"repr_data\": [");
    for (size_t slot = 0, written = 0; slot < exporter->slots.count; slot++)
        if (exporter->slots.items[slot])
            buffer_printf(out, "%s%" PRIu64, written++ ? ", " : "", slots[slot].count);
    buffer_printf(out, "], \"repr_display\": \"%" PRIu64 "\"}", total);
}

static void append_source(const struct exporter *exporter, struct buffer *out, uint32_t path)
{
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, exporter->run->definitions, path);
    buffer_append_text(out, ", \"source\": [");
    for (size_t i = 0; i < stack.frames.count; i++) {
        const struct stack_frame *frame = &stack.frames.items[i];
        buffer_printf(out, "%s{\"line\": %" PRIu32, i ? ", " : "",
                      frame->line == NONE32 ? 0 : frame->line);
        append_member(out, "file", frame->file);
        append_member(out, "function", frame->function);
        const char *text = source_text_find(&exporter->source, frame->file, frame->line);
        if (text)
            append_member(out, "text", text);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

static void append_extras(const struct exporter *exporter, struct buffer *out,
                          const struct graph_node *node)
{
    buffer_printf(out, ", \"kernpath\": {\"estimated\": %s", node->is_estimated ? "true" : "false");
    if (node->is_region)
        append_member(out, "domain", path_frame(exporter->run->definitions, node->region).module);
    else
        append_source(exporter, out, instruction_of(exporter, node)->source);
    buffer_append_byte(out, '}');
}

/* Returns its rolling hash, which is the sum of its own and its parents'. */
static uint64_t write_node(struct exporter *exporter, const struct graph_node *node, int depth,
                           uint64_t rolling_hash)
{
    const struct trace_instruction *instruction = instruction_of(exporter, node);
    AUTO_FREE char *label = label_of(exporter, node);
    AUTO_FREE char *prefix = xasprintf("%s>>> %*s%s%s", exporter->marker, 2 * MAX_OF(depth - 1, 0),
                                       "", depth ? "|_" : "", label);
    uint64_t hash = hash_mix(hash_bytes(label, strlen(label)), instruction->cubin);
    hash = hash_mix(hash, instruction->offset);

    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "%s\n{\"hash\": %" PRIu64, exporter->has_nodes ? "," : "", hash);
    append_member(&line, "prefix", prefix);
    buffer_printf(&line, ", \"depth\": %d", depth);
    append_entry(exporter, &line, node);
    buffer_printf(&line, ", \"stats\": {}, \"rolling_hash\": %" PRIu64, rolling_hash + hash);
    append_extras(exporter, &line, node);
    buffer_append_byte(&line, '}');
    fwrite(line.data, 1, line.size, exporter->stream);
    exporter->has_nodes = true;
    return rolling_hash + hash;
}

static void write_children(struct exporter *exporter, const struct graph_node *parent, int depth,
                           uint64_t rolling_hash)
{
    for (size_t i = 0; i < parent->children.count; i++) {
        const struct graph_node *node = &exporter->graph->nodes.items[parent->children.items[i]];
        write_children(exporter, node, depth + 1, write_node(exporter, node, depth, rolling_hash));
    }
}

static bool switch_of(const struct open_process *process, const char *key, bool usual)
{
    const char *value = recorded_property(process, key);
    return value ? strcmp(value, "1") == 0 : usual;
}

static void write_rank(struct open_process *process, void *result, void *context)
{
    (void)result;
    struct exporter *exporter = context;
    CLEANUP(sample_graph_deinit) struct sample_graph graph = {0};
    sample_graph_init(&graph, process);
    if (!graph.nodes.count)
        return;

    const struct run_process *record = process->record;
    size_t rank = record->identity.rank != NONE32 ? record->identity.rank : exporter->ranks_written;
    exporter->graph = &graph;
    exporter->has_nodes = false;
    exporter->is_per_line = switch_of(process, PROPERTY_TIMEMORY_PER_LINE, false);
    exporter->has_region_totals = switch_of(process, PROPERTY_TIMEMORY_REGION_TOTALS, true);
    if (exporter->run->processes.count > 1)
        snprintf(exporter->marker, sizeof(exporter->marker), "|%zu", rank);
    fprintf(exporter->stream,
            "%s\n{\"rank\": %zu, \"kernpath\": {\"dropped_samples\": %" PRIu64
            ", \"full_buffers\": %" PRIu64 "}, \"graph_size\": %zu, \"graph\": [",
            exporter->ranks_written++ ? "," : "", rank, record->losses[LOSS_SAMPLES_DROPPED],
            record->losses[LOSS_SAMPLE_BUFFER_FULL], graph.nodes.count - 1);
    write_children(exporter, &graph.nodes.items[0], 0, 0);
    fputs("\n]}", exporter->stream);
}

static void write_metadata(const struct exporter *exporter)
{
    AUTO_BUFFER struct buffer labels = {0};
    for (size_t slot = 0; slot < exporter->slots.count; slot++) {
        if (!exporter->slots.items[slot])
            continue;
        buffer_append_text(&labels, labels.size ? ", " : "");
        escape_json(&labels, exporter->slots.items[slot]);
    }
    size_t processes = exporter->run->processes.count;
    fprintf(exporter->stream,
            "\"properties\": {\"enum\": \"CUPTI_PCSAMPLING\", \"id\": \"cupti_pcsampling\", "
            "\"ids\": [\"cuda_pcsampling\", \"cupti_pcsampling\"]},\n"
            "\"type\": [%s],\n"
            "\"description\": \"CUpti Program Counter (PC) Sampling API\",\n"
            "\"unit_value\": 1, \"unit_repr\": \"\", \"thread_scope_only\": false, "
            "\"thread_count\": 1, \"mpi_size\": %zu, \"upcxx_size\": 1, \"process_count\": %zu, "
            "\"num_ranks\": %zu, \"concurrency\": 1,\n",
            buffer_text(&labels), processes, processes, processes);
}

static struct error *check_samples(const struct run *run)
{
    if (run->samples.rows.count)
        return NULL;
    for (size_t i = 0; i < run->processes.count; i++)
        if (run->processes.items[i].all.samples)
            return error_create("no PC sample passes the filters, so there is nothing to export");
    return error_create("timemory's format holds PC samples, and the trace has none; record with "
                        "--pc-sampling");
}

static struct error *timemory_export(struct run *run, const struct export_options *options,
                                     FILE *stream)
{
    (void)options;
    static const struct pass pass = {.merge = write_rank};
    TRY(check_samples(run));
    struct exporter exporter = {
        .run = run,
        .stream = stream,
        .names = {.from = run->definitions, .to = run->definitions},
    };
    source_text_init(&exporter.source, run->definitions);
    assign_slots(&exporter);

    fputs("{\"timemory\": {\"cupti_pcsampling\": {\n", stream);
    write_metadata(&exporter);
    fputs("\"ranks\": [", stream);
    pass_run(run, &pass, &exporter);
    fputs("\n]}}}\n", stream);

    source_text_deinit(&exporter.source);
    translator_deinit(&exporter.names);
    free(exporter.slots.items);
    map_deinit(&exporter.slots_by_stall);
    return NULL;
}

const struct export_format timemory_format = {
    .name = "timemory",
    .summary = "PC samples by region, as timemory's cupti_pcsampling JSON",
    .detail = DETAIL_REGIONS,
    .write = timemory_export,
};
