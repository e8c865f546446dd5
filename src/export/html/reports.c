/* Each report is of a run opened for it alone, so it is what `kernpath report` prints. */
#include <math.h>

#include "analysis/amount.h"
#include "export/html/parts.h"
#include "render/diff.h"

enum {
    /* A browser parses so much in about a second. */
    MOST_TEXT_BYTES = 96 << 20,
    MOST_ROWS = 50000,
};

typedef void json_renderer(FILE *stream, const void *subject);

static size_t longest_part(const struct table *table)
{
    size_t count = table->rows.count;
    for (size_t i = 0; i < table->parts.count; i++)
        count = MAX_OF(count, table->parts.items[i]->rows.count);
    return count;
}

static bool try_packing(json_renderer *render, const void *subject, struct answer *answer)
{
    FILE *stream = packed_open(&answer->packed, answer->most_bytes, MOST_TEXT_BYTES);
    render(stream, subject);
    return fclose(stream) == 0;
}

/* `table` and the run's warnings are the subject's. Rows go from the end until it fits. */
static struct error *pack_table(json_renderer *render, const void *subject, struct table *table,
                                struct run *run, struct answer *answer)
{
    table->is_for_page = true;
    for (size_t i = 0; i < table->parts.count; i++)
        table->parts.items[i]->is_for_page = true;
    while (longest_part(table) > MOST_ROWS || !try_packing(render, subject, answer)) {
        if (!longest_part(table))
            return error_create("a report is too large for the page even without its rows");
        if (answer->is_whole)
            warnings_add(&run->warnings, "rows-left-out", false,
                         "the page has only the first of these %s rows. `kernpath report` and "
                         "`kernpath diff` print them all.",
                         amount_count(longest_part(table)).text);
        answer->is_whole = false;
        size_t limit = MIN_OF(longest_part(table) / 2, MOST_ROWS);
        table_truncate(table, limit);
        for (size_t i = 0; i < table->parts.count; i++)
            table_truncate(table->parts.items[i], limit);
    }
    return NULL;
}

static void render_report(FILE *stream, const void *report)
{
    render_json(stream, report);
}

static struct error *pack_view(struct run *run, const struct view *view,
                               const struct view_options *options, struct answer *answer)
{
    struct table *table = view_build(view, run, options);
    struct report report = {view->name, run, health_check(run), table, NULL};
    struct error *error = pack_table(render_report, &report, table, run, answer);
    table_destroy(table);
    return error;
}

struct error *report_pack(const struct resources *resources, const struct view *view,
                          struct answer *answer)
{
    struct run *run;
    TRY(run_reopen(resources->run, view->detail, &run));
    struct error *error = pack_view(run, view, &(struct view_options){0}, answer);
    run_close(run);
    return error;
}

struct error *totals_pack(struct run *run, struct answer *answer)
{
    return pack_view(run, view_find("summary"), &(struct view_options){.skips_busy = true}, answer);
}

void stalls_pack(struct answer *answer)
{
    struct run nothing = {.base_time = NONE64};
    struct table *table = stall_reasons_tabulate();
    struct report report = {"stalls", &nothing, {.complete = true}, table, NULL};
    try_packing(render_report, &report, answer);
    table_destroy(table);
}

static void render_diff(FILE *stream, const void *diff)
{
    render_diff_json(stream, diff);
}

static struct error *read_side(const struct resources *resources, bool is_base, struct run *shared,
                               struct profiles *side)
{
    struct run *run;
    TRY(is_base ? resources_open_base(resources, &run)
                : run_reopen(resources->run, DETAIL_PATHS, &run));
    profile_init(side->items, run, NULL, shared->definitions);
    side->items->trace = run->traces[0];
    side->count = 1;
    run_close(run);
    return NULL;
}

struct error *diff_pack(const struct resources *resources, struct answer *answer)
{
    struct run *shared = run_create_empty();
    struct profile base, trace;
    struct profiles sides[SIDE_COUNT] = {[SIDE_BASE].items = &base, [SIDE_NEW].items = &trace};
    struct error *error = read_side(resources, true, shared, &sides[SIDE_BASE]);
    if (!error)
        error = read_side(resources, false, shared, &sides[SIDE_NEW]);
    if (!error) {
        struct diff_options options = {
            .metric = resources->run->filter.kernel ? METRIC_GPU : METRIC_DEFAULT, .limit = NAN};
        struct diff diff = diff_make(shared, sides, &options);
        error = pack_table(render_diff, &diff, diff.table, shared, answer);
        table_destroy(diff.table);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++)
        if (sides[side].count)
            profile_deinit(sides[side].items);
    run_close(shared);
    return error;
}
