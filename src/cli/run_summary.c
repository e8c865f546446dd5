#include "cli/run_summary.h"

#include <string.h>
#include <unistd.h>

#include "analysis/holdings.h"
#include "analysis/view.h"
#include "base/escape.h"
#include "cli/message.h"
#include "cli/report_warnings.h"
#include "render/text.h"

#define SHORT_ROWS 5
#define TOP_FINDINGS 3
/* Findings read every event, and the summary must not keep a job waiting for over a second or so.
 */
#define MOST_WORK_FOR_FINDINGS 2000000

/* The trace as the user would type it here. */
static const char *relative_to_here(const char *trace)
{
    AUTO_FREE char *here = get_current_dir_name();
    size_t length = here ? strlen(here) : 0;
    bool is_below = length && strncmp(trace, here, length) == 0 && trace[length] == '/';
    return is_below ? trace + length + 1 : trace;
}

static void print_next_step(const char *trace, const char *view)
{
    const char *path = relative_to_here(trace);
    AUTO_FREE char *operand = xasprintf("%s%s", *path == '-' ? "./" : "", path);
    AUTO_BUFFER struct buffer word = {0};
    if (strpbrk(operand, " \t\n\"#$&'()*;<>?[\\]`{|}~!"))
        escape_shell(&word, operand);
    else
        buffer_append_text(&word, operand);
    message_print("wrote %s; next: kernpath report %s %s", path, view, buffer_text(&word));
}

/* The totals answer for most runs, with no pass over their memory. */
static bool ran_out_of_memory(struct run *run)
{
    for (size_t i = 0; i < run->totals.rows.count; i++) {
        const struct totals_key *key = &run->totals.rows.items[i].key;
        if (key->event_kind != TRACE_CALL || key->outcome != OUTCOME_FAILED)
            continue;
        const struct trace_function *function =
            definitions_get(run->definitions, TRACE_FUNCTION, key->function);
        if (function && function->function_class == CLASS_ALLOCATE)
            return holdings_last_failure(run) != NONE64;
    }
    return false;
}

static const char *next_view(struct run *run, bool has_findings)
{
    if (ran_out_of_memory(run)) {
        message_print("an allocation failed, and no retry succeeded");
        return "memory --at failure";
    }
    const char *view = "api";
    bool has_samples = false;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (process->losses[LOSS_LAUNCH_WITHOUT_WORK] && !process_dropped(process))
            return "inflight";
        if (process->all.work)
            view = has_findings ? "findings" : "tree";
        has_samples |= process->all.samples > 0;
    }
    return has_samples ? "lines" : view;
}

/* Closes the summary with the top findings. Returns whether the view may have any. */
static bool add_findings(struct run *run, struct table *summary)
{
    uint64_t work = 0;
    for (size_t i = 0; i < run->processes.count; i++)
        work += run->processes.items[i].all.work;
    if (!work)
        return false;
    if (work > MOST_WORK_FOR_FINDINGS) {
        summary->note = "The run is too long to look for findings now.";
        return true;
    }
    struct table *findings =
        view_build(view_find("findings"), run, &(struct view_options){.is_brief = true});
    table_truncate(findings, TOP_FINDINGS);
    ARRAY_PUSH(&summary->parts, findings);
    if (findings->rows.count && findings->note)
        summary->note = findings->note;
    return findings->rows.count > 0;
}

/* In one write, since the wrappers of other ranks print at the same time. */
static void print_tables(const struct report *report)
{
    struct text_options options = {
        .terminal = terminal_detect(stderr),
        .top = SHORT_ROWS,
        .is_brief = true,
    };
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        out_of_memory();
    render_text(stream, report, &options);
    fputs(report->health.empty ? "" : "\n", stream);
    if (fclose(stream) != 0)
        out_of_memory();
    fputs(text, stderr);
}

struct error *run_summary_print(const char *trace, const char *tag, bool quiet,
                                struct run_summary *summary)
{
    struct run *run;
    struct filter filter = FILTER_NONE;
    const struct view *view = view_find("summary");
    filter.tag = tag;
    filter.detail = view->detail;
    TRY(run_open(&trace, 1, &filter, &run));
    struct table *table = quiet ? NULL : view_build(view, run, &(struct view_options){0});
    bool has_findings = table && add_findings(run, table);
    struct report report = {view->name, run, health_check(run), table, NULL};
    *summary = (struct run_summary){report.health.empty, report.health.complete};

    if (table) {
        print_tables(&report);
        table_destroy(table);
    }
    report_warnings_print(&run->warnings);
    if (!quiet && !summary->empty)
        print_next_step(trace, next_view(run, has_findings));
    run_close(run);
    return NULL;
}
