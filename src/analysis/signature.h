/* A function's signature (base/signature.h), parsed and checked: every type that it names exists.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/signature.h"

struct signature_member {
    /* Letters, digits and underscores alone. */
    const char *name;
    /* Of a constant or a key. */
    int64_t value;
    uint32_t type;
    enum passing passing;
};

struct signature_type {
    enum type_kind kind;
    uint32_t element;
    uint32_t first_member, member_count;
};

/* The first type is the struct of the parameters, and a parameter that is written is a pointer. */
struct signature {
    ARRAY(struct signature_type) types;
    ARRAY(struct signature_member) members;
    /* What the names point into. */
    void *bytes;
};

/* NULL when it is malformed, or from a later version. */
struct signature *signature_parse(const void *bytes, size_t size);
void signature_destroy(struct signature *signature);

static inline const struct signature_member *signature_members(const struct signature *signature,
                                                               const struct signature_type *type)
{
    return type->member_count ? &signature->members.items[type->first_member] : NULL;
}
