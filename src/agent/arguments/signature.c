/* A signature holds the types that the parameters lead to, numbered in the order of discovery. */
#include "agent/arguments/signature.h"

#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/arguments/output.h"
#include "agent/define.h"

enum {
    MAX_TYPES = 1024,
};

struct writer {
    const struct api_table *table;
    struct output output;
    /* The table's index of each type found so far. */
    uint16_t types[MAX_TYPES];
    size_t type_count;
    uint8_t room[WIRE_MAX_STRING];
};

static void write_type_number(struct writer *writer, uint16_t type)
{
    size_t number = 0;
    while (number < writer->type_count && writer->types[number] != type)
        number++;
    if (number == MAX_TYPES)
        writer->output.is_full = true;
    else if (number == writer->type_count)
        writer->types[writer->type_count++] = type;
    output_uleb(&writer->output, number);
}

static void write_member(struct writer *writer, enum type_kind kind,
                         const struct api_member *member)
{
    struct output *output = &writer->output;
    const char *name = writer->table->names + member->name;
    size_t size = strlen(name) + 1;
    if (output_has_room(output, size))
        output->position = mempcpy(output->position, name, size);

    if (kind == TYPE_STRUCT)
        output_uleb(output, member->passing);
    else if (kind != TYPE_UNION)
        output_signed(output, member->value);
    if (kind != TYPE_ENUM && kind != TYPE_FLAGS)
        write_type_number(writer, member->type);
}

static void write_type(struct writer *writer, const struct api_type *type)
{
    output_uleb(&writer->output, type->kind);
    if (type_has_element(type->kind))
        write_type_number(writer, type->element);
    output_uleb(&writer->output, type->member_count);
    for (size_t i = 0; i < type->member_count; i++)
        write_member(writer, type->kind, &writer->table->members[type->first_member + i]);
}

static COLD uint32_t define_signature(const struct api_table *table, uint16_t parameters)
{
    struct writer *writer = malloc(sizeof(*writer));
    if (!writer) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return 0;
    }
    writer->table = table;
    writer->output = (struct output){writer->room, writer->room + sizeof(writer->room), false};
    writer->types[0] = parameters;
    writer->type_count = 1;
    for (size_t i = 0; i < writer->type_count; i++)
        write_type(writer, &table->types[writer->types[i]]);

    /* The generator refuses a signature that is too large. */
    size_t size = (size_t)(writer->output.position - writer->room);
    uint32_t id = writer->output.is_full ? 0 : define_text((const char *)writer->room, size);
    free(writer);
    return id;
}

uint32_t signature_id(const struct api_table *table, const struct api_function *function)
{
    _Atomic uint32_t *known = &table->signature_ids[function - table->functions];
    uint32_t id = *known;
    if (UNLIKELY(!id))
        *known = id = define_signature(table, function->parameters);
    return id;
}
