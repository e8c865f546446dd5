/* The view's rows under a line of keys. Null is an empty field, and a path is joined by ";". */
#include <inttypes.h>

#include "analysis/stack.h"
#include "base/escape.h"
#include "render/report.h"
#include "render/row_writer.h"

static void append_frame(struct buffer *out, const struct stack_frame *frame)
{
    if (frame->function)
        buffer_append_text(out, frame->function);
    else if (frame->module && frame->offset != NONE64)
        buffer_printf(out, "%s+0x%" PRIx64, frame->module, frame->offset);
    if (frame->file && frame->line != NONE32)
        buffer_printf(out, " (%s:%" PRIu32 ")", frame->file, frame->line);
    if (frame->flags & FRAME_INFERRED)
        buffer_append_text(out, " [inferred]");
}

static void append_path(struct buffer *out, const struct run *run, uint32_t path)
{
    AUTO_STACK struct stack stack = {0};
    AUTO_BUFFER struct buffer text = {0};
    stack_read(&stack, run->definitions, path);
    for (size_t i = 0; i < stack.frames.count; i++) {
        buffer_append_text(&text, i ? ";" : "");
        append_frame(&text, &stack.frames.items[i]);
    }
    escape_csv(out, buffer_text(&text));
}

static void append_cell(struct buffer *out, const struct run *run, const struct column *column,
                        const void *row)
{
    if (cell_is_null(column, row))
        return;
    switch (column->type) {
    case COLUMN_BOOL:
        buffer_append_text(out, cell_number(column, row) ? "true" : "false");
        break;
    case COLUMN_SHARE:
        buffer_printf(out, "%.6g", cell_share(column, row));
        break;
    case COLUMN_REAL:
        escape_json_real(out, cell_share(column, row));
        break;
    case COLUMN_TEXT:
    case COLUMN_KERNEL:
    case COLUMN_JSON:
        escape_csv(out, cell_text(column, row));
        break;
    case COLUMN_STACK:
    case COLUMN_REGIONS:
        append_path(out, run, (uint32_t)cell_number(column, row));
        break;
    case COLUMN_DIMENSIONS: {
        const uint32_t *size = cell_dimensions(column, row);
        buffer_printf(out, "%" PRIu32 "x%" PRIu32 "x%" PRIu32, size[0], size[1], size[2]);
        break;
    }
    case COLUMN_COUNTERS: {
        AUTO_FREE char *object = counter_sums_json(cell_counters(column, row));
        escape_csv(out, object);
        break;
    }
    case COLUMN_STALLS: {
        AUTO_FREE char *object = stall_counts_json(cell_stalls(column, row));
        escape_csv(out, object);
        break;
    }
    default:
        buffer_append_decimal(out, cell_number(column, row), 1);
    }
}

static bool write_row(const void *row, void *context)
{
    struct row_writer *writer = context;
    for (size_t i = 0; i < writer->schema->column_count; i++) {
        buffer_append_text(&writer->line, i ? "," : "");
        append_cell(&writer->line, writer->run, &writer->schema->columns[i], row);
    }
    buffer_append_byte(&writer->line, '\n');
    return row_writer_put(writer);
}

void render_csv(FILE *stream, const struct report *report)
{
    const struct table *table = report->table;
    const struct schema *schema = table->schema;
    for (size_t j = 0; j < schema->column_count; j++)
        fprintf(stream, "%s%s", j ? "," : "", schema->columns[j].key);
    fputc('\n', stream);
    row_writer_run(stream, report->run, table, write_row);
}
