/* A row for each sampled source line of a kernel, and for each instruction that has no line. */
#include "analysis/listing.h"
#include "analysis/view.h"

static const struct column columns[] = {
    /* Text has its own layout, so none has a title. */
    COLUMN(listing_row, kernel, COLUMN_KERNEL),      COLUMN(listing_row, file, COLUMN_TEXT),
    COLUMN(listing_row, line, COLUMN_LABEL),         COLUMN(listing_row, share, COLUMN_SHARE),
    COLUMN(listing_row, samples, COLUMN_COUNT),      COLUMN(listing_row, not_issued, COLUMN_COUNT),
    COLUMN(listing_row, stalls, COLUMN_STALLS),      COLUMN(listing_row, estimated, COLUMN_BOOL),
    COLUMN(listing_row, instructions, COLUMN_COUNT), COLUMN(listing_row, source, COLUMN_TEXT),
    COLUMN(listing_row, cubin, COLUMN_TEXT),         COLUMN(listing_row, offset, COLUMN_LABEL),
    COLUMN(listing_row, stack, COLUMN_STACK),
};

/* The compiler's own routines have no lines in any kernel. */
static void warn_of_missing_lines(struct run *run, const struct table *table)
{
    CLEANUP(map_deinit) struct map lineless = {0};
    for (size_t i = 0; i < table->rows.count; i++)
        map_put(&lineless, map_value_of(((struct listing_row *)table->rows.items[i])->kernel),
                true);
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct listing_row *row = table->rows.items[i];
        if (row->file)
            map_remove(&lineless, map_value_of(row->kernel));
    }
    if (lineless.count)
        warnings_add(&run->warnings, "no-line-info", false,
                     "kernels without line information show by instruction: %zu. Compile yours "
                     "with -lineinfo, which does not slow them. `kernpath report instructions` "
                     "shows what the instructions are.",
                     lineless.count);
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    (void)options;
    listing_fill(run, table);
    warn_of_missing_lines(run, table);
}

const struct view lines_view = {
    .name = "lines",
    .summary = "PC samples and stall reasons by source line of a kernel",
    .schema = {SCHEMA_OF(listing_row, columns), .noun = "line", .nouns = "lines", .sort = "samples",
               .text_rows = 15, .form = FORM_LINES},
    .fill = fill,
};
