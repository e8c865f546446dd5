#include "agent/arguments/table.h"

#include <stdio.h>
#include <string.h>

#include "agent/define.h"
#include "base/macros.h"

const struct api_function *api_function_at(const struct api_table *table, uint32_t number)
{
    bool exists = number < table->function_count && table->functions[number].name;
    return exists ? &table->functions[number] : NULL;
}

const struct api_function *api_function_named(const struct api_table *table, const char *name)
{
    for (uint32_t number = 0; number < table->function_count; number++) {
        const struct api_function *function = api_function_at(table, number);
        if (function && strcmp(api_function_name(table, function), name) == 0)
            return function;
    }
    return NULL;
}

uint32_t api_result_define(const struct api_table *table, int32_t result)
{
    const struct api_type *results = &table->types[table->results];
    const struct api_member *members = &table->members[results->first_member];
    for (size_t i = 0; i < results->member_count; i++) {
        if (members[i].value != result)
            continue;
        if (UNLIKELY(!table->result_ids[i]))
            table->result_ids[i] = define_string(table->names + members[i].name);
        return table->result_ids[i];
    }
    char name[sizeof("error -2147483648")];
    snprintf(name, sizeof(name), "error %d", result);
    return define_string(name);
}
