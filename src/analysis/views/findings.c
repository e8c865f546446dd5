/* A row for each problem, in the order of what there is to gain. findings/ has the rules. */
#include "analysis/findings/rules.h"

/* Text has its own layout, so none has a title. */
static const struct column columns[] = {
    COLUMN(finding, id, COLUMN_TEXT),          COLUMN(finding, title, COLUMN_TEXT),
    COLUMN(finding, gain_ns, COLUMN_DURATION), COLUMN(finding, step_gain_ns, COLUMN_DURATION),
    COLUMN(finding, share, COLUMN_SHARE),      COLUMN(finding, upper_bound, COLUMN_BOOL),
    COLUMN(finding, estimated, COLUMN_BOOL),   COLUMN(finding, evidence, COLUMN_TEXT),
    COLUMN(finding, advice, COLUMN_TEXT),      COLUMN(finding, confirm, COLUMN_TEXT),
    COLUMN(finding, kernel, COLUMN_KERNEL),    COLUMN(finding, stack, COLUMN_STACK),
};

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    CLEANUP(inquiry_deinit) struct inquiry inquiry;
    inquiry_init(&inquiry, run, options->step);
    rules_apply(&inquiry, table);
    table->note = gap_held_up_note(inquiry.held_up_ns, inquiry.loop_ns);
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
               .listing = LISTING_OF_FINDINGS,
               .estimates = "Gains are estimates for the run after its warm-up.",
               .key = "findings"},
    .detail = DETAIL_PATHS,
    .has_steps = true,
    .fill = fill,
};
