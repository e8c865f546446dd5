/* A framework's operators that are open on one thread, and their part in its call paths. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/stack_table.h"

enum {
    OPERATOR_NAME_SIZE = 96,
    OPERATOR_SHAPE_WORDS = 28,
};

struct open_operator {
    /* An address in the native frame that runs it. */
    uintptr_t place;
    /* For the observer: autograd's next number when it began; whether its node is yet to begin. */
    uint64_t first_sequence;
    bool awaits_node;
    /* For an autograd node: the stack that made it, or 0, and how many Python frames enclose it. */
    uint32_t origin, outer_python_count;

    bool has_more_shapes;
    uint32_t shape_length, name_length;
    char name[OPERATOR_NAME_SIZE];
    /* For each tensor, its number of dimensions and then its sizes. */
    uint64_t shapes[OPERATOR_SHAPE_WORDS];
};

/* Only its own thread uses it. NULL holds no operators. */
struct operators;
void operators_destroy(struct operators *operators);

/* The new operator has no shapes and no origin. NULL if too many are open, or memory ran out. */
struct open_operator *operators_push(struct operators **operators, uintptr_t place,
                                     const char *name, size_t length);
void operators_pop(struct operators *operators);
struct open_operator *operators_innermost(struct operators *operators);

/* Makes the operator at `place` the innermost. NULL if there is none. */
struct open_operator *operators_return_to(struct operators *operators, uintptr_t place);

/*
 * Adds the open operators to the stack that was just walked. Inside an autograd node with an
 * origin, that takes the place of all outer frames. `python_stack` is the one that `parts` has.
 */
void operators_join(struct operators *operators, const struct unwinder *unwinder,
                    struct python_stack *python_stack, struct stack_parts *parts);

/* After that: leaves out the native frames inside the innermost operator. */
void operators_cut_inside(struct operators *operators, struct stack_parts *parts);

/* Fills in parts->operator_count of them. False if a name was lost. */
bool operators_describe(const struct stack_parts *parts, struct wire_operator *described);
