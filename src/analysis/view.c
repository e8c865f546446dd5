#include "analysis/view.h"

#include <string.h>

#define EACH_VIEW(VIEW)                                                                            \
    VIEW(summary)                                                                                  \
    VIEW(findings)                                                                                 \
    VIEW(tree)                                                                                     \
    VIEW(kernels)                                                                                  \
    VIEW(idle)                                                                                     \
    VIEW(steps)                                                                                    \
    VIEW(ranks)                                                                                    \
    VIEW(memory)                                                                                   \
    VIEW(api)                                                                                      \
    VIEW(layers)                                                                                   \
    VIEW(calls)                                                                                    \
    VIEW(inflight)                                                                                 \
    VIEW(errors)                                                                                   \
    VIEW(copies)                                                                                   \
    VIEW(graphs)                                                                                   \
    VIEW(regions)                                                                                  \
    VIEW(counters)                                                                                 \
    VIEW(roofline)                                                                                 \
    VIEW(gpu_metrics)                                                                              \
    VIEW(lines)                                                                                    \
    VIEW(instructions)

#define DECLARE(name) extern const struct view name##_view;
#define ADDRESS(name) &name##_view,

EACH_VIEW(DECLARE)
const struct view *const views[] = {EACH_VIEW(ADDRESS) NULL};

const struct view *view_find(const char *name)
{
    for (const struct view *const *view = views; *view; view++)
        if (strcmp((*view)->name, name) == 0)
            return *view;
    return NULL;
}

struct table *view_build(const struct view *view, struct run *run,
                         const struct view_options *options)
{
    struct table *table = table_create(&view->schema);
    view->fill(run, options, table);
    table_sort_default(table);
    for (size_t i = 0; i < table->parts.count; i++)
        table_sort_default(table->parts.items[i]);
    return table;
}

uint32_t view_row_path(const struct view_options *options, struct run *run, struct folder *folder,
                       uint32_t path)
{
    return options->is_for_text ? fold_line_path(folder, run->definitions, path) : path;
}
