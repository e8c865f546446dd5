/*
 * A recorded call's arguments, for people and as JSON. Any bytes in the trace are safe here: the
 * output is bounded, printable and valid, and what cannot be decoded reads as `?` or null.
 *
 *   text                                     JSON
 *   size=1024, flags=A|B, stream=0x5a10      {"size":1024,"flags":"A|B","stream":"0x5a10"}
 *   grid={x=2, y=1}, sizes=[8, 8, ...]       {"grid":{"x":2,"y":1},"sizes":[8,8,"..."]}
 *   name="add", event=NULL                   {"name":"add","event":null}
 *   f=0x5a10 <add>                           {"f":{"handle":"0x5a10","name":"add"}}
 *   *device=0          an output             {"device":0}
 *   device=0x7ffc10    ... not written       {"device":null}
 *   *count=8->2        read, then written    {"count":{"in":8,"out":2}}
 *   name=0x10 <unreadable>                   {"name":{"unreadable":"0x10"}}
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "trace/definitions.h"
#include "trace/model.h"

enum arguments_format {
    ARGUMENTS_TEXT,
    ARGUMENTS_JSON,
    /* As text, with a line break between two parameters and nowhere else. */
    ARGUMENTS_LINES,
};

/*
 * Keeps parsed signatures and demangled names by their ids, so it serves one process. That
 * process's definitions may grow or be loaded anew between uses.
 */
struct arguments_printer;

struct arguments_printer *arguments_printer_create(void);
void arguments_printer_destroy(struct arguments_printer *printer);

/*
 * Appends the list, without parentheses, or the JSON object. Returns false and appends nothing when
 * the call has none recorded: without --api=args, or for a function newer than the agent's tables.
 */
bool arguments_append(struct arguments_printer *printer, const struct definitions *definitions,
                      const struct trace_call *call, enum arguments_format format,
                      struct buffer *out);

/* The same for what it returned besides its result, such as clCreateBuffer()'s handle. */
bool arguments_append_returned(struct arguments_printer *printer,
                               const struct definitions *definitions, const struct trace_call *call,
                               enum arguments_format format, struct buffer *out);
