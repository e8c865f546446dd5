/* A row for each call: process by process, in the order in which they began. Rows are streamed. */
#include "analysis/arguments.h"
#include "analysis/location.h"
#include "analysis/select.h"
#include "analysis/view.h"

#define MAX_INDENTED_DEPTH 8

struct row {
    const char *process, *source, *name, *state, *result, *location, *returned, *args;
    uint64_t start_ns, end_ns, duration_ns;
    uint32_t rank, pid, tid, depth;
};

static const struct column columns[] = {
    COLUMN(row, start_ns, COLUMN_INSTANT, .title = "start"),
    COLUMN(row, end_ns, COLUMN_INSTANT),
    COLUMN(row, duration_ns, COLUMN_DURATION, .title = "duration"),
    COLUMN(row, process, COLUMN_TEXT),
    COLUMN(row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_VARIED),
    COLUMN(row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(row, tid, COLUMN_LABEL, .title = "tid", .use = SHOW_IF_VARIED),
    COLUMN(row, depth, COLUMN_LABEL),
    COLUMN(row, source, COLUMN_TEXT),
    COLUMN(row, name, COLUMN_TEXT, .title = "function", .is_whole = true),
    COLUMN(row, state, COLUMN_TEXT, .title = "state", .use = SHOW_IF_VARIED),
    COLUMN(row, result, COLUMN_TEXT, .title = "result", .is_whole = true),
    COLUMN(row, returned, COLUMN_JSON, .title = "returned", .use = SHOW_IF_FULL),
    COLUMN(row, location, COLUMN_TEXT, .title = "called from", .use = SHOW_IF_FULL),
    COLUMN(row, args, COLUMN_JSON, .title = "arguments"),
};

struct listing {
    const struct row_stream *stream;
    row_visitor *visit;
    void *context;
    bool has_stopped;
    struct locations locations;
    /* Of the process in hand. */
    struct arguments_printer *printer;
    /* The texts of the row in hand. */
    struct buffer name, args, returned;
};

static const char *indented(struct buffer *text, const char *name, uint32_t depth)
{
    text->size = 0;
    for (uint32_t level = 0; level < MIN_OF(depth, MAX_INDENTED_DEPTH); level++)
        buffer_append_text(text, "  ");
    buffer_append_text(text, name);
    return buffer_text(text);
}

static void add_arguments(struct listing *listing, const struct definitions *definitions,
                          const struct trace_call *call, struct row *row)
{
    enum arguments_format format = listing->stream->is_for_text ? ARGUMENTS_TEXT : ARGUMENTS_JSON;
    listing->args.size = listing->returned.size = 0;
    if (arguments_append(listing->printer, definitions, call, format, &listing->args))
        row->args = buffer_text(&listing->args);
    if (arguments_append_returned(listing->printer, definitions, call, format, &listing->returned))
        row->returned = buffer_text(&listing->returned);
}

static bool list_call(struct listing *listing, struct open_process *process,
                      const struct trace_call *call)
{
    const struct definitions *definitions = process->definitions;
    const struct trace_span *span = &call->span;
    const struct trace_thread *thread = definitions_get(definitions, TRACE_THREAD, span->thread);
    const struct trace_function *function =
        definitions_get(definitions, TRACE_FUNCTION, call->function);
    const char *name = function ? definitions_string(definitions, function->name) : NULL;
    uint64_t base = MIN_OF(process->run->base_time, span->start);
    bool has_returned = span->state == EVENT_DONE;
    struct row row = {
        .start_ns = span->start - base,
        .end_ns = has_returned ? span->end - base : NONE64,
        .duration_ns = has_returned ? span->end - span->start : NONE64,
        .process = process->record->name,
        .rank = process->record->identity.rank,
        .pid = process->record->identity.pid,
        .tid = thread ? thread->tid : NONE32,
        .depth = call->depth,
        .source = source_name(function ? function->source : NONE32),
        .name = indented(&listing->name, name ? name : "[unnamed function]",
                         listing->stream->is_for_text ? call->depth : 0),
        .state = call_state_name(call),
        .result = definitions_string(definitions, call->result),
        .location = locations_find(&listing->locations, process->run->definitions,
                                   translate_path(&process->translator, span->path)),
    };
    add_arguments(listing, definitions, call, &row);
    return listing->visit(&row, listing->context);
}

static void mark_calls(struct open_process *process, void *marks)
{
    select_mark_calls(process, marks);
}

static void list_process(struct open_process *process, void *marks, void *context)
{
    struct listing *listing = context;
    const struct run *run = process->run;
    struct trace_query query = {.kinds = 1U << TRACE_CALL, .from = run->from, .to = run->to};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    listing->printer = arguments_printer_create();
    for (const struct trace_event *event; !listing->has_stopped && (event = trace_scan_next(scan));)
        if (select_host_event(process, event, marks))
            listing->has_stopped = !list_call(listing, process, &event->call);
    arguments_printer_destroy(listing->printer);
    trace_scan_destroy(scan);
    map_deinit(marks);
}

static void produce(const struct row_stream *stream, row_visitor *visit, void *context)
{
    static const struct pass pass = {sizeof(struct map), mark_calls, list_process};
    struct listing listing = {.stream = stream, .visit = visit, .context = context};
    pass_run(stream->run, &pass, &listing);
    locations_deinit(&listing.locations);
    buffer_deinit(&listing.name);
    buffer_deinit(&listing.args);
    buffer_deinit(&listing.returned);
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (!run->processes.items[i].has_arguments)
            warnings_add(&run->warnings, "no-arguments", false,
                         "arguments were not recorded. Record with --api=args to list every call "
                         "with its arguments.");
    table->stream = (struct row_stream){produce, run, options->is_for_text, SIZE_MAX};
}

const struct view calls_view = {
    .name = "calls",
    .summary = "each API call, with its arguments",
    .schema = {SCHEMA_OF(row, columns), .noun = "call", .nouns = "calls", .text_rows = 50},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
