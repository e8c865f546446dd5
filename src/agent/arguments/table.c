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

const struct api_member *api_kernel_parameter(const struct api_table *table,
                                              const struct api_function *function)
{
    const struct api_type *parameters = &table->types[function->parameters];
    const struct api_member *parameter = api_members_of(table, parameters);
    for (size_t left = parameters->member_count; left--; parameter++) {
        if (table->types[parameter->type].kind == TYPE_KERNEL)
            return parameter;
    }
    return NULL;
}

uint32_t api_result_define(const struct api_table *table, int32_t result)
{
    const struct api_type *results = &table->types[table->results];
    const struct api_member *member = api_member_with(table, results, result);
    if (member) {
        _Atomic uint32_t *id = &table->result_ids[member - api_members_of(table, results)];
        if (UNLIKELY(!*id))
            *id = define_string(table->names + member->name);
        return *id;
    }
    char name[sizeof("error -2147483648")];
    snprintf(name, sizeof(name), "error %d", result);
    return define_string(name);
}
