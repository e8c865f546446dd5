/* A view turns a run into a table. To add one, write views/NAME.c and add NAME to view.c's list. */
#pragma once

#include "analysis/fold.h"
#include "analysis/moment.h"
#include "analysis/run.h"
#include "analysis/table.h"

struct view_options {
    /* Regions lead every stack. */
    bool regions;
    /* People will read it, not programs. */
    bool is_for_text;
    /* Only so many rows will be shown, in the schema's order; or 0. */
    size_t top;
    /* The name of the region that is a step, or NULL to find the step. */
    const char *step;
    enum moment moment;
    /* It closes a summary, which says nothing of what the trace lacks for it. */
    bool is_brief;
    /* The summary leaves out the busy times and the step, which alone take scans. */
    bool skips_busy;
};

struct view {
    const char *name;
    /* One line for --help. */
    const char *summary;
    struct schema schema;
    /* What fill() needs of the run's totals, unless regions lead the stacks. */
    enum detail detail;
    /* It heeds --step; --at. */
    bool has_steps, has_moments;
    /* Adds the rows, in any order, and any parts; or sets the table's stream. */
    void (*fill)(struct run *run, const struct view_options *options, struct table *table);
};

/* Ends with NULL. The first is the default. */
extern const struct view *const views[];

/* NULL for an unknown name. */
const struct view *view_find(const char *name);

/* A new table in the schemas' order. Its texts and paths are the run's. */
struct table *view_build(const struct view *view, struct run *run,
                         const struct view_options *options);

/*
 * What to sum one of the run's paths under. Text shows only its line, so there the paths that would
 * look the same are one row.
 */
uint32_t view_row_path(const struct view_options *options, struct run *run, struct folder *folder,
                       uint32_t path);
