/*
 * An API's functions and types, as tools/api_tables generates them from the vendor's headers.
 *
 * To add an API, write a module of rules there, call add_api_table() in src/agent/CMakeLists.txt
 * and include "agent/tables/NAME.h", which declares `const struct api_table NAME_table`. The arrays
 * hold indexes and no pointers, so a process that does not use them never touches their pages.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/signature.h"

/* A number elsewhere in the enclosing struct or parameters. With a size of 0 there is none. */
struct api_reference {
    uint16_t offset;
    uint8_t size;
    /* How many pointers lead from `offset` to the number. */
    uint8_t hops;
};

struct api_type {
    /* In bytes. It is 0 for an array, a text or bytes whose extent only `lengths` give. */
    uint32_t size;
    uint32_t first_member;
    uint16_t member_count, element;
    uint8_t kind;
    /* The least of them counts the elements, or the bytes if `counts_bytes`. */
    struct api_reference lengths[2];
    bool counts_bytes;
    /* A union without one starts with its own 32-bit tag, as a link of a chain does. */
    struct api_reference tag;
};

struct api_member {
    /* A member's offset, a constant's or a key's value, or the tag that chooses a union's member.
     */
    int64_t value;
    /* An offset into `names`. */
    uint32_t name;
    uint16_t type;
    uint8_t passing;
};

struct api_function {
    /* An offset into `names`, or 0 where no function has this number. */
    uint32_t name;
    /* A struct type, or 0 when the headers do not tell. */
    uint16_t parameters;
};

struct api_table {
    const struct api_type *types;
    const struct api_member *members;
    const char *names;
    /* By the API's own number where it has one, such as CUPTI's callback id. */
    const struct api_function *functions;
    uint32_t function_count;
    /* The enum of result codes. Its first member is success, which is 0. */
    uint16_t results;
    /* The structure of parameters holds pointers to the arguments, as Level Zero's does. */
    bool is_indirect;
    /* String ids, once they are defined: for each function, and for each member of `results`. */
    _Atomic uint32_t *signature_ids, *result_ids;
};

/* Both give NULL for a function that the table lacks. The second searches: keep its answer. */
const struct api_function *api_function_at(const struct api_table *table, uint32_t number);
const struct api_function *api_function_named(const struct api_table *table, const char *name);

static inline const char *api_function_name(const struct api_table *table,
                                            const struct api_function *function)
{
    return table->names + function->name;
}

static inline const struct api_member *api_members_of(const struct api_table *table,
                                                      const struct api_type *type)
{
    return &table->members[type->first_member];
}

/* The first member that has this value, or NULL. */
static inline const struct api_member *api_member_with(const struct api_table *table,
                                                       const struct api_type *type, int64_t value)
{
    const struct api_member *member = api_members_of(table, type);
    for (size_t left = type->member_count; left--; member++) {
        if (member->value == value)
            return member;
    }
    return NULL;
}

/* The first that is a kernel's handle, or NULL. */
const struct api_member *api_kernel_parameter(const struct api_table *table,
                                              const struct api_function *function);

/* The string id of a result's name, or of "error N" for one that the table lacks. */
uint32_t api_result_define(const struct api_table *table, int32_t result);

static inline uint32_t api_result_name(const struct api_table *table, int32_t result)
{
    uint32_t id = result == 0 ? table->result_ids[0] : 0;
    return LIKELY(id) ? id : api_result_define(table, result);
}
