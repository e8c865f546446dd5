/* kernpath report: one view of a trace, as text, JSON or CSV. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "analysis/view.h"
#include "base/progress.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/report_warnings.h"
#include "cli/selection.h"
#include "render/text.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV
};

struct request {
    struct selection selection;
    enum format format;
    enum moment at;
    uint64_t top;
    const char *sort, *step;
    bool full, bottom_up, regions;
    /* From the operands, and from `sort`. */
    const struct view *view;
    const struct column *order;
    const char *found_trace;
};

static const struct option_spec options[] = {
    OPTION("format", OPTION_CHOICE, struct request, format, .value = "text|json|csv",
           .help = "the form of the output"),
    OPTION("top", OPTION_COUNT, struct request, top, .value = "N",
           .help = "at most N rows, or all for 0; only text has a default"),
    OPTION("sort", OPTION_TEXT, struct request, sort, .value = "KEY",
           .help = "order rows by one of the view's JSON keys"),
    OPTION("full", OPTION_SWITCH, struct request, full,
           .help = "text: whole names, and every frame, row and column"),
    OPTION("bottom-up", OPTION_SWITCH, struct request, bottom_up,
           .help = "tree as text: kernels first, then their callers"),
    OPTION("regions", OPTION_SWITCH, struct request, regions,
           .help = "tree: put call paths under their regions"),
    OPTION("step", OPTION_TEXT, struct request, step, .value = "REGION",
           .help = "a step is each run of this region; by default it is found"),
    OPTION("at", OPTION_CHOICE, struct request, at, .value = "end|peak|failure",
           .help = "memory: when it is live"),
    {0},
};

static char *describe(void)
{
    struct buffer text = {0};
    buffer_append_text(
        &text,
        "Prints one view of a trace: by default, the summary of the newest trace here.\n"
        "Traces that are parts of one run are merged. Other runs of the same program\n"
        "add their PC samples and counters to the first one's kernels and call paths.\n\nViews:\n");
    for (const struct view *const *view = views; *view; view++)
        buffer_printf(&text, "  %-14s%s\n", (*view)->name, (*view)->summary);
    return buffer_release(&text);
}

static struct error *unknown_view(const char *word)
{
    struct suggestion suggestion = {.word = word};
    AUTO_BUFFER struct buffer names = {0};
    for (const struct view *const *view = views; *view; view++) {
        suggestion_consider(&suggestion, (*view)->name);
        buffer_append_item(&names, ", ", (*view)->name);
    }
    if (suggestion.nearest)
        return error_create("'%s' is no view and no trace; did you mean %s?", word,
                            suggestion.nearest);
    return error_create("'%s' is no view and no trace; the views are %s", word,
                        buffer_text(&names));
}

/* Takes the view off the operands, if the first is one. */
static struct error *take_view(struct operands *operands, const struct view **view)
{
    const char *word = operands->count ? operands->words[0] : NULL;
    *view = word ? view_find(word) : NULL;
    if (*view) {
        operands->words++;
        operands->count--;
        return NULL;
    }
    *view = views[0];
    bool is_path = !word || strpbrk(word, "./") || access(word, F_OK) == 0;
    return is_path ? NULL : unknown_view(word);
}

static struct error *check_request(struct request *request)
{
    TRY(selection_check(&request->selection));
    if ((request->bottom_up || request->regions) && request->view->schema.form != FORM_TREE)
        return error_create("--%s is for 'kernpath report tree'",
                            request->bottom_up ? "bottom-up" : "regions");
    if (request->step && !request->view->has_steps)
        return error_create("--step is for views that have steps, as 'kernpath report steps'");
    if (request->at != MOMENT_END && !request->view->has_moments)
        return error_create("--at is for 'kernpath report memory'");
    if (request->sort)
        TRY(schema_sort_column(&request->view->schema, request->sort, &request->order));
    return NULL;
}

static size_t row_limit(const struct request *request)
{
    /* The parser leaves NONE64 when there is no --top. */
    if (request->top == NONE64 && request->format == FORMAT_TEXT && !request->full)
        return request->view->schema.text_rows;
    return request->top ? request->top : SIZE_MAX;
}

static void render(const struct request *request, struct report *report, struct table *table)
{
    size_t limit = row_limit(request);
    if (request->format == FORMAT_TEXT) {
        struct text_options text = {
            .terminal = terminal_detect(stdout),
            .top = request->top == NONE64 ? 0 : limit,
            .full = request->full,
            .bottom_up = request->bottom_up,
        };
        render_text(stdout, report, &text);
        return;
    }
    table_truncate(table, limit);
    (request->format == FORMAT_JSON ? render_json : render_csv)(stdout, report);
}

static struct error *print_report(const struct request *request, struct run *run)
{
    struct view_options view_options = {.regions = request->regions,
                                        .step = request->step,
                                        .moment = request->at,
                                        .is_for_text = request->format == FORMAT_TEXT,
                                        .top = request->order ? 0 : row_limit(request)};
    struct table *table = view_build(request->view, run, &view_options);
    if (request->order || view_options.is_for_text)
        table_gather(table, request->order, row_limit(request));
    if (request->order)
        table_sort(table, request->order);
    struct report report = {request->view->name, run, health_check(run), table,
                            request->found_trace};

    signal(SIGPIPE, SIG_IGN);
    progress_give_way_to(STDOUT_FILENO);
    render(request, &report, table);
    struct error *error = report_finish_output();
    table_destroy(table);
    report_warnings_print(&run->warnings);
    if (!error && request->selection.strict && !report.health.complete)
        return error_create("--strict: the trace is incomplete");
    return error;
}

static struct error *report_on(const struct request *request, const char *const *traces,
                               size_t count)
{
    enum detail detail = request->regions ? DETAIL_ALL : request->view->detail;
    struct run *run;
    TRY(selection_open_run(&request->selection, detail, traces, count, &run));
    struct error *error = print_report(request, run);
    run_close(run);
    return error;
}

static struct error *run_command(int argc, char **argv, int *status)
{
    (void)status;
    AUTO_FREE char *description = describe();
    struct usage usage = {
        .synopsis = "[VIEW] [TRACE...] [OPTIONS]",
        .description = description,
        .options = options,
        .more_options = selection_options,
        .examples = "  kernpath report tree\n"
                    "  kernpath report tree --bottom-up --kernel 'gemm|flash'\n"
                    "  kernpath report kernels train-1.kpath --from 5s --sort count\n"
                    "  kernpath report regions --format json\n",
    };
    struct request request = {.selection = SELECTION_ALL, .top = NONE64};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    TRY(take_view(&operands, &request.view));
    TRY(check_request(&request));
    progress_enable();
    CLEANUP(trace_list_deinit) struct trace_list traces = {0};
    TRY(trace_list_init(&traces, &operands));
    request.found_trace = traces.newest;
    return report_on(&request, traces.names, traces.count);
}

const struct command report_command = {
    .name = "report",
    .summary = "show where a trace's GPU time went",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
