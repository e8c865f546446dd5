#include "agent/sycl/plain_arguments.h"

#include <string.h>

#define TYPE_NAME_PREFIX "typeinfo name for "

static const struct names {
    char none[1], name[sizeof("name")], file[sizeof("file")], line[sizeof("line")],
        text[sizeof("text")];
} names = {"", "name", "file", "line", "text"};
#define NAME(member) offsetof(struct names, member)

enum {
    NUMBER = 1,
    CHARACTERS,
    STRING,
    /* The parameters of each function. */
    EVENT,
    NAME_ALONE,
    NOTHING,
    TEXT,
};

static const struct api_type types[] = {
    [NUMBER] = {.kind = TYPE_UNSIGNED, .size = sizeof(uint32_t)},
    [CHARACTERS] = {.kind = TYPE_TEXT},
    [STRING] = {.kind = TYPE_POINTER, .size = sizeof(char *), .element = CHARACTERS},
    [EVENT] = {.kind = TYPE_STRUCT, .size = sizeof(struct plain_event), .member_count = 3},
    [NAME_ALONE] = {.kind = TYPE_STRUCT, .size = sizeof(char *), .member_count = 1},
    [NOTHING] = {.kind = TYPE_STRUCT},
    [TEXT] = {.kind = TYPE_STRUCT, .size = sizeof(char *), .first_member = 3, .member_count = 1},
};

static const struct api_member members[] = {
    {offsetof(struct plain_event, name), NAME(name), STRING, PASSING_IN},
    {offsetof(struct plain_event, file), NAME(file), STRING, PASSING_IN},
    {offsetof(struct plain_event, line), NAME(line), NUMBER, PASSING_IN},
    {0, NAME(text), STRING, PASSING_OUT_ALWAYS},
};

static const struct api_function functions[] = {
    [EVENT] = {.parameters = EVENT},
    [NAME_ALONE] = {.parameters = NAME_ALONE},
    [NOTHING] = {.parameters = NOTHING},
    [TEXT] = {.parameters = TEXT},
};

static _Atomic uint32_t signature_ids[ARRAY_LENGTH(functions)];

static const struct api_table table = {
    .types = types,
    .members = members,
    .names = (const char *)&names,
    .functions = functions,
    .function_count = ARRAY_LENGTH(functions),
    .signature_ids = signature_ids,
};

struct plain_event plain_event_of(const struct xpti_event *event)
{
    const struct xpti_payload *payload = event ? event->payload : NULL;
    if (!payload)
        return (struct plain_event){0};
    struct plain_event plain = {.name = payload->name};
    if (plain.name && strncmp(plain.name, TYPE_NAME_PREFIX, strlen(TYPE_NAME_PREFIX)) == 0)
        plain.name += strlen(TYPE_NAME_PREFIX);
    /* Under NDEBUG the headers pass no file. */
    if (payload->source_file && *payload->source_file && *payload->source_file != '<') {
        plain.file = payload->source_file;
        plain.line = payload->line;
    }
    return plain;
}

struct api_call plain_event_call(const struct plain_event *event)
{
    if (!event)
        return (struct api_call){.table = &table, .function = &functions[NOTHING]};
    return (struct api_call){.table = &table,
                             .function = &functions[event->file ? EVENT : NAME_ALONE],
                             .parameters = event};
}

struct api_call plain_text_call(const char *const *text)
{
    return (struct api_call){.table = &table, .function = &functions[TEXT], .parameters = text};
}
