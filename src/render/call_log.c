/*
 * A trace has one row for a call, in the order of its start; a log has its begin and its end, each
 * in its place in time. So what a layout says of a call's end waits here until the log gets there.
 */
#include "render/call_log.h"

#include <stdlib.h>

#include "analysis/translate.h"
#include "render/call_layout.h"

struct waiting_end {
    uint64_t time;
    struct buffer text;
};

struct call_log {
    struct call_page page;
    const struct call_layout *layout;
    /* The first `waiting` of these, latest first. The others keep their buffers for reuse. */
    ARRAY(struct waiting_end) ends;
    size_t waiting;
};

struct known_function {
    /* NULL until it is looked up. */
    const char *name;
    uint32_t source;
    enum api_layer layer;
    bool is_wanted;
};

struct known_thread {
    /* 0 until it is looked up. */
    uint32_t tid;
    /* A bit for each depth at which the thread's current call is shown. */
    uint64_t shown_depths;
};

struct known_process {
    /* By id. */
    ARRAY(struct known_function) functions;
    ARRAY(struct known_thread) threads;
    struct arguments_printer *arguments;
    struct call_memo *memo;
    struct translator translator;
    /* From the id of a call that was shown as open to its level, plus 1. */
    struct map open_calls;
    uint64_t highest_id, final_rows;
};

struct call_log *call_log_create(const struct call_log_options *options)
{
    static const struct call_layout *const layouts[] = {
        [CALL_FORMAT_TEXT] = &text_layout,
        [CALL_FORMAT_JSON] = &json_layout,
        [CALL_FORMAT_PI] = &pi_layout,
        [CALL_FORMAT_COMPACT] = &sycl_trace_layout,
        [CALL_FORMAT_VERBOSE] = &sycl_trace_layout,
        [CALL_FORMAT_CLASSIC] = &sycl_trace_layout,
    };
    struct call_log *log = xcalloc(1, sizeof(*log));
    log->page.options = *options;
    log->page.paths = definitions_create();
    log->layout = layouts[options->format];
    return log;
}

void call_log_destroy(struct call_log *log)
{
    for (size_t i = 0; i < log->ends.count; i++)
        buffer_deinit(&log->ends.items[i].text);
    free(log->ends.items);
    buffer_deinit(&log->page.scratch);
    locations_deinit(&log->page.locations);
    definitions_destroy(log->page.paths);
    free(log);
}

static struct known_process *known_process(struct call_log *log, struct followed_process *process)
{
    if (!process->context) {
        struct known_process *known = process->context = xcalloc(1, sizeof(*known));
        known->arguments = arguments_printer_create();
        known->memo = call_memo_create();
        known->translator =
            (struct translator){.from = process->definitions, .to = log->page.paths};
    }
    return process->context;
}

uint64_t call_log_end_process(struct followed_process *process)
{
    struct known_process *known = process->context;
    if (!known)
        return 0;
    /* Ids count a process's calls without gaps. */
    uint64_t seen = known->final_rows + known->open_calls.count;
    uint64_t missing = known->highest_id - MIN_OF(known->highest_id, seen);
    free(known->functions.items);
    free(known->threads.items);
    arguments_printer_destroy(known->arguments);
    call_memo_destroy(known->memo);
    translator_deinit(&known->translator);
    map_deinit(&known->open_calls);
    free(known);
    process->context = NULL;
    return missing;
}

static enum api_layer layer_of(uint32_t source, const char *name)
{
    if (source == SOURCE_SYCL_ADAPTER && strncmp(name, "pi", 2) == 0)
        return LAYER_PI;
    return source < SOURCE_COUNT ? (enum api_layer)source : LAYER_SYCL;
}

static const struct known_function *known_function(const struct call_log_options *options,
                                                   struct known_process *process, uint32_t id)
{
    if (id < process->functions.count && process->functions.items[id].name)
        return &process->functions.items[id];
    const struct definitions *definitions = process->translator.from;
    const struct trace_function *found = definitions_get(definitions, TRACE_FUNCTION, id);
    const char *name = found ? definitions_string(definitions, found->name) : NULL;

    ARRAY_EXTEND(&process->functions, id + 1);
    struct known_function *function = &process->functions.items[id];
    function->name = name ? name : "[unnamed function]";
    function->source = found ? found->source : NONE32;
    function->layer = layer_of(function->source, function->name);
    function->is_wanted =
        (options->layers >> function->layer & 1) &&
        (!options->only || regexec(options->only, function->name, 0, NULL, 0) == 0);
    return function;
}

static struct known_thread *known_thread(struct known_process *process, uint32_t id)
{
    if (id < process->threads.count && process->threads.items[id].tid)
        return &process->threads.items[id];
    const struct trace_thread *found = definitions_get(process->translator.from, TRACE_THREAD, id);
    ARRAY_EXTEND(&process->threads, id + 1);
    process->threads.items[id].tid = found ? found->tid : NONE32;
    return &process->threads.items[id];
}

/* Notes that a call has begun on the thread, and returns its level. */
static unsigned enter(struct known_thread *thread, uint32_t depth, bool is_shown)
{
    uint64_t bit = UINT64_C(1) << MIN_OF(depth, 63);
    uint64_t enclosing = thread->shown_depths & (bit - 1);
    thread->shown_depths = enclosing | (is_shown ? bit : 0);
    return (unsigned)__builtin_popcountll(enclosing);
}

void call_log_advance(struct call_log *log, uint64_t time, struct buffer *out)
{
    while (log->waiting && log->ends.items[log->waiting - 1].time <= time) {
        const struct buffer *text = &log->ends.items[--log->waiting].text;
        buffer_append(out, text->data, text->size);
    }
}

/* Of calls that end together, the one that began last comes first. */
static void queue_end(struct call_log *log, const struct logged_call *call, uint64_t time)
{
    if (log->waiting == log->ends.count)
        ARRAY_PUSH(&log->ends, (struct waiting_end){0});
    struct waiting_end *ends = log->ends.items;
    size_t place = log->waiting;
    ends[place].time = time;
    ends[place].text.size = 0;
    log->layout->end(&log->page, call, &ends[place].text);
    if (!ends[place].text.size)
        return;
    struct waiting_end end = ends[place];
    for (; place && ends[place - 1].time < time; place--)
        ends[place] = ends[place - 1];
    ends[place] = end;
    log->waiting++;
}

static void show(struct call_log *log, const struct followed_process *process,
                 struct logged_call *call, struct buffer *out)
{
    struct known_process *known = process->context;
    const struct trace_span *span = &call->row->span;
    call->definitions = process->definitions;
    call->arguments = known->arguments;
    call->memo = known->memo;
    call->pid = process->process->identity.pid;
    call->path = span->path ? translate_path(&known->translator, span->path) : 0;
    if (span->state == EVENT_DONE)
        call->result = definitions_string(process->definitions, call->row->result);

    if (!call->is_resumed) {
        call_log_advance(log, span->start, out);
        log->layout->begin(&log->page, call, out);
    }
    if (span->state == EVENT_OPEN)
        map_put(&known->open_calls, call->row->id, call->level + 1);
    else
        queue_end(log, call, span->state == EVENT_DONE ? span->end : process->process->status.time);
}

void call_log_add(struct call_log *log, struct followed_process *process,
                  const struct trace_call *row, struct buffer *out)
{
    if (row->span.state == EVENT_CARRIED)
        return;
    struct known_process *known = known_process(log, process);
    if (row->span.state != EVENT_OPEN) {
        known->highest_id = MAX_OF(known->highest_id, row->id);
        known->final_rows++;
    }

    const struct call_log_options *options = &log->page.options;
    const struct known_function *function = known_function(options, known, row->function);
    struct known_thread *thread = known_thread(known, row->span.thread);
    bool has_failed = row->span.state == EVENT_DONE && row->outcome == OUTCOME_FAILED;
    bool is_shown = function->is_wanted && (has_failed || !options->errors);
    uint64_t open = known->open_calls.count ? map_remove(&known->open_calls, row->id) : 0;
    struct logged_call call = {
        .row = row,
        .name = function->name,
        .source = function->source,
        .layer = function->layer,
        .tid = thread->tid,
        .level = open ? (unsigned)open - 1 : enter(thread, row->depth, is_shown),
        .is_resumed = open != 0,
    };
    if (is_shown)
        show(log, process, &call, out);
}
