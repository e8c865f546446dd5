#include "agent/stack/operators.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "base/hash.h"

enum {
    /* Each set of shapes makes a call path of its own, and a server can have new ones for ever. */
    MAX_SHAPES_PER_PATH = 16,
    MAX_ADMITTED = 1 << 17,
    /* A size has up to 20 digits, and punctuation. */
    TEXT_SIZE = OPERATOR_NAME_SIZE + 24 * OPERATOR_SHAPE_WORDS + 32,
};

struct operators {
    uint32_t count;
    /* Of the last stack: whether its shapes are shown, and how many native frames were cut. */
    bool shows_shapes;
    uint32_t frames_cut;
    const struct unwinder *unwinder;
    /* From a path to how many sets of shapes it has; and a set of those paths with their shapes. */
    struct map admitted;
    /* Outermost first. */
    struct open_operator open[WIRE_MAX_OPERATORS];
};

void operators_destroy(struct operators *operators)
{
    if (operators)
        map_deinit(&operators->admitted);
    free(operators);
}

struct open_operator *operators_push(struct operators **operators, uintptr_t place,
                                     const char *name, size_t length)
{
    if (UNLIKELY(!*operators) && !(*operators = calloc(1, sizeof(**operators)))) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    if ((*operators)->count == WIRE_MAX_OPERATORS)
        return NULL;
    struct open_operator *open = &(*operators)->open[(*operators)->count++];
    open->place = place;
    open->origin = open->shape_length = 0;
    open->has_more_shapes = false;
    open->name_length = (uint32_t)MIN_OF(length, sizeof(open->name));
    wire_copy_text(open->name, open->name_length, name, length);
    return open;
}

void operators_pop(struct operators *operators)
{
    operators->count--;
}

struct open_operator *operators_innermost(struct operators *operators)
{
    return operators && operators->count ? &operators->open[operators->count - 1] : NULL;
}

/* Inner ones are left only where a coroutine library has switched stacks. */
struct open_operator *operators_return_to(struct operators *operators, uintptr_t place)
{
    for (uint32_t count = operators ? operators->count : 0; count > 0; count--) {
        if (operators->open[count - 1].place == place) {
            operators->count = count;
            return operators_innermost(operators);
        }
    }
    return NULL;
}

static bool admit_shapes(struct operators *operators, uint64_t path, uint64_t shapes)
{
    struct map *admitted = &operators->admitted;
    uint64_t both = hash_mix(path, shapes);
    if (LIKELY(map_get(admitted, both)))
        return true;
    uint64_t count = map_get(admitted, path);
    return count < MAX_SHAPES_PER_PATH && admitted->count < MAX_ADMITTED &&
           map_try_put(admitted, path, count + 1) && map_try_put(admitted, both, true);
}

static void start_at_origin(const struct open_operator *node, const struct unwinder *unwinder,
                            struct python_stack *python_stack, struct stack_parts *parts)
{
    uint32_t inside = unwinder_count_inside(unwinder, node->place);
    parts->native.truncated &= inside == parts->native.count;
    parts->native.count = inside;
    if (parts->python && !python_stack->truncated)
        python_stack->count -= MIN_OF(node->outer_python_count, python_stack->count);
    parts->caller =
        (struct stack_caller){.stack = node->origin, .tid = parts->caller.tid, .is_origin = true};
}

void operators_join(struct operators *operators, const struct unwinder *unwinder,
                    struct python_stack *python_stack, struct stack_parts *parts)
{
    if (!operators || !operators->count)
        return;
    uint32_t first = operators->count - 1;
    while (first > 0 && !operators->open[first].origin)
        first--;
    if (operators->open[first].origin)
        start_at_origin(&operators->open[first], unwinder, python_stack, parts);

    uint64_t path = hash_mix(hash_mix(parts->native.hash, parts->python_hash), parts->caller.stack);
    uint64_t shapes = 1;
    for (uint32_t i = first; i < operators->count; i++) {
        const struct open_operator *open = &operators->open[i];
        path = hash_mix(path, hash_bytes(open->name, open->name_length));
        shapes = hash_mix(shapes, hash_bytes(open->shapes, open->shape_length * sizeof(uint64_t)));
    }
    operators->unwinder = unwinder;
    operators->frames_cut = 0;
    operators->shows_shapes = admit_shapes(operators, path, shapes);
    parts->operators = operators;
    parts->operator_count = operators->count - first;
    parts->operator_hash = hash_mix(path, operators->shows_shapes ? shapes : 0);
}

void operators_cut_inside(struct operators *operators, struct stack_parts *parts)
{
    uint32_t inside =
        unwinder_count_inside(operators->unwinder, operators_innermost(operators)->place);
    operators->frames_cut = MIN_OF(inside, parts->native.count);
    parts->native.frames += operators->frames_cut;
    parts->native.count -= operators->frames_cut;
}

/* Such as "([4, 8], [8])". Returns the end. */
static char *print_shapes(const struct open_operator *open, char *text)
{
    for (const uint64_t *word = open->shapes; word < open->shapes + open->shape_length;) {
        text = stpcpy(text, word == open->shapes ? "([" : ", [");
        for (uint64_t left = *word++; left > 0; left--)
            text += sprintf(text, "%" PRId64 "%s", (int64_t)*word++, left > 1 ? ", " : "");
        text = stpcpy(text, "]");
    }
    return stpcpy(text, open->has_more_shapes ? ", ...)" : ")");
}

static uint32_t define_name(const struct open_operator *open, bool shows_shapes)
{
    char text[TEXT_SIZE];
    char *end = mempcpy(text, open->name, open->name_length);
    if (open->shape_length)
        end = shows_shapes ? print_shapes(open, end) : stpcpy(end, "(other shapes)");
    return define_text(text, (size_t)(end - text));
}

bool operators_describe(const struct stack_parts *parts, struct wire_operator *described)
{
    const struct operators *operators = parts->operators;
    for (uint32_t i = 0; i < parts->operator_count; i++) {
        const struct open_operator *open =
            &operators->open[operators->count - parts->operator_count + i];
        uint32_t inside = unwinder_count_inside(operators->unwinder, open->place);
        described[i] = (struct wire_operator){
            .name = define_name(open, operators->shows_shapes),
            .frames_inside = inside - MIN_OF(inside, operators->frames_cut),
        };
        if (!described[i].name)
            return false;
    }
    return true;
}
