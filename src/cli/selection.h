/* What `report` and `export` share: the options that choose a part of a trace. */
#pragma once

#include "analysis/run.h"
#include "cli/options.h"

/* The first member of a command's own values. */
struct selection {
    uint64_t from, to, rank, device;
    const char *region, *kernel;
    bool strict;
    /* No option sets these: see struct filter. */
    uint32_t share, share_count;
};

#define SELECTION_ALL ((struct selection){.to = NONE64, .rank = NONE64, .device = NONE64})

extern const struct option_spec selection_options[];

struct error *selection_check(const struct selection *selection);

/* The traces that a command was given, or else the newest here. It starts zeroed and must not move.
 */
struct trace_list {
    const char *const *names;
    size_t count;
    /* NULL unless it had to be found. */
    char *newest;
};

struct error *trace_list_init(struct trace_list *list, const struct operands *operands);
void trace_list_deinit(struct trace_list *list);

struct error *selection_open_run(const struct selection *selection, enum detail detail,
                                 const char *const *traces, size_t count, struct run **run);
