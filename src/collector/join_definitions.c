/* The agent's definitions become the trace's. */
#include "collector/join.h"

#include <string.h>

static uint32_t string_of(const struct joiner *joiner, uint32_t agent_id)
{
    return id_table_get(&joiner->strings, agent_id);
}

static const char *text_of(const struct joiner *joiner, uint32_t agent_id)
{
    const char *text = definitions_string(joiner->definitions, string_of(joiner, agent_id));
    return text ? text : "";
}

static bool take_string(struct joiner *joiner, const struct wire_string *record)
{
    if (record->length > MIN_OF(record->header.size - sizeof(*record), WIRE_MAX_STRING))
        return false;
    uint32_t id = definitions_add_text(joiner->definitions, record->text, record->length);
    return id_table_set(&joiner->strings, record->id, id);
}

static bool take_function(struct joiner *joiner, const struct wire_function *record)
{
    struct trace_function function = {
        .name = string_of(joiner, record->name),
        .source = record->source,
        .function_class = record->function_class,
    };
    return function.source < SOURCE_COUNT && function.function_class < CLASS_COUNT &&
           id_table_set(&joiner->functions, record->id,
                        definitions_add(joiner->definitions, TRACE_FUNCTION, &function));
}

static bool take_device(struct joiner *joiner, const struct wire_device *record)
{
    struct trace_device device = {
        .limits = record->limits,
        .name = string_of(joiner, record->name),
        .source = record->source,
        .ordinal = record->ordinal,
    };
    memcpy(device.uuid, record->uuid, sizeof(device.uuid));
    return device.source < SOURCE_COUNT &&
           id_table_set(&joiner->devices, record->id,
                        definitions_add(joiner->definitions, TRACE_DEVICE, &device));
}

static bool take_queue(struct joiner *joiner, const struct wire_queue *record)
{
    struct trace_queue queue = {
        .device = id_table_get(&joiner->devices, record->device),
        .number = record->number,
        .context = record->context,
    };
    return id_table_set(&joiner->queues, record->id,
                        definitions_add(joiner->definitions, TRACE_QUEUE, &queue));
}

static bool take_property(struct joiner *joiner, const struct wire_property *record)
{
    struct trace_property property = {
        .key = text_of(joiner, record->key),
        .value = text_of(joiner, record->value),
    };
    trace_writer_add_property(joiner->writer, &property);
    return true;
}

static bool take_notice(struct joiner *joiner, const struct wire_notice *record)
{
    struct trace_notice notice = {
        .id = text_of(joiner, record->id),
        .message = text_of(joiner, record->message),
        .severity = record->severity == SEVERITY_WARNING ? SEVERITY_WARNING : SEVERITY_INCOMPLETE,
    };
    trace_writer_add_notice(joiner->writer, &notice);
    return true;
}

bool definitions_take(struct joiner *joiner, const struct wire_header *header)
{
    const void *record = header;
    switch (header->kind) {
    case WIRE_STRING:
        return take_string(joiner, record);
    case WIRE_FUNCTION:
        return take_function(joiner, record);
    case WIRE_DEVICE:
        return take_device(joiner, record);
    case WIRE_QUEUE:
        return take_queue(joiner, record);
    case WIRE_MODULE:
        return stacks_add_module(joiner->stacks, record);
    case WIRE_STACK:
        return stacks_add(joiner->stacks, record);
    case WIRE_PROPERTY:
        return take_property(joiner, record);
    case WIRE_NOTICE:
        return take_notice(joiner, record);
    default:
        return false;
    }
}
