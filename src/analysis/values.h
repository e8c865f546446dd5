/* Prints the stored values of a signature's types, for arguments.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/signature.h"
#include "base/buffer.h"
#include "base/cursor.h"

struct value_printer {
    const struct signature *signature;
    bool is_json;
    /* The name beside a kernel's handle, or NULL. */
    const char *kernel;
    struct buffer *out;
    /* Of `out`. No value starts beyond it: types can multiply a few bytes without end. */
    size_t size_limit;
    unsigned depth;
};

/* If the bytes do not decode, these two fail the cursor and print that the value is unknown. */
void value_print(struct value_printer *printer, uint32_t type, struct cursor *bytes);
/* A state, then perhaps a value. `address` is the pointer's. */
void value_print_target(struct value_printer *printer, uint32_t type, uint64_t address,
                        struct cursor *bytes);

void value_print_address(struct value_printer *printer, uint64_t address);
void value_print_unknown(struct value_printer *printer);

/* What goes before a member's value. */
void value_print_name(struct value_printer *printer, const char *name);

static inline void value_print_either(struct value_printer *printer, const char *text,
                                      const char *json)
{
    buffer_append_text(printer->out, printer->is_json ? json : text);
}

static inline void value_print_comma(struct value_printer *printer, size_t index)
{
    if (index)
        value_print_either(printer, ", ", ",");
}
