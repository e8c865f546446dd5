/* A row for each graph. Processes share a row when the graph's number and first path are equal. */
#include "analysis/replays.h"
#include "analysis/view.h"

#include <stdlib.h>

struct row {
    uint32_t graph, stack, nodes;
    double share;
    uint64_t count, untimed, total_ns, median_ns, p99_ns, gap_ns;
};

static const struct column columns[] = {
    COLUMN(row, graph, COLUMN_LABEL, .title = "graph"),
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, total_ns, COLUMN_DURATION, .title = "total"),
    COLUMN(row, count, COLUMN_COUNT, .title = "replays"),
    COLUMN(row, untimed, COLUMN_COUNT, .title = "untimed", .use = SHOW_IF_SET),
    COLUMN(row, nodes, COLUMN_COUNT, .title = "nodes"),
    COLUMN(row, gap_ns, COLUMN_DURATION, .title = "gaps"),
    COLUMN(row, median_ns, COLUMN_DURATION, .title = "median", .use = SHOW_IF_ROOM),
    COLUMN(row, p99_ns, COLUMN_DURATION, .title = "p99", .use = SHOW_IF_ROOM),
    COLUMN(row, stack, COLUMN_STACK, .title = "first replayed at"),
};

struct extras {
    uint32_t nodes;
    uint64_t gap_ns;
};

/* `extras` has an item for each row of `replays`. */
struct graphs {
    struct tally replays;
    ARRAY(struct extras) extras;
};

static void graphs_deinit(struct graphs *graphs)
{
    tally_deinit(&graphs->replays);
    free(graphs->extras.items);
}

static void add(struct graphs *graphs, const struct totals_key *key, const struct totals_row *sum,
                struct extras more)
{
    size_t index = tally_add(&graphs->replays, key, sum);
    if (index == graphs->extras.count) {
        ARRAY_PUSH(&graphs->extras, more);
        return;
    }
    struct extras *extras = &graphs->extras.items[index];
    extras->gap_ns = sum_of_known(extras->gap_ns, more.gap_ns);
    if (extras->nodes == NONE32 || (more.nodes != NONE32 && more.nodes > extras->nodes))
        extras->nodes = more.nodes;
}

static void add_replay(const struct replay *replay, void *context)
{
    uint64_t duration = replay->duration_ns;
    struct totals_row one = {.count = 1, .timed = duration != NONE64};
    if (one.timed) {
        one.total_ns = one.min_ns = one.max_ns = duration;
        histogram_add(&one.durations, duration);
    }
    add(context, &(struct totals_key){.graph = replay->graph}, &one,
        (struct extras){replay->nodes, replay->gap_ns});
    histogram_deinit(&one.durations);
}

static void measure(struct open_process *process, void *result)
{
    if (definitions_count(process->definitions, TRACE_GRAPH))
        replays_visit(process, add_replay, result);
}

static void merge(struct open_process *process, void *result, void *context)
{
    struct graphs *own = result;
    for (size_t i = 0; i < own->replays.rows.count; i++) {
        const struct totals_row *sum = &own->replays.rows.items[i];
        const struct trace_graph *graph =
            definitions_get(process->definitions, TRACE_GRAPH, sum->key.graph);
        struct totals_key key = {
            .graph = graph ? graph->number : NONE32,
            .path = graph ? translate_path(&process->translator, graph->path) : 0,
        };
        add(context, &key, sum, own->extras.items[i]);
    }
    graphs_deinit(own);
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct pass pass = {sizeof(struct graphs), measure, merge};
    (void)options;
    CLEANUP(graphs_deinit) struct graphs graphs = {0};
    pass_run(run, &pass, &graphs);

    for (size_t i = 0; i < graphs.extras.count; i++) {
        const struct totals_row *sum = &graphs.replays.rows.items[i];
        struct times times = times_of(sum);
        struct row row = {
            .graph = sum->key.graph,
            .stack = sum->key.path,
            .nodes = graphs.extras.items[i].nodes,
            .count = sum->count,
            .untimed = sum->count - sum->timed,
            .total_ns = times.total_ns,
            .median_ns = times.median_ns,
            .p99_ns = times.p99_ns,
            .gap_ns = graphs.extras.items[i].gap_ns,
        };
        table_add(table, &row);
    }
    table_sort(table, schema_column(table->schema, "graph"));
    table_set_shares(table, "total_ns");
}

const struct view graphs_view = {
    .name = "graphs",
    .summary = "replays of each graph, and the gaps between its nodes",
    .schema = {SCHEMA_OF(row, columns), .noun = "graph", .nouns = "graphs", .sort = "total_ns",
               .text_rows = 30},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
