/* One process's definitions, in memory. A writer's user adds to them; a reader's user looks up. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "trace/model.h"

struct definitions;

struct definitions *definitions_create(void);
void definitions_destroy(struct definitions *definitions);

/* Equal values get one id. A text is any bytes; an empty one gives 0. */
uint32_t definitions_add_text(struct definitions *definitions, const char *text, size_t length);
uint32_t definitions_add_string(struct definitions *definitions, const char *text_or_null);
/* `value` is the kind's structure from model.h. Not for strings. */
uint32_t definitions_add(struct definitions *definitions, enum trace_definition_kind kind,
                         const void *value);

/* The path that is `frame` under `parent`. */
uint32_t definitions_extend_path(struct definitions *definitions, uint32_t parent,
                                 const struct trace_frame *frame);

/* The path of a graph's nodes under that of its replay: "graph 3", or "command list". */
uint32_t definitions_enter_graph(struct definitions *definitions, uint32_t replay_path,
                                 uint32_t graph, bool is_list);

/* The highest id of a kind. */
uint32_t definitions_count(const struct definitions *definitions, enum trace_definition_kind kind);

/* Both give NULL for 0 and for an id that is not defined. The result never moves. */
const char *definitions_string(const struct definitions *definitions, uint32_t id);
const void *definitions_get(const struct definitions *definitions, enum trace_definition_kind kind,
                            uint32_t id);

/* For the writer and the reader. A store is filled either by adding or by placing, never both. */

/* With any NUL bytes in it. The id must be defined. */
size_t definitions_string_length(const struct definitions *definitions, uint32_t id);

/* Defines `id`, or defines it anew. */
void definitions_place(struct definitions *definitions, enum trace_definition_kind kind,
                       uint32_t id, const void *value, size_t size);
