/*
 * How a call's arguments are stored: the agent writes these bytes, the collector passes them on,
 * and analysis/arguments.h reads them. docs/trace-format.md is the full text.
 *
 * A signature lists the types that one function uses, with all their names. Its first type is a
 * struct of the parameters. A call's inputs and outputs are bare values, in the order that the
 * signature gives. The values of the enums here are stored: add at the end.
 */
#pragma once

#include <stdbool.h>

enum type_kind {
    TYPE_UNSIGNED,
    TYPE_SIGNED,
    /* A float is widened to a double. */
    TYPE_REAL,
    /* A handle, or a pointer that is not followed. */
    TYPE_ADDRESS,
    /* The handle of the kernel that the call names. */
    TYPE_KERNEL,
    /* The members of these two are constants. */
    TYPE_ENUM,
    TYPE_FLAGS,
    TYPE_STRUCT,
    /* The member that a tag chooses, or else its element. A member may have no name. */
    TYPE_UNION,
    /* A pointer that is followed to its element. */
    TYPE_POINTER,
    TYPE_ARRAY,
    /* An array that a zero ends. */
    TYPE_LIST,
    /* Keys and values that a zero ends. Its members are the keys, and its element is a word. */
    TYPE_PROPERTIES,
    TYPE_TEXT,
    TYPE_BYTES,
    TYPE_KIND_COUNT,
};

static inline bool type_is_number(enum type_kind kind)
{
    return kind <= TYPE_FLAGS;
}

static inline bool type_has_element(enum type_kind kind)
{
    return kind >= TYPE_UNION && kind <= TYPE_PROPERTIES;
}

/* Of a parameter. All but the first and the last are pointers. */
enum passing {
    PASSING_IN,
    /* Written by a call that succeeds. */
    PASSING_OUT,
    PASSING_IN_OUT,
    /* Written by a call that fails, too. */
    PASSING_OUT_ALWAYS,
    /* No parameter, but what the function returns when that is not its result code. */
    PASSING_RETURNED,
    PASSING_COUNT,
};

/* What became of a pointer's target. */
enum target_state {
    /* The pointer is null, or the call has not written there. */
    TARGET_ABSENT,
    TARGET_FOLLOWS,
    TARGET_UNREADABLE,
    /* It is too deep or too large. */
    TARGET_CUT,
};

enum {
    /* Of the inputs, and of the outputs. */
    ARGUMENTS_MAX_SIZE = 8192,
    ARGUMENTS_MAX_DEPTH = 24,
};
