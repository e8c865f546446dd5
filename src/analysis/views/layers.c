/*
 * Splits the host time of calls that make other calls. A call's own time is what the recorded
 * calls inside it leave, and it goes to its source under the outermost call. So the rows of one
 * function add up to the time of its outermost calls.
 */
#include "analysis/select.h"
#include "analysis/view.h"

#include <stdlib.h>

enum {
    /* Deeper calls count as part of their callers. */
    MAX_DEPTH = 32,
};

struct row {
    const char *name, *source;
    double share;
    uint64_t outer_count, count, own_ns, mean_ns;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, own_ns, COLUMN_DURATION, .title = "own time"),
    COLUMN(row, mean_ns, COLUMN_DURATION, .title = "each"),
    COLUMN(row, outer_count, COLUMN_COUNT, .title = "times", .use = SHOW_IF_ROOM),
    COLUMN(row, count, COLUMN_COUNT, .title = "calls", .use = SHOW_IF_ROOM),
    COLUMN(row, source, COLUMN_TEXT, .title = "spent in"),
    COLUMN(row, name, COLUMN_TEXT, .title = "outermost call"),
};

/* What the outermost calls of one function took, by source. */
struct split {
    uint32_t function;
    uint64_t outer_count, counts[SOURCE_COUNT], own_ns[SOURCE_COUNT];
};

struct splits {
    /* From a function to its index in `list`, plus 1. */
    struct map places;
    ARRAY(struct split) list;
};

/* The calls around a thread's latest one, outermost first. */
struct nest {
    uint32_t function, depth;
    struct {
        uint64_t end;
        uint32_t source;
    } calls[MAX_DEPTH];
};

static void splits_deinit(struct splits *splits)
{
    map_deinit(&splits->places);
    free(splits->list.items);
}

static struct split *split_of(struct splits *splits, uint32_t function)
{
    if (!map_get(&splits->places, function)) {
        ARRAY_PUSH(&splits->list, (struct split){.function = function});
        map_put(&splits->places, function, splits->list.count);
    }
    return &splits->list.items[map_get(&splits->places, function) - 1];
}

static bool is_selected(struct open_process *process, const struct trace_span *span)
{
    struct totals_key key = {.event_kind = TRACE_CALL, .region = span->region};
    return select_time(process->run, span->start) && select_key(process, &key);
}

/* A call whose caller never ended, or was not selected, is left out with it. */
static void add_call(struct open_process *process, struct splits *splits, struct nest *nest,
                     const struct trace_call *call)
{
    const struct trace_function *function =
        definitions_get(process->definitions, TRACE_FUNCTION, call->function);
    uint32_t depth = call->depth;
    if (depth > nest->depth || depth >= MAX_DEPTH)
        return;
    nest->depth = depth;
    if (!function || function->source >= SOURCE_COUNT || !trace_span_has_end(&call->span) ||
        (depth ? call->span.end > nest->calls[depth - 1].end : !is_selected(process, &call->span)))
        return;
    nest->calls[depth].end = call->span.end;
    nest->calls[depth].source = function->source;
    nest->depth++;
    if (depth == 0)
        nest->function = call->function;

    struct split *split = split_of(splits, nest->function);
    uint64_t duration = call->span.end - call->span.start;
    if (depth == 0) {
        split->outer_count++;
    } else {
        uint64_t *callers_ns = &split->own_ns[nest->calls[depth - 1].source];
        *callers_ns -= MIN_OF(*callers_ns, duration);
    }
    split->counts[function->source]++;
    split->own_ns[function->source] = sum_of(split->own_ns[function->source], duration);
}

static void measure(struct open_process *process, void *result)
{
    /* Calls inside the window's last one may start after it. */
    struct trace_query query = {
        .kinds = 1U << TRACE_CALL, .from = process->run->from, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    CLEANUP(map_deinit) struct map threads = {0};
    ARRAY(struct nest) nests = {0};
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        uint64_t place = map_get(&threads, event->span.thread);
        if (!place)
            map_put(&threads, event->span.thread, place = nests.count + 1);
        ARRAY_EXTEND(&nests, place);
        add_call(process, result, &nests.items[place - 1], &event->call);
    }
    free(nests.items);
    trace_scan_destroy(scan);
}

static void merge(struct open_process *process, void *result, void *context)
{
    struct splits *splits = result;
    for (size_t i = 0; i < splits->list.count; i++) {
        const struct split *from = &splits->list.items[i];
        struct totals_key key = {.event_kind = TRACE_CALL, .function = from->function};
        struct split *to = split_of(context, translate_key(&process->translator, &key).function);
        to->outer_count += from->outer_count;
        for (size_t source = 0; source < SOURCE_COUNT; source++) {
            to->counts[source] += from->counts[source];
            to->own_ns[source] = sum_of(to->own_ns[source], from->own_ns[source]);
        }
    }
    splits_deinit(splits);
}

static uint64_t total_of(const struct split *split)
{
    uint64_t total = 0;
    for (size_t source = 0; source < SOURCE_COUNT; source++)
        total = sum_of(total, split->own_ns[source]);
    return total;
}

static int compare_splits(const void *first, const void *second)
{
    uint64_t a = total_of(first), b = total_of(second);
    return (a < b) - (a > b);
}

/* Outermost layer first. A function that stays within its own source has nothing to split. */
static void add_rows(struct run *run, const struct split *split, struct table *table)
{
    const struct trace_function *function =
        definitions_get(run->definitions, TRACE_FUNCTION, split->function);
    size_t layers = 0;
    for (size_t source = 0; source < SOURCE_COUNT; source++)
        layers += split->counts[source] != 0;
    for (uint32_t i = 0; layers > 1 && i < SOURCE_COUNT; i++) {
        uint32_t source = (function->source + i) % SOURCE_COUNT;
        struct row row = {
            .name = run_string(run, function->name),
            .source = source_name(source),
            .share = (double)split->own_ns[source] / (double)total_of(split),
            .outer_count = split->outer_count,
            .count = split->counts[source],
            .own_ns = split->own_ns[source],
            .mean_ns = split->own_ns[source] / split->outer_count,
        };
        if (row.count)
            table_add(table, &row);
    }
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    if (filter_selects_work(&run->filter))
        warnings_add(&run->warnings, "filter-ignored", false,
                     "layers shows every call: --kernel and --device do not apply to it");
    CLEANUP(splits_deinit) struct splits splits = {0};
    pass_run(run, &(struct pass){sizeof(struct splits), measure, merge}, &splits);
    if (splits.list.count)
        qsort(splits.list.items, splits.list.count, sizeof(struct split), compare_splits);
    for (size_t i = 0; i < splits.list.count; i++)
        add_rows(run, &splits.list.items[i], table);
}

const struct view layers_view = {
    .name = "layers",
    .summary = "host time of nested calls by runtime, adapter and driver",
    .schema = {SCHEMA_OF(row, columns), .noun = "layer", .nouns = "layers", .text_rows = 30},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
