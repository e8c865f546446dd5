/* The makers of each kind of resource, for resources.c and embed.c. */
#pragma once

#include "analysis/view.h"
#include "export/html/json.h"
#include "export/html/resources.h"

#define REPORT_PREFIX "report/"

/* resources.c */
struct error *resources_open_base(const struct resources *resources, struct run **result);

/* manifest.c. The first also lists the reports in `names`. */
char *manifest_begin(struct resources *resources, struct run *run);
void manifest_pack(const struct resources *resources, const struct texts *left_out,
                   struct packed *packed);
void overview_append(struct buffer *out, const struct resources *resources);

/* reports.c */
struct error *report_pack(const struct resources *resources, const struct view *view,
                          struct answer *answer);
/* The summary without what takes a scan. `run` is the one that is open already. */
struct error *totals_pack(struct run *run, struct answer *answer);
struct error *diff_pack(const struct resources *resources, struct answer *answer);
void stalls_pack(struct answer *answer);

/* definitions.c */
void source_append(struct buffer *out, const struct run *run);
/* `base` may be NULL. */
void short_names_append(struct buffer *out, const struct run *run, const struct run *base);
void paths_append(struct buffer *out, const struct open_process *process);

/* tile_json.c and selection.c */
void tile_append(struct buffer *out, const struct open_process *process, const struct tile *tile);
void selection_append(struct buffer *out, struct loan *loan, struct interval time);
