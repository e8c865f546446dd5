/*
 * Reads JSON of any size as a stream, and hands over the small parts that are asked for as trees.
 * Numbers keep their text, so that 64-bit integers stay whole. Every error says at which byte.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum json_type {
    JSON_NULL,
    JSON_BOOL,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT,
};

struct json_value {
    enum json_type type;
    /* How many arrays and objects enclose it. */
    uint32_t depth;
    /* Where it is in the file: just after its first token. */
    uint64_t offset;
    /* Its key in its object, or "". */
    char *key;
    /* Of a scalar: a string's contents, or the token. */
    char *text;
    /* `first` and `next` are set only within a tree that was asked for. */
    struct json_value *parent, *first, *next;
};

enum json_choice {
    /* Look at what is inside, piece by piece. */
    JSON_ENTER,
    /* Read it whole. */
    JSON_TAKE,
    JSON_SKIP,
    /* End the reading, with success. */
    JSON_STOP,
};

struct json_visitor {
    /* At the start of the document, and of each value in one that was entered. */
    enum json_choice (*choose)(const struct json_value *value, void *context);
    /* At the end of each value that was entered or taken. The value does not last. May be NULL. */
    struct error *(*finish)(const struct json_value *value, void *context);
};

struct error *json_read(const char *path, const struct json_visitor *visitor, void *context);

/* An error about `value`, with its place. */
MUST_CHECK struct error *json_error(const struct json_value *value, const char *format, ...)
    PRINTF_LIKE(2, 3) __attribute__((returns_nonnull));

struct error *json_expect(const struct json_value *value, enum json_type type);

/* NULL when `object` is NULL or has no such member, or it is null. */
const struct json_value *json_member(const struct json_value *object, const char *key);

/* A member that must be there, and of this type. */
struct error *json_get(const struct json_value *object, const char *key, enum json_type type,
                       const struct json_value **member);

/* A whole number up to `limit`. It may be in quotes, as tools write ids that a double cannot hold.
 */
struct error *json_number(const struct json_value *value, uint64_t limit, uint64_t *number);

/* The same of a member that must be there. */
struct error *json_get_number(const struct json_value *object, const char *key, uint64_t limit,
                              uint64_t *number);

/* A string member's text, or NULL. */
const char *json_text(const struct json_value *object, const char *key);
