/* kernpath diff: what changed between two runs or two sets of runs, and a gate for CI. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/progress.h"
#include "cli/command.h"
#include "cli/report_warnings.h"
#include "cli/selection.h"
#include "render/diff.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN
};

struct request {
    struct selection selection;
    enum format format;
    enum metric metric;
    uint64_t top;
    const char *limit, *step;
    bool has_base, has_new, allows_mismatch, full;
};

struct traces {
    ARRAY(const char *) sides[SIDE_COUNT];
};

static const struct option_spec options[] = {
    OPTION("base", OPTION_SWITCH, struct request, has_base,
           .help = "the traces that follow are runs of the old program"),
    OPTION("new", OPTION_SWITCH, struct request, has_new,
           .help = "the traces that follow are runs of the new one"),
    OPTION("metric", OPTION_CHOICE, struct request, metric, .value = "step|gpu|wall",
           .help = "what the verdict is on: step where steps are found, else gpu"),
    OPTION("step", OPTION_TEXT, struct request, step, .value = "REGION",
           .help = "a step is each run of this region; by default it is found"),
    OPTION("fail-above", OPTION_TEXT, struct request, limit, .value = "P%",
           .help =
               "exit with 1 if it got slower by more, and with 3 if the runs are not comparable"),
    OPTION("allow-mismatch", OPTION_SWITCH, struct request, allows_mismatch,
           .help = "let --fail-above judge runs that are not comparable"),
    OPTION("format", OPTION_CHOICE, struct request, format, .value = "text|json|markdown",
           .help = "the form of the output"),
    OPTION("top", OPTION_COUNT, struct request, top, .value = "N",
           .help = "text and Markdown: at most N rows in a table, or all for 0"),
    OPTION("full", OPTION_SWITCH, struct request, full,
           .help = "text and Markdown: whole names, and rows that did not change"),
    {0},
};

static struct error *parse_limit(const char *text, double *limit)
{
    *limit = NAN;
    if (!text)
        return NULL;
    char *end;
    double percent = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") || strcmp(end, "%") != 0)
        return error_create("--fail-above takes a percentage, such as 5%% or 2.5%%, not '%s'",
                            text);
    *limit = percent / 100;
    return NULL;
}

/* The parser keeps the operands in order and moves no text, so `words` tells what each followed. */
static struct error *sort_operands(char *const *words, const struct operands *operands,
                                   bool has_sets, struct traces *traces)
{
    enum side side = SIDE_COUNT;
    for (int next = 0; next < operands->count; words++) {
        if (*words != operands->words[next]) {
            side = strcmp(*words, "--base") == 0  ? SIDE_BASE
                   : strcmp(*words, "--new") == 0 ? SIDE_NEW
                                                  : side;
            continue;
        }
        if (has_sets && side == SIDE_COUNT)
            return error_create("'%s' comes before --base and --new; put it after one", *words);
        ARRAY_PUSH(&traces->sides[has_sets ? side : next > 0], *words);
        next++;
    }
    if (!traces->sides[SIDE_BASE].count || !traces->sides[SIDE_NEW].count ||
        (!has_sets && operands->count > 2))
        return error_create("give two traces, BASE and NEW, or --base TRACE... --new TRACE...");
    return NULL;
}

/* A run that is given twice would pass for two that agree perfectly. */
static struct error *check_repeats(const char *const *traces, size_t count)
{
    CLEANUP(intern_deinit) struct intern seen = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = realpath(traces[i], NULL);
        bool is_new = true;
        if (path)
            intern_add(&seen, path, strlen(path), &is_new);
        if (!is_new)
            return error_create("%s is given twice on one side; give each run once", traces[i]);
    }
    return NULL;
}

static struct error *read_side(const struct request *request, const char *const *traces,
                               size_t count, struct run *shared, struct profiles *profiles)
{
    TRY(check_repeats(traces, count));
    profiles->items = xcalloc(count, sizeof(*profiles->items));
    for (size_t i = 0; i < count; i++) {
        struct run *run;
        TRY(selection_open_run(&request->selection, DETAIL_PATHS, &traces[i], 1, &run));
        struct profile *profile = &profiles->items[profiles->count++];
        profile_init(profile, run, request->step, shared->definitions);
        profile->trace = traces[i];
        run_close(run);
        if (request->selection.strict && profile->flaws)
            return error_create("--strict: %s is incomplete (%s)", traces[i], profile->flaws);
    }
    return NULL;
}

static struct error *print_diff(const struct request *request, const struct diff *diff)
{
    struct text_options text = {.terminal = terminal_detect(stdout), .full = request->full};
    if (request->top == 0 || (request->top == NONE64 && request->full))
        text.top = SIZE_MAX;
    else if (request->top != NONE64)
        text.top = request->top;

    signal(SIGPIPE, SIG_IGN);
    if (request->format == FORMAT_JSON)
        render_diff_json(stdout, diff);
    else if (request->format == FORMAT_MARKDOWN)
        render_diff_markdown(stdout, diff, &text);
    else
        render_diff_text(stdout, diff, &text);
    struct error *error = report_finish_output();
    report_warnings_print(&diff->shared->warnings);
    return error;
}

static struct error *compare(const struct request *request, const struct traces *traces,
                             int *status)
{
    struct diff_options diff_options = {.metric = request->metric,
                                        .allows_mismatch = request->allows_mismatch};
    TRY(parse_limit(request->limit, &diff_options.limit));
    if (request->metric == METRIC_DEFAULT && (request->step || request->selection.kernel))
        diff_options.metric = request->step ? METRIC_STEP : METRIC_GPU;

    struct run *shared = run_create_empty();
    struct profiles sides[SIDE_COUNT] = {0};
    struct error *error = NULL;
    for (size_t side = 0; side < SIDE_COUNT && !error; side++)
        error = read_side(request, traces->sides[side].items, traces->sides[side].count, shared,
                          &sides[side]);
    if (!error) {
        struct diff diff = diff_make(shared, sides, &diff_options);
        error = print_diff(request, &diff);
        if (!error && (diff.gate == GATE_FAILED || diff.gate == GATE_REFUSED))
            *status = diff.gate == GATE_FAILED ? EXIT_REGRESSION : EXIT_NOT_COMPARABLE;
        table_destroy(diff.table);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side].count; i++)
            profile_deinit(&sides[side].items[i]);
        free(sides[side].items);
    }
    run_close(shared);
    return error;
}

static struct error *run_command(int argc, char **argv, int *status)
{
    static const struct usage usage = {
        .synopsis = "BASE NEW | --base TRACE... --new TRACE... [OPTIONS]",
        .description = "Compares steps, kernels, copies, idle time and lines, with their noise.\n"
                       "Only sets of runs show how much one run differs from the next.\n",
        .options = options,
        .more_options = selection_options,
        .examples = "  kernpath diff before.kpath after.kpath\n"
                    "  kernpath diff --base main-*.kpath --new head-*.kpath --fail-above 3%\n"
                    "  kernpath diff before.kpath after.kpath --format markdown\n",
    };
    AUTO_FREE char **words = xcalloc((size_t)argc + 1, sizeof(*words));
    memcpy(words, argv, (size_t)argc * sizeof(*words));
    struct request request = {.selection = SELECTION_ALL, .metric = METRIC_DEFAULT, .top = NONE64};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    TRY(selection_check(&request.selection));
    progress_enable();

    struct traces traces = {0};
    struct error *error =
        sort_operands(words, &operands, request.has_base || request.has_new, &traces);
    if (!error)
        error = compare(&request, &traces, status);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        free(traces.sides[side].items);
    return error;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what got slower between two runs, or fail a CI job for it",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
