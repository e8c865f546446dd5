/*
 * What the page asks for by name; docs/page-data.md has the names and the contents. A file and a
 * server both take them from here. Any thread may call resources_get().
 */
#pragma once

#include "analysis/tiles/overview.h"
#include "analysis/tiles/timeline.h"
#include "export/html/packed.h"

struct texts {
    ARRAY(char *) list;
};

void texts_deinit(struct texts *texts);

/* It does not change once it is read. */
struct resources {
    /* The trace to compare with, or NULL. */
    const char *base;
    const struct run *run;
    struct timeline_extent extent;
    struct overview overview;
    struct timeline *timeline;
    /* The manifest, short of its last key and the closing brace. */
    char *manifest_start;
    /* The names of the resources that are neither the manifest nor of one process. */
    struct texts names;
    /* Made at the start, since they read what the timeline may change. */
    struct buffer source, short_names;
    /* Empty without resources_add_totals(). */
    struct packed totals;
};

/* `run` has DETAIL_PATHS, and is not used otherwise until resources_deinit(). */
struct error *resources_init(struct resources *resources, struct run *run, const char *base);
void resources_deinit(struct resources *resources);

/* For a server, whose page shows them while the summary is made. Before any resources_get(). */
struct error *resources_add_totals(struct resources *resources, struct run *run);

struct answer {
    struct packed packed;
    /* The caller sets it. A report drops rows to fit; anything else may be larger. */
    size_t most_bytes;
    /* False for a name that is no resource. */
    bool exists;
    /* Of a tile: no finer one is needed. Of a report: it has all its rows. */
    bool is_whole;
};

struct error *resources_get(const struct resources *resources, const char *name,
                            struct answer *answer);

/* Whether it takes a pass over the whole run, and much memory. */
bool resource_is_report(const char *name);

/* Whether it may take seconds, and the page has something to show without it. */
bool resource_can_wait(const char *name);

/* The caller frees it. */
char *resource_name_of_tile(const struct tile_address *address);
