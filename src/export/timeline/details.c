#include "export/timeline/details.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/arguments.h"

void details_deinit(struct details *details)
{
    free(details->list.items);
    if (details->printer)
        arguments_printer_destroy(details->printer);
    buffer_deinit(&details->arguments);
}

static void add(struct details *details, const char *key, struct field field)
{
    field.key = caption_of_word(details->captions, key);
    ARRAY_PUSH(&details->list, field);
}

static void add_caption(struct details *details, const char *key, struct caption *caption)
{
    if (caption)
        add(details, key, (struct field){.type = FIELD_CAPTION, .caption = caption});
}

static void add_number(struct details *details, const char *key, uint64_t number)
{
    if (number <= INT64_MAX)
        add(details, key, (struct field){.type = FIELD_NUMBER, .number = number});
}

static void add_small_number(struct details *details, const char *key, uint32_t number)
{
    if (number != NONE32)
        add_number(details, key, number);
}

void details_add_word(struct details *details, const char *key, const char *word)
{
    if (word)
        add_caption(details, key, caption_of_word(details->captions, word));
}

void details_add_real(struct details *details, const char *key, double real)
{
    if (key && isfinite(real))
        add(details, key, (struct field){.type = FIELD_REAL, .real = real});
}

/* Its line, call path and regions. */
static void details_add_origin(struct details *details, const struct trace_span *span)
{
    add_caption(details, "line", caption_of_line(details->captions, span->path));
    add_caption(details, "stack", caption_of_stack(details->captions, span->path));
    add_caption(details, "regions", caption_of_regions(details->captions, span->region));
}

static void add_arguments(struct details *details, const struct trace_call *call)
{
    if (!details->printer)
        details->printer = arguments_printer_create();
    details->arguments.size = 0;
    if (arguments_append(details->printer, details->captions->definitions, call, ARGUMENTS_TEXT,
                         &details->arguments))
        add(details, "arguments",
            (struct field){.type = FIELD_TEXT, .text = buffer_text(&details->arguments)});
}

void details_add_call(struct details *details, const struct trace_call *call)
{
    details_add_origin(details, &call->span);
    if (call->outcome == OUTCOME_FAILED || call->outcome == OUTCOME_NOT_READY) {
        const char *result = definitions_string(details->captions->definitions, call->result);
        details_add_word(details, "result", result ? result : "failed");
    }
    if (details->has_arguments && call->signature)
        add_arguments(details, call);
}

static void add_shape(struct details *details, const struct launch_shape *shape)
{
    add_caption(details, "grid", caption_of_dimensions(details->captions, shape->grid));
    add_caption(details, "block", caption_of_dimensions(details->captions, shape->block));
    add_small_number(details, "registers", shape->registers);
    if (shape->static_shared_bytes != NONE32 && shape->dynamic_shared_bytes != NONE32)
        add_number(details, "shared_bytes",
                   (uint64_t)shape->static_shared_bytes + shape->dynamic_shared_bytes);
}

static void add_memory_kind(struct details *details, const char *key, uint32_t kind)
{
    if (kind != MEMORY_UNKNOWN)
        details_add_word(details, key, memory_kind_name(kind));
}

void details_add_work(struct details *details, const struct trace_work *work)
{
    details_add_origin(details, &work->span);
    if (work->kind == WORK_KERNEL) {
        add_shape(details, &work->shape);
    } else {
        add_number(details, "bytes", work->bytes);
        add_memory_kind(details, "from", work->from_memory);
        add_memory_kind(details, "to", work->to_memory);
    }
    const struct trace_graph *graph =
        definitions_get(details->captions->definitions, TRACE_GRAPH, work->graph);
    if (graph)
        add_small_number(details, "graph", graph->number);
}

void details_add_collective(struct details *details, const struct trace_collective *collective)
{
    details_add_origin(details, &collective->span);
    add_number(details, "number", collective->what.number);
    add_number(details, "bytes", collective->what.bytes);
    add_small_number(details, "ranks", collective->what.ranks);
    add_small_number(details, "peer", collective->what.peer);
}

void details_add_host_sample(struct details *details, const struct trace_host_sample *sample)
{
    details_add_origin(details, &sample->span);
    details_add_word(details, "thread", thread_state_name(sample->thread_state));
}
