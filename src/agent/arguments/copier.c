/*
 * Walks a table's types over the program's memory, and writes the values alone: no padding, no
 * reserved member and no idle member of a union, so equal arguments give equal bytes.
 *
 * Nothing is read before it is known to be readable. That is free for the thread's own stack, where
 * most arguments lie, and costs a system call a page elsewhere. A failed read or a full room ends
 * the innermost pointer's target, and its state then says why.
 *
 * The program's memory never goes to memcpy() or strlen(): a sanitizer in the program intercepts
 * those, and would report a bad argument that the API merely refuses.
 */
#include "agent/arguments/copier.h"

#include <stdlib.h>
#include <string.h>

#include "agent/arguments/output.h"
#include "agent/stack/machine.h"
#include "agent/stack/stack_memory.h"

enum {
    MAX_ELEMENTS = 32,
    MAX_TEXT = 1024,
    MAX_BYTES = 64,
    /* Targets leave this much of the room to the parameters that come after them. */
    RESERVE = 1024,
};

struct copier {
    const struct api_table *table;
    struct output output;
    bool has_faulted;
    unsigned depth;
    struct stack_memory memory;
    uint8_t room[ARGUMENTS_MAX_SIZE];
};

/* A value, and the struct or parameters that its type's references count from. */
struct place {
    uintptr_t address, scope;
};

struct copier *copier_create(void)
{
    struct copier *copier = malloc(sizeof(*copier));
    if (copier)
        stack_memory_init(&copier->memory);
    return copier;
}

static COLD bool probe(struct copier *copier, uintptr_t address, size_t size)
{
    /* An aligned word lies in one page. */
    const uintptr_t mask = ~(uintptr_t)(sizeof(uint64_t) - 1);
    copier->has_faulted = copier->has_faulted ||
                          !stack_memory_probe(&copier->memory, address & mask) ||
                          !stack_memory_probe(&copier->memory, (address + size - 1) & mask);
    return !copier->has_faulted;
}

/* For memory that is readable, and so not at 0. NOLINTBEGIN(clang-analyzer-core.NullDereference) */
static inline __attribute__((no_sanitize("address"))) uint64_t load_known(uintptr_t address,
                                                                          size_t size)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_u64;
    typedef uint32_t __attribute__((aligned(1), may_alias)) any_u32;
    typedef uint16_t __attribute__((aligned(1), may_alias)) any_u16;

    if (size == sizeof(uint64_t))
        return *(const any_u64 *)address;
    if (size == sizeof(uint32_t))
        return *(const any_u32 *)address;
    return size == sizeof(uint16_t) ? *(const any_u16 *)address : *(const uint8_t *)address;
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

static inline bool can_read(struct copier *copier, uintptr_t address, size_t size)
{
    bool is_own = address >= copier->memory.low && address <= copier->memory.high - size;
    return LIKELY(is_own) || probe(copier, address, size);
}

bool copier_can_read(struct copier *copier, const void *address, size_t size)
{
    copier->has_faulted = false;
    stack_memory_begin_walk(&copier->memory);
    for (size_t done = 0; done < size; done += MACHINE_PAGE_SIZE) {
        if (!can_read(copier, (uintptr_t)address + done, MIN_OF(size - done, MACHINE_PAGE_SIZE)))
            return false;
    }
    return true;
}

static inline uint64_t load(struct copier *copier, uintptr_t address, size_t size)
{
    return can_read(copier, address, size) ? load_known(address, size) : 0;
}

static inline int64_t extend_sign(uint64_t value, size_t size)
{
    unsigned shift = 64 - 8 * (unsigned)size;
    return (int64_t)(value << shift) >> shift;
}

static uint64_t load_reference(struct copier *copier, struct api_reference reference,
                               uintptr_t scope)
{
    uintptr_t address = scope + reference.offset;
    for (unsigned hop = 0; hop < reference.hops; hop++)
        address = load(copier, address, sizeof(void *));
    return load(copier, address, reference.size);
}

/* How many elements of `stride` bytes there are; UINT64_MAX when nothing tells. */
static uint64_t count_of(struct copier *copier, const struct api_type *type, uintptr_t scope,
                         size_t stride)
{
    uint64_t length = UINT64_MAX;
    for (size_t i = 0; i < ARRAY_LENGTH(type->lengths) && type->lengths[i].size; i++) {
        uint64_t other = load_reference(copier, type->lengths[i], scope);
        length = MIN_OF(length, other);
    }
    uint64_t count = type->counts_bytes ? length / stride : length;
    return type->size ? MIN_OF(count, type->size / stride) : count;
}

static inline bool has_failed(const struct copier *copier)
{
    return copier->has_faulted || copier->output.is_full;
}

static void copy_value(struct copier *copier, uint16_t index, struct place place);

/* A length is doubled, and plus 1 if there was more. */
static void write_length(struct copier *copier, size_t length, bool is_cut)
{
    output_uleb(&copier->output, length << 1 | is_cut);
}

static void copy_bytes(struct copier *copier, uintptr_t address, size_t length, bool is_cut)
{
    write_length(copier, length, is_cut);
    if (!output_has_room(&copier->output, length))
        return;
    for (size_t i = 0; i < length; i++)
        *copier->output.position++ = (uint8_t)load(copier, address + i, 1);
}

static void copy_text(struct copier *copier, const struct api_type *type, struct place place)
{
    uint64_t room = count_of(copier, type, place.scope, 1);
    size_t length = 0;
    while (length < room && length <= MAX_TEXT && load(copier, place.address + length, 1))
        length++;
    copy_bytes(copier, place.address, MIN_OF(length, MAX_TEXT), length > MAX_TEXT);
}

static void copy_elements(struct copier *copier, const struct api_type *type, struct place place,
                          uint64_t count)
{
    size_t stride = copier->table->types[type->element].size;
    size_t kept = MIN_OF(count, MAX_ELEMENTS);
    write_length(copier, kept, kept < count);
    for (size_t i = 0; i < kept && !has_failed(copier); i++, place.address += stride)
        copy_value(copier, type->element, place);
}

/* Counts entries of `words` words up to one that starts with zero, or to one too many. */
static size_t count_entries(struct copier *copier, const struct api_type *type, struct place place,
                            size_t words)
{
    size_t word = copier->table->types[type->element].size;
    uint64_t room = count_of(copier, type, place.scope, words * word);
    size_t count = 0;
    while (count < room && count <= MAX_ELEMENTS &&
           load(copier, place.address + count * words * word, word))
        count++;
    return count;
}

static void copy_properties(struct copier *copier, const struct api_type *type, struct place place)
{
    size_t word = copier->table->types[type->element].size;
    size_t count = count_entries(copier, type, place, 2);
    write_length(copier, MIN_OF(count, MAX_ELEMENTS), count > MAX_ELEMENTS);
    for (size_t i = 0; i < MIN_OF(count, MAX_ELEMENTS); i++, place.address += 2 * word) {
        int64_t key = extend_sign(load(copier, place.address, word), word);
        const struct api_member *found = api_member_with(copier->table, type, key);
        output_signed(&copier->output, key);
        copy_value(copier, found ? found->type : type->element,
                   (struct place){place.address + word, place.scope});
    }
}

/* The element stands for a tag that no member has. */
static void copy_union(struct copier *copier, const struct api_type *type, struct place place)
{
    size_t size = type->tag.size ? type->tag.size : sizeof(uint32_t);
    uint64_t tag = type->tag.size ? load_reference(copier, type->tag, place.scope)
                                  : load(copier, place.address, size);
    const struct api_member *found = api_member_with(copier->table, type, extend_sign(tag, size));
    output_uleb(&copier->output,
                found ? (size_t)(found - api_members_of(copier->table, type)) + 1 : 0);
    copy_value(copier, found ? found->type : type->element, place);
}

static void copy_struct(struct copier *copier, const struct api_type *type, uintptr_t address)
{
    const struct api_member *members = api_members_of(copier->table, type);
    for (size_t i = 0; i < type->member_count && !has_failed(copier); i++)
        copy_value(copier, members[i].type,
                   (struct place){address + (uintptr_t)members[i].value, address});
}

/* Writes a state, and the value if there is one. */
static void copy_target(struct copier *copier, uint16_t type, struct place place)
{
    struct output *output = &copier->output;
    uint8_t *state = output->position, *end = output->end;
    output_uleb(output, place.address ? TARGET_FOLLOWS : TARGET_ABSENT);
    if (!place.address || has_failed(copier))
        return;

    output->end = copier->room + sizeof(copier->room) - RESERVE;
    copy_value(copier, type, place);
    output->end = end;
    if (UNLIKELY(has_failed(copier))) {
        *state = copier->has_faulted ? TARGET_UNREADABLE : TARGET_CUT;
        output->position = state + 1;
        output->is_full = copier->has_faulted = false;
    }
}

static void copy_compound(struct copier *copier, const struct api_type *type, struct place place)
{
    switch (type->kind) {
    case TYPE_STRUCT:
        copy_struct(copier, type, place.address);
        break;
    case TYPE_UNION:
        copy_union(copier, type, place);
        break;
    case TYPE_POINTER:
        place.address = load(copier, place.address, sizeof(void *));
        output_uleb(&copier->output, place.address);
        copy_target(copier, type->element, place);
        break;
    case TYPE_ARRAY: {
        size_t stride = copier->table->types[type->element].size;
        copy_elements(copier, type, place, count_of(copier, type, place.scope, stride));
        break;
    }
    case TYPE_LIST:
        copy_elements(copier, type, place, count_entries(copier, type, place, 1));
        break;
    case TYPE_PROPERTIES:
        copy_properties(copier, type, place);
        break;
    case TYPE_TEXT:
        copy_text(copier, type, place);
        break;
    default: {
        uint64_t size = count_of(copier, type, place.scope, 1);
        copy_bytes(copier, place.address, MIN_OF(size, MAX_BYTES), size > MAX_BYTES);
    }
    }
}

static uint64_t widen_float(uint32_t bits)
{
    float narrow;
    memcpy(&narrow, &bits, sizeof(narrow));
    double wide = narrow;
    uint64_t result;
    memcpy(&result, &wide, sizeof(result));
    return result;
}

static inline void copy_number(struct copier *copier, const struct api_type *type, uint64_t value)
{
    if (type->kind == TYPE_SIGNED || type->kind == TYPE_ENUM)
        output_signed(&copier->output, extend_sign(value, type->size));
    else if (type->kind == TYPE_REAL && type->size == sizeof(float))
        output_uleb(&copier->output, widen_float((uint32_t)value));
    else
        output_uleb(&copier->output, value);
}

static void copy_value(struct copier *copier, uint16_t index, struct place place)
{
    const struct api_type *type = &copier->table->types[index];
    if (type_is_number(type->kind)) {
        copy_number(copier, type, load(copier, place.address, type->size));
    } else if (copier->depth == ARGUMENTS_MAX_DEPTH) {
        copier->output.is_full = true;
    } else {
        copier->depth++;
        copy_compound(copier, type, place);
        copier->depth--;
    }
}

static const struct api_type *begin_copy(struct copier *copier, const struct api_call *call)
{
    copier->table = call->table;
    copier->output = (struct output){copier->room, copier->room + sizeof(copier->room), false};
    copier->has_faulted = false;
    copier->depth = 0;
    stack_memory_begin_walk(&copier->memory);
    return &call->table->types[call->function->parameters];
}

static struct call_bytes end_copy(const struct copier *copier)
{
    return (struct call_bytes){copier->room, (uint32_t)(copier->output.position - copier->room)};
}

static struct place place_of(const struct api_member *parameter, uintptr_t scope, bool is_indirect)
{
    uintptr_t address = scope + (uintptr_t)parameter->value;
    return (struct place){is_indirect ? load_known(address, sizeof(void *)) : address, scope};
}

struct call_bytes copier_inputs(struct copier *copier, const struct api_call *call)
{
    const struct api_type *parameters = begin_copy(copier, call);
    const struct api_member *parameter = api_members_of(copier->table, parameters);
    /* Read once: for all that the compiler knows, each byte of output changes them. */
    const struct api_type *types = call->table->types;
    uintptr_t scope = (uintptr_t)call->parameters;
    bool is_indirect = call->table->is_indirect;
    for (size_t left = parameters->member_count; left--; parameter++) {
        if (parameter->passing == PASSING_RETURNED)
            continue;
        /* The arguments themselves are readable, also on a fiber's stack. */
        struct place place = place_of(parameter, scope, is_indirect);
        const struct api_type *type = &types[parameter->type];
        uint8_t *start = copier->output.position;
        if (type_is_number(type->kind))
            copy_number(copier, type, load_known(place.address, type->size));
        else if (parameter->passing == PASSING_OUT || parameter->passing == PASSING_OUT_ALWAYS)
            output_uleb(&copier->output, load_known(place.address, sizeof(void *)));
        else
            copy_value(copier, parameter->type, place);
        if (UNLIKELY(has_failed(copier))) {
            copier->output.position = start;
            break;
        }
    }
    return end_copy(copier);
}

struct call_bytes copier_outputs(struct copier *copier, const struct api_call *call,
                                 bool has_succeeded)
{
    const struct api_type *parameters = begin_copy(copier, call);
    const struct api_member *parameter = api_members_of(copier->table, parameters);
    for (size_t left = parameters->member_count; left--; parameter++) {
        if (parameter->passing == PASSING_IN)
            continue;
        if (parameter->passing == PASSING_RETURNED) {
            copy_target(copier, parameter->type, (struct place){(uintptr_t)call->returned, 0});
        } else {
            struct place place =
                place_of(parameter, (uintptr_t)call->parameters, call->table->is_indirect);
            bool is_written = has_succeeded || parameter->passing == PASSING_OUT_ALWAYS;
            place.address = is_written ? load_known(place.address, sizeof(void *)) : 0;
            copy_target(copier, call->table->types[parameter->type].element, place);
        }
    }
    return end_copy(copier);
}
