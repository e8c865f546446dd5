/* Picks the members that matter out of each object of the file, without building a tree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum field {
    /* Of an event, or of its "args". A list's items are successive fields. */
    FIELD_PHASE,
    FIELD_CATEGORY,
    FIELD_NAME,
    FIELD_PID,
    FIELD_TID,
    FIELD_START,
    FIELD_DURATION,
    FIELD_ARGUMENT_NAME,
    FIELD_CORRELATION,
    FIELD_DEVICE,
    FIELD_STREAM,
    FIELD_CONTEXT,
    FIELD_GRAPH,
    FIELD_BYTES,
    FIELD_REGISTERS,
    FIELD_SHARED_BYTES,
    FIELD_GRID,
    FIELD_BLOCK = FIELD_GRID + 3,
    FIELD_ADDRESS = FIELD_BLOCK + 3,
    FIELD_DEVICE_TYPE,
    FIELD_SIGNAL_STREAM,
    FIELD_SIGNAL_CORRELATION,
    FIELD_COLLECTIVE,
    FIELD_GROUP,
    FIELD_GROUP_SIZE,
    FIELD_ELEMENTS,
    FIELD_ELEMENT_TYPE,

    /* Of a device, which also has FIELD_NAME and FIELD_DEVICE. */
    FIELD_MEMORY,
    FIELD_MAJOR,
    FIELD_MINOR,
    FIELD_UNITS,
    FIELD_WARP_SIZE,
    FIELD_THREADS_PER_BLOCK,
    FIELD_THREADS_PER_UNIT,
    FIELD_REGISTERS_PER_UNIT,
    FIELD_SHARED_BYTES_PER_UNIT,

    /* Of the whole file. */
    FIELD_BASE_TIME,
    FIELD_HOST,
    FIELD_RANK,
    FIELD_RANKS,
    FIELD_COUNT,
};

enum object_kind {
    OBJECT_EVENT,
    OBJECT_DEVICE,
    /* It comes last, also from a file that was cut off. */
    OBJECT_FILE,
};

struct fields;

/* The fields last for the call. An error gets the place in the file put before it. */
typedef struct error *object_visitor(enum object_kind kind, const struct fields *fields,
                                     void *context);

/* A file that was cut off gives its whole objects, and no error. */
struct error *fields_read(const char *path, object_visitor *visit, void *context, bool *is_cut);

/* A string's contents or a number's digits. "" when it is absent. */
const char *fields_text(const struct fields *fields, enum field field);

/*
 * A decimal number times 10^scale, exactly, with halves rounded up. NONE64 when it is absent,
 * negative, no number, or over 2^62.
 */
uint64_t decimal_parse(const char *text, unsigned scale);
