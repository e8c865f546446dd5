/* One object, with a line for each row. */
#include <inttypes.h>
#include <math.h>

#include "analysis/recorded.h"
#include "analysis/stack.h"
#include "base/escape.h"
#include "render/report.h"
#include "render/row_writer.h"

void json_append_text(struct buffer *out, const char *text)
{
    if (text)
        escape_json(out, text);
    else
        buffer_append_text(out, "null");
}

void json_append_number(struct buffer *out, uint64_t number)
{
    if (number != NONE64)
        buffer_append_decimal(out, number, 1);
    else
        buffer_append_text(out, "null");
}

const char *json_truth(bool value)
{
    return value ? "true" : "false";
}

void json_append_frame(struct buffer *out, const struct stack_frame *frame)
{
    buffer_append_text(out, "\"function\": ");
    json_append_text(out, frame->function);
    buffer_append_text(out, ", \"file\": ");
    json_append_text(out, frame->file);
    buffer_append_text(out, ", \"line\": ");
    json_append_number(out, frame->line == NONE32 ? NONE64 : frame->line);
    buffer_append_text(out, ", \"module\": ");
    json_append_text(out, frame->module);
    buffer_append_text(out, ", \"offset\": ");
    json_append_number(out, frame->offset);
    buffer_printf(out, ", \"inferred\": %s, \"inlined\": %s, \"kind\": ",
                  json_truth(frame->flags & FRAME_INFERRED),
                  json_truth(frame->flags & FRAME_INLINED));
    json_append_text(out, frame_kind_name(frame->kind));
}

/* `folder` may be NULL. */
static void append_path(struct buffer *out, const struct definitions *definitions, uint32_t path,
                        enum column_type type, struct folder *folder)
{
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, definitions, path);
    AUTO_FREE bool *marks = folder ? fold_marks(folder, &stack) : NULL;
    buffer_append_byte(out, '[');
    for (size_t i = 0; i < stack.frames.count; i++) {
        const struct stack_frame *frame = &stack.frames.items[i];
        buffer_append_text(out, i ? ", " : "");
        if (type != COLUMN_STACK) {
            json_append_text(out, frame->function ? frame->function : "");
            continue;
        }
        buffer_append_byte(out, '{');
        json_append_frame(out, frame);
        if (marks)
            buffer_printf(out, ", \"shown\": %s", json_truth(marks[i]));
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

void json_append_path(struct buffer *out, const struct definitions *definitions, uint32_t path,
                      enum column_type type)
{
    append_path(out, definitions, path, type, NULL);
}

static void append_cell(struct row_writer *writer, const struct column *column, const void *row)
{
    struct buffer *out = &writer->line;
    if (cell_is_null(column, row)) {
        buffer_append_text(out, "null");
        return;
    }
    switch (column->type) {
    case COLUMN_BOOL:
        buffer_append_text(out, json_truth(cell_number(column, row)));
        break;
    case COLUMN_SHARE:
        buffer_printf(out, "%.6g", cell_share(column, row));
        break;
    case COLUMN_REAL:
        escape_json_real(out, cell_share(column, row));
        break;
    case COLUMN_TEXT:
    case COLUMN_KERNEL:
        json_append_text(out, cell_text(column, row));
        break;
    case COLUMN_JSON:
        buffer_append_text(out, cell_text(column, row));
        break;
    case COLUMN_STACK:
    case COLUMN_REGIONS:
        append_path(out, writer->run->definitions, (uint32_t)cell_number(column, row), column->type,
                    writer->folder);
        break;
    case COLUMN_DIMENSIONS: {
        const uint32_t *size = cell_dimensions(column, row);
        buffer_printf(out, "[%" PRIu32 ", %" PRIu32 ", %" PRIu32 "]", size[0], size[1], size[2]);
        break;
    }
    case COLUMN_COUNTERS: {
        AUTO_FREE char *object = counter_sums_json(cell_counters(column, row));
        buffer_append_text(out, object);
        break;
    }
    case COLUMN_STALLS: {
        AUTO_FREE char *object = stall_counts_json(cell_stalls(column, row));
        buffer_append_text(out, object);
        break;
    }
    default:
        json_append_number(out, cell_number(column, row));
    }
}

static bool write_row(const void *row, void *context)
{
    struct row_writer *writer = context;
    struct buffer *line = &writer->line;
    buffer_append_text(line, writer->row_count ? ",\n  {" : "\n  {");
    for (size_t i = 0; i < writer->schema->column_count; i++) {
        const struct column *column = &writer->schema->columns[i];
        buffer_append_text(line, i ? ", \"" : "\"");
        buffer_append_text(line, column->key);
        buffer_append_text(line, "\": ");
        append_cell(writer, column, row);
    }
    buffer_append_byte(line, '}');
    return row_writer_put(writer);
}

static void write_table(FILE *stream, const struct run *run, const char *key,
                        const struct table *table)
{
    fprintf(stream, ",\n\"%s\": [", key);
    fputs(row_writer_run(stream, run, table, write_row) ? "\n]" : "]", stream);
}

void json_append_warnings(struct buffer *out, const struct warnings *warnings)
{
    buffer_append_text(out, ",\n\"warnings\": [");
    for (size_t i = 0; i < warnings->list.count; i++) {
        buffer_append_text(out, i ? ",\n  {\"id\": " : "\n  {\"id\": ");
        json_append_text(out, warnings->list.items[i].id);
        buffer_append_text(out, ", \"message\": ");
        json_append_text(out, warnings->list.items[i].message);
        buffer_append_byte(out, '}');
    }
    buffer_append_text(out, warnings->list.count ? "\n]" : "]");
}

static void append_coverage(struct buffer *out, const struct run *run)
{
    struct coverage coverage = recorded_coverage(run);
    if (!coverage.capture)
        return;
    buffer_append_text(out, ", \"capture\": {\"when\": ");
    json_append_text(out, coverage.capture);
    buffer_printf(out, ", \"windows\": %" PRIu64 ", \"recorded_ns\": %" PRIu64 "}",
                  coverage.windows, coverage.recorded_ns);
}

static void append_overhead(struct buffer *out, const struct run *run)
{
    struct run_overhead overhead = recorded_overhead(run);
    if (isnan(overhead.share))
        return;
    buffer_printf(out, ", \"overhead\": {\"share\": %.4f, \"estimated\": true", overhead.share);
    if (overhead.bound)
        buffer_printf(out, ", \"bound\": \"%s\"", overhead.bound);
    buffer_append_text(out, "}");
}

void json_finish(FILE *stream, const struct run *run, const struct table *table)
{
    AUTO_BUFFER struct buffer keys = {0};
    json_append_warnings(&keys, &run->warnings);
    if (table->is_for_page)
        json_append_schemas(&keys, table);
    fputs(buffer_text(&keys), stream);
    write_table(stream, run, "rows", table);
    for (size_t i = 0; i < table->parts.count; i++)
        write_table(stream, run, table->parts.items[i]->schema->key, table->parts.items[i]);
    fputs("}\n", stream);
}

void render_json(FILE *stream, const struct report *report)
{
    const struct run *run = report->run;
    AUTO_BUFFER struct buffer head = {0};
    buffer_printf(&head, "{\"view\": \"%s\", \"complete\": %s, \"base_time\": ", report->view,
                  json_truth(report->health.complete));
    if (run->base_time != NONE64)
        buffer_printf(&head, "\"%" PRIu64 "\"", run->base_time);
    else
        buffer_append_text(&head, "null");
    append_coverage(&head, run);
    append_overhead(&head, run);
    if (report->table->note) {
        buffer_append_text(&head, ",\n\"note\": ");
        json_append_text(&head, report->table->note);
    }
    fputs(buffer_text(&head), stream);
    json_finish(stream, run, report->table);
}
