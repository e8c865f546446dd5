#include "analysis/signature.h"

#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "trace/format.h"

enum {
    MAX_NAME = 256,
};

static uint32_t read_below(struct cursor *cursor, uint32_t limit)
{
    uint64_t value = cursor_uleb(cursor);
    if (value < limit)
        return (uint32_t)value;
    cursor_fail(cursor);
    return 0;
}

static struct signature_member read_member(struct cursor *cursor, enum type_kind kind)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    struct signature_member member = {.name = cursor_string(cursor)};
    size_t length = strspn(member.name, letters);
    if (member.name[length] || length > MAX_NAME)
        cursor_fail(cursor);

    if (kind == TYPE_STRUCT)
        member.passing = read_below(cursor, PASSING_COUNT);
    else if (kind != TYPE_UNION)
        member.value = (int64_t)unzigzag(cursor_uleb(cursor));
    if (kind != TYPE_ENUM && kind != TYPE_FLAGS)
        member.type = read_below(cursor, UINT32_MAX);
    return member;
}

static void read_type(struct cursor *cursor, struct signature *signature)
{
    struct signature_type type = {.kind = read_below(cursor, TYPE_KIND_COUNT)};
    if (type_has_element(type.kind))
        type.element = read_below(cursor, UINT32_MAX);
    type.first_member = (uint32_t)signature->members.count;
    type.member_count = read_below(cursor, UINT16_MAX);
    for (size_t i = 0; i < type.member_count && !cursor->failed; i++)
        ARRAY_PUSH(&signature->members, read_member(cursor, type.kind));
    ARRAY_PUSH(&signature->types, type);
}

static bool is_consistent(const struct signature *signature)
{
    const struct signature_type *types = signature->types.items;
    size_t count = signature->types.count;
    for (size_t i = 0; i < count; i++) {
        if (types[i].element >= count)
            return false;
    }
    for (size_t i = 0; i < signature->members.count; i++) {
        const struct signature_member *member = &signature->members.items[i];
        bool is_written = member->passing != PASSING_IN && member->passing != PASSING_RETURNED;
        if (member->type >= count || (is_written && types[member->type].kind != TYPE_POINTER))
            return false;
    }
    return count > 0 && types[0].kind == TYPE_STRUCT;
}

struct signature *signature_parse(const void *bytes, size_t size)
{
    struct signature *signature = xcalloc(1, sizeof(*signature));
    signature->bytes = memcpy(xmalloc(size), bytes, size);
    struct cursor cursor = cursor_over(signature->bytes, size);
    while (cursor_left(&cursor))
        read_type(&cursor, signature);
    if (!cursor.failed && is_consistent(signature))
        return signature;
    signature_destroy(signature);
    return NULL;
}

void signature_destroy(struct signature *signature)
{
    if (!signature)
        return;
    free(signature->types.items);
    free(signature->members.items);
    free(signature->bytes);
    free(signature);
}
