/* What JSON and CSV share: a line for each row of a table, until the stream fails. */
#pragma once

#include <stdio.h>

#include "analysis/fold.h"
#include "analysis/run.h"
#include "analysis/table.h"
#include "base/buffer.h"

struct row_writer {
    FILE *stream;
    const struct run *run;
    const struct schema *schema;
    /* If set, JSON says of each frame whether folding keeps it. */
    struct folder *folder;
    struct buffer line;
    size_t row_count;
};

/* Writes the line and empties it. Returns whether to go on. */
static inline bool row_writer_put(struct row_writer *writer)
{
    fwrite(writer->line.data, 1, writer->line.size, writer->stream);
    writer->line.size = 0;
    writer->row_count++;
    return !ferror(writer->stream);
}

/* `write_row` gets a struct row_writer. Returns the number of rows. */
static inline size_t row_writer_run(FILE *stream, const struct run *run, const struct table *table,
                                    row_visitor *write_row)
{
    AUTO_FOLDER struct folder folder = {0};
    struct row_writer writer = {.stream = stream,
                                .run = run,
                                .schema = table->schema,
                                .folder = table->is_for_page ? &folder : NULL};
    table_visit(table, write_row, &writer);
    buffer_deinit(&writer.line);
    return writer.row_count;
}
