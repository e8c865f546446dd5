/* A row for each problem, in the order of what there is to gain. findings/ has the rules. */
#include "analysis/findings/rules.h"
#include "analysis/view.h"

#include <string.h>

/* Text has its own layout, so none has a title. */
static const struct column columns[] = {
    COLUMN(finding, id, COLUMN_TEXT),          COLUMN(finding, title, COLUMN_TEXT),
    COLUMN(finding, gain_ns, COLUMN_DURATION), COLUMN(finding, step_gain_ns, COLUMN_DURATION),
    COLUMN(finding, share, COLUMN_SHARE),      COLUMN(finding, upper_bound, COLUMN_BOOL),
    COLUMN(finding, estimated, COLUMN_BOOL),   COLUMN(finding, evidence, COLUMN_TEXT),
    COLUMN(finding, advice, COLUMN_TEXT),      COLUMN(finding, confirm, COLUMN_TEXT),
    COLUMN(finding, kernel, COLUMN_KERNEL),    COLUMN(finding, stack, COLUMN_STACK),
};

/* A summary shows only the first findings, and would hide it. */
static const char *latency_note(const struct table *table)
{
    for (size_t i = 1; i < table->rows.count; i++) {
        const struct finding *first = table->rows.items[0], *finding = table->rows.items[i];
        if (strcmp(finding->id, "launch-latency") == 0 && finding->gain_ns > first->gain_ns)
            return "The finding launch-latency may gain more than the first. It ranks lower since "
                   "only an upper bound of its gain is known.";
    }
    return NULL;
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    CLEANUP(inquiry_deinit) struct inquiry inquiry;
    inquiry_init(&inquiry, run, options->step);
    rules_apply(&inquiry, table);
    table->note = gap_held_up_note(inquiry.held_up_ns, inquiry.loop_ns);
    if (!table->note)
        table->note = latency_note(table);
    if (options->is_brief)
        return;
    sweep_explain_missing(run);
    if (!table->note)
        table->note = kernel_list_note(&inquiry.kernels, run);
}

const struct view findings_view = {
    .name = "findings",
    .summary = "what to fix first, with its line, its gain and a cure",
    .schema = {SCHEMA_OF(finding, columns), .noun = "finding", .nouns = "findings", .text_rows = 10,
               .form = FORM_FINDINGS,
               .estimates = "Gains are estimates for the run after its warm-up.",
               .key = "findings"},
    .detail = DETAIL_PATHS,
    .has_steps = true,
    .fill = fill,
};
