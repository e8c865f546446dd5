/* A row for each shape of step in each process, where its idle time goes, and its slowest steps. */
#include "analysis/fold.h"
#include "analysis/step_shapes.h"
#include "analysis/view.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* For each slow step, and for each process's commonest shape. */
    DIFFERENCES_SHOWN = 3,
    IDLE_PLACES_SHOWN = 5,
    /* A shape with fewer steps has no usual one. */
    LEAST_FOR_USUAL = 3,
    /* A step is slow if it takes this fraction more than usual; a difference counts likewise. */
    NOTABLE_FRACTION = 20,
};

struct row {
    const char *process, *host, *name;
    uint32_t pid, rank, device, shape, stack;
    double share, busy_share;
    uint64_t count, warm_up, first_step, work;
    uint64_t total_ns, mean_ns, min_ns, p10_ns, median_ns, p90_ns, p99_ns, max_ns, busy_ns, idle_ns;
};

static const struct column columns[] = {
    COLUMN(row, process, COLUMN_TEXT),
    COLUMN(row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(row, host, COLUMN_TEXT),
    COLUMN(row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(row, device, COLUMN_LABEL),
    COLUMN(row, shape, COLUMN_LABEL, .title = "shape", .use = SHOW_IF_VARIED),
    COLUMN(row, count, COLUMN_COUNT, .title = "steps"),
    COLUMN(row, median_ns, COLUMN_DURATION, .title = "median"),
    COLUMN(row, busy_ns, COLUMN_DURATION, .title = "busy"),
    COLUMN(row, idle_ns, COLUMN_DURATION, .title = "idle"),
    COLUMN(row, min_ns, COLUMN_DURATION, .title = "min", .use = SHOW_IF_FULL),
    COLUMN(row, p10_ns, COLUMN_DURATION, .title = "p10", .use = SHOW_IF_ROOM),
    COLUMN(row, p90_ns, COLUMN_DURATION, .title = "p90", .use = SHOW_IF_ROOM),
    COLUMN(row, p99_ns, COLUMN_DURATION, .title = "p99", .use = SHOW_IF_FULL),
    COLUMN(row, max_ns, COLUMN_DURATION, .title = "max", .use = SHOW_IF_ROOM),
    COLUMN(row, work, COLUMN_COUNT, .title = "work", .use = SHOW_IF_ROOM),
    COLUMN(row, warm_up, COLUMN_COUNT, .title = "warm-up", .use = SHOW_IF_ROOM),
    COLUMN(row, first_step, COLUMN_LABEL, .title = "first", .use = SHOW_IF_FULL),
    COLUMN(row, mean_ns, COLUMN_DURATION),
    COLUMN(row, total_ns, COLUMN_DURATION),
    COLUMN(row, share, COLUMN_SHARE),
    COLUMN(row, busy_share, COLUMN_SHARE),
    COLUMN(row, name, COLUMN_KERNEL),
    COLUMN(row, stack, COLUMN_STACK, .title = "opens at"),
};

/* Time that a step spends on one kernel or copy, or idle for one cause, at one line. */
struct expense_row {
    const char *process, *name, *cause, *what;
    uint32_t pid, rank, shape, stack;
    uint64_t step, start_ns, duration_ns, usual_ns, extra_ns, mean_ns;
    double share;
    bool estimated;
};

static const struct column idle_columns[] = {
    COLUMN(expense_row, process, COLUMN_TEXT),
    COLUMN(expense_row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(expense_row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(expense_row, shape, COLUMN_LABEL),
    COLUMN(expense_row, share, COLUMN_SHARE, .title = "of a step"),
    COLUMN(expense_row, mean_ns, COLUMN_DURATION, .title = "idle"),
    COLUMN(expense_row, cause, COLUMN_TEXT, .title = "cause"),
    COLUMN(expense_row, estimated, COLUMN_BOOL),
    COLUMN(expense_row, stack, COLUMN_STACK, .title = "in or before"),
};

static const struct schema idle_schema = {
    SCHEMA_OF(expense_row, idle_columns), .noun = "place", .nouns = "places", .sort = "mean_ns",
    .text_rows = IDLE_PLACES_SHOWN,       .key = "idle",
};

static const struct column slow_columns[] = {
    COLUMN(expense_row, process, COLUMN_TEXT),
    COLUMN(expense_row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(expense_row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(expense_row, shape, COLUMN_LABEL, .title = "shape", .use = SHOW_IF_VARIED),
    COLUMN(expense_row, step, COLUMN_LABEL, .title = "slow step"),
    COLUMN(expense_row, start_ns, COLUMN_INSTANT, .title = "start", .use = SHOW_IF_ROOM),
    COLUMN(expense_row, duration_ns, COLUMN_DURATION, .title = "took"),
    COLUMN(expense_row, usual_ns, COLUMN_DURATION, .title = "usual", .use = SHOW_IF_ROOM),
    COLUMN(expense_row, extra_ns, COLUMN_DURATION, .title = "extra"),
    COLUMN(expense_row, name, COLUMN_KERNEL),
    COLUMN(expense_row, cause, COLUMN_TEXT),
    COLUMN(expense_row, what, COLUMN_KERNEL, .title = "went to"),
    COLUMN(expense_row, estimated, COLUMN_BOOL),
    COLUMN(expense_row, stack, COLUMN_STACK, .title = "in or before"),
};

static const struct schema slow_schema = {
    SCHEMA_OF(expense_row, slow_columns),
    .noun = "difference",
    .nouns = "differences",
    .sort = "duration_ns",
    .text_rows = 9,
    .key = "slowest",
};

struct tables {
    struct run *run;
    struct table *shapes, *idle, *slowest;
    struct folder folder;
};

/* The run's string, or 0 for a gap; the run's path of one frame; and the cause. */
struct line {
    uint32_t name, path, cause;
};

struct line_sum {
    struct line line;
    double ns;
    bool is_estimated;
};

/* One process while it is merged. */
struct merging {
    struct tables *tables;
    const struct sweep *sweep;
    const struct step_shapes *shapes;
    /* Its expenses are summed by line, which is how a person looks for them. */
    struct intern lines;
    ARRAY(uint32_t) line_of_expense;
    const struct shape *commonest;
};

static void list_lines(struct merging *merging)
{
    struct tables *tables = merging->tables;
    for (size_t i = 0; i < merging->shapes->bill.expenses.count; i++) {
        const struct expense *expense = &merging->shapes->bill.expenses.items[i];
        struct translator *translator = &merging->sweep->process->translator;
        bool is_work = expense->cause == GAP_CAUSE_COUNT;
        uint32_t path = translate_path(translator, expense->key.path);
        struct line line = {is_work ? translate_key(translator, &expense->key).name : 0,
                            fold_line_path(&tables->folder, tables->run->definitions, path),
                            expense->cause};
        ARRAY_PUSH(&merging->line_of_expense,
                   intern_add(&merging->lines, &line, sizeof(line), NULL) - 1);
    }
}

static struct line_sum *new_sums(const struct merging *merging)
{
    struct line_sum *sums = xcalloc(merging->lines.count, sizeof(*sums));
    for (uint32_t i = 0; i < merging->lines.count; i++)
        sums[i].line = *(const struct line *)intern_get(&merging->lines, i + 1, NULL);
    for (size_t i = 0; i < merging->line_of_expense.count; i++)
        sums[merging->line_of_expense.items[i]].is_estimated |=
            merging->shapes->bill.expenses.items[i].is_estimated;
    return sums;
}

static void add_spending(const struct merging *merging, struct line_sum *sums,
                         const struct spending *spending, double factor)
{
    for (size_t i = 0; i < merging->line_of_expense.count; i++)
        sums[merging->line_of_expense.items[i]].ns += factor * (double)spending_on(spending, i);
}

/* Zeroes and returns the largest sum. */
static struct line_sum take_largest(const struct merging *merging, struct line_sum *sums)
{
    struct line_sum *largest = sums;
    for (uint32_t i = 1; i < merging->lines.count; i++)
        largest = sums[i].ns > largest->ns ? &sums[i] : largest;
    struct line_sum taken = *largest;
    largest->ns = 0;
    return taken;
}

static uint32_t number_of(const struct merging *merging, const struct shape *shape)
{
    size_t index = (size_t)(shape - merging->shapes->shapes.items);
    return index < MAX_SHAPES ? (uint32_t)index + 1 : NONE32;
}

static struct expense_row describe(const struct merging *merging, const struct shape *shape,
                                   const struct line_sum *sum)
{
    const struct line *line = &sum->line;
    struct run *run = merging->tables->run;
    const struct run_process *process = merging->sweep->process->record;
    const char *cause = line->name ? NULL : gap_cause_name(line->cause);
    AUTO_FREE char *idle = cause ? xasprintf("idle: %s", cause) : NULL;
    return (struct expense_row){
        .process = process->name,
        .pid = process->identity.pid,
        .rank = process->identity.rank,
        .shape = number_of(merging, shape),
        .name = run_string(run, line->name),
        .cause = cause,
        .what = cause ? run_keep_text(run, idle) : run_string(run, line->name),
        .stack = cause && line->cause >= GAP_OTHER_PROCESS ? NONE32 : line->path,
        .estimated = sum->is_estimated,
    };
}

static uint64_t quantile_of(const struct shape *shape, double fraction)
{
    return quantile_within(&shape->durations, fraction, shape->min_ns, shape->max_ns);
}

static void add_idle_places(const struct merging *merging, const struct shape *shape)
{
    AUTO_FREE struct line_sum *sums = new_sums(merging);
    add_spending(merging, sums, &shape->spending, 1);
    for (uint32_t i = 0; i < merging->lines.count; i++)
        sums[i].ns = sums[i].line.name ? 0 : sums[i].ns;
    for (size_t shown = 0; shown < IDLE_PLACES_SHOWN; shown++) {
        struct line_sum largest = take_largest(merging, sums);
        if (largest.ns <= 0)
            break;
        struct expense_row row = describe(merging, shape, &largest);
        row.mean_ns = (uint64_t)llround(largest.ns / (double)shape->count);
        row.share = largest.ns / (double)shape->total_ns;
        table_add(merging->tables->idle, &row);
    }
}

/* Takes off the mean of a shape's steps, less its slowest where enough others remain. */
static void subtract_usual(const struct merging *merging, struct line_sum *sums,
                           const struct shape *shape)
{
    size_t left_out = MIN_OF(shape->count / 2, SLOW_STEPS_KEPT);
    double weight = 1 / (double)(shape->count - left_out);
    add_spending(merging, sums, &shape->spending, -weight);
    for (size_t i = 0; i < left_out; i++)
        add_spending(merging, sums, &shape->slowest[i].spending, weight);
}

static void add_slow_step(const struct merging *merging, const struct shape *shape,
                          const struct slow_step *slow)
{
    const struct shape *usual = shape->count >= LEAST_FOR_USUAL ? shape : merging->commonest;
    uint64_t duration = step_duration(&slow->step), usual_ns = quantile_of(usual, 0.5);
    if (duration <= usual_ns + usual_ns / NOTABLE_FRACTION)
        return;
    AUTO_FREE struct line_sum *sums = new_sums(merging);
    add_spending(merging, sums, &slow->spending, 1);
    subtract_usual(merging, sums, usual);
    for (size_t shown = 0; shown < DIFFERENCES_SHOWN; shown++) {
        struct line_sum largest = take_largest(merging, sums);
        if (largest.ns < 1 ||
            (shown && largest.ns * NOTABLE_FRACTION < (double)(duration - usual_ns)))
            break;
        struct expense_row row = describe(merging, shape, &largest);
        row.step = slow->step.index;
        row.start_ns = run_instant(merging->tables->run, slow->step.start);
        row.duration_ns = duration;
        row.usual_ns = usual_ns;
        row.extra_ns = (uint64_t)llround(largest.ns);
        table_add(merging->tables->slowest, &row);
    }
}

static void add_shape(const struct merging *merging, const struct shape *shape)
{
    const struct sweep *sweep = merging->sweep;
    const struct run_process *process = sweep->process->record;
    struct totals_key opener = translate_key(&sweep->process->translator, &shape->first.opener);
    struct row row = {
        .process = process->name,
        .host = process->identity.host,
        .name = run_string(merging->tables->run, opener.name),
        .pid = process->identity.pid,
        .rank = process->identity.rank,
        .device = shape->first.device,
        .shape = number_of(merging, shape),
        .stack = opener.path,
        .busy_share = shape->total_ns ? (double)shape->busy_ns / (double)shape->total_ns : NAN,
        .count = shape->count,
        .warm_up = sweep->plan.warm_up,
        .first_step = shape->first.index,
        .work = (shape->work_count + shape->count / 2) / shape->count,
        .total_ns = shape->total_ns,
        .mean_ns = shape->total_ns / shape->count,
        .min_ns = shape->min_ns,
        .p10_ns = quantile_of(shape, 0.1),
        .median_ns = quantile_of(shape, 0.5),
        .p90_ns = quantile_of(shape, 0.9),
        .p99_ns = quantile_of(shape, 0.99),
        .max_ns = shape->max_ns,
        .busy_ns = shape->busy_ns / shape->count,
        .idle_ns = shape->total_ns / shape->count - shape->busy_ns / shape->count,
    };
    table_add(merging->tables->shapes, &row);
}

static void merge(const struct sweep *sweep, void *state, void *context)
{
    struct step_shapes *shapes = state;
    struct merging merging = {.tables = context, .sweep = sweep, .shapes = shapes};
    list_lines(&merging);
    merging.commonest = shapes->shapes.items;
    for (size_t i = 1; i < shapes->shapes.count; i++)
        if (shapes->shapes.items[i].count > merging.commonest->count)
            merging.commonest = &shapes->shapes.items[i];
    for (size_t i = 0; i < shapes->shapes.count; i++) {
        const struct shape *shape = &shapes->shapes.items[i];
        add_shape(&merging, shape);
        if (shape == merging.commonest)
            add_idle_places(&merging, shape);
        for (size_t slow = 0; slow < SLOW_STEPS_KEPT; slow++)
            add_slow_step(&merging, shape, &shape->slowest[slow]);
    }
    intern_deinit(&merging.lines);
    free(merging.line_of_expense.items);
    step_shapes_deinit(shapes);
}

static void explain_none(struct run *run, const char *region)
{
    bool has_timeline = false;
    for (size_t i = 0; i < run->processes.count; i++)
        has_timeline |= process_has_timeline(&run->processes.items[i]);
    if (has_timeline && region)
        warnings_add(&run->warnings, "no-steps", false,
                     "no whole run of a region named '%s' issued GPU work that passes the filters. "
                     "`kernpath report regions` lists the regions.",
                     region);
    else if (has_timeline)
        warnings_add(&run->warnings, "no-steps", false,
                     "no GPU work repeats at least three times, or no step passes the filters. Put "
                     "a region around the step, and name it with --step.");
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct rider rider = {
        .state_size = sizeof(struct step_shapes),
        .work = step_shapes_take_work,
        .gap = step_shapes_take_gap,
        .step = step_shapes_take_step,
        .merge = merge,
    };
    struct tables tables = {.run = run, .shapes = table};
    tables.idle = table_add_part(table, &idle_schema);
    tables.slowest = table_add_part(table, &slow_schema);
    sweep_run(run, options->step, &(struct ride){&rider, &tables}, 1);
    table_set_shares(table, "total_ns");
    sweep_explain_missing(run);
    if (!table->rows.count)
        explain_none(run, options->step);
    folder_deinit(&tables.folder);
}

const struct view steps_view = {
    .name = "steps",
    .summary = "the repeating step: its time, its spread, its slowest",
    .schema = {SCHEMA_OF(row, columns), .noun = "shape", .nouns = "steps", .sort = "total_ns",
               .text_rows = 10,
               .estimates =
                   "Estimates: idle time that host samples placed, and kernpath's own cost."},
    .detail = DETAIL_PATHS,
    .has_steps = true,
    .fill = fill,
};
