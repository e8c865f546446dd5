/* A row for each sampled instruction. Disassembly is slow, so only rows that will be shown get it.
 */
#include <errno.h>
#include <stdlib.h>

#include "analysis/listing.h"
#include "analysis/view.h"
#include "symbols/sass.h"
#include "trace/cubin_store.h"

static const struct column columns[] = {
    /* Text has its own layout, so none has a title. */
    COLUMN(listing_row, kernel, COLUMN_KERNEL),    COLUMN(listing_row, cubin, COLUMN_TEXT),
    COLUMN(listing_row, offset, COLUMN_LABEL),     COLUMN(listing_row, sass, COLUMN_TEXT),
    COLUMN(listing_row, share, COLUMN_SHARE),      COLUMN(listing_row, samples, COLUMN_COUNT),
    COLUMN(listing_row, not_issued, COLUMN_COUNT), COLUMN(listing_row, stalls, COLUMN_STALLS),
    COLUMN(listing_row, estimated, COLUMN_BOOL),   COLUMN(listing_row, file, COLUMN_TEXT),
    COLUMN(listing_row, line, COLUMN_LABEL),       COLUMN(listing_row, stack, COLUMN_STACK),
};

/* From the first process that has it. */
static struct error *read_cubin(const struct run *run, uint64_t crc, struct buffer *image)
{
    size_t count = run->processes.count;
    for (size_t i = 0; i < count + run->guests.count; i++) {
        const struct run_process *process =
            i < count ? &run->processes.items[i] : &run->guests.items[i - count];
        struct error *error = cubin_store_read(process->folder, crc, image);
        if (!error || error->system_code != ENOENT)
            return error;
        error_destroy(error);
    }
    return error_create("the trace does not hold their cubin");
}

/* Of those of `rows` that lie in the cubin of the first. */
static struct error *disassemble(struct run *run, const char *disassembler, void *const *rows,
                                 size_t count)
{
    const struct listing_row *first = rows[0];
    AUTO_BUFFER struct buffer image = {0};
    TRY(read_cubin(run, first->crc, &image));
    AUTO_FREE struct sass_instruction *wanted = xcalloc(count, sizeof(*wanted));
    AUTO_FREE size_t *places = xcalloc(count, sizeof(*places));
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct listing_row *row = rows[i];
        if (row->crc == first->crc) {
            wanted[found] = (struct sass_instruction){row->symbol, row->offset, NULL};
            places[found++] = i;
        }
    }
    TRY(sass_disassemble(disassembler, image.data, image.size, wanted, found));
    for (size_t i = 0; i < found; i++) {
        struct listing_row *row = rows[places[i]];
        row->sass = wanted[i].text ? run_keep_text(run, wanted[i].text) : NULL;
        free(wanted[i].text);
    }
    return NULL;
}

static void add_sass(struct run *run, void *const *rows, size_t count)
{
    AUTO_FREE char *disassembler = sass_find_disassembler();
    if (!disassembler) {
        warnings_add(&run->warnings, "no-nvdisasm", false,
                     "instructions show by offset alone. To see their SASS, put nvdisasm on PATH: "
                     "it comes with the CUDA toolkit, and needs no GPU.");
        return;
    }
    CLEANUP(map_deinit) struct map tried = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t crc = ((const struct listing_row *)rows[i])->crc;
        if (map_get(&tried, crc))
            continue;
        map_put(&tried, crc, true);
        struct error *error = disassemble(run, disassembler, rows + i, count - i);
        if (error)
            warnings_add(&run->warnings, "no-sass", false, "some instructions lack their SASS: %s.",
                         error->message);
        error_destroy(error);
    }
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    listing_fill(run, table);
    table_sort_default(table);
    size_t count = MIN_OF(table->rows.count, options->top ? options->top : SIZE_MAX);
    if (count)
        add_sass(run, table->rows.items, count);
}

const struct view instructions_view = {
    .name = "instructions",
    .summary = "PC samples and stall reasons by instruction, with its SASS",
    .schema = {SCHEMA_OF(listing_row, columns), .noun = "instruction", .nouns = "instructions",
               .sort = "samples", .text_rows = 30, .form = FORM_INSTRUCTIONS},
    .fill = fill,
};
