/*
 * Sound files with nonsense in them, through every view and export. An input names a fixture and a
 * command, and lists edits to the fixture's tables. It goes by the schemas, so it covers each
 * column.
 */
#include "fuzz.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/segment_reader.h"
#include "trace/segment_writer.h"

enum {
    LARGEST_FIXTURE = 32 * 1024,
    MAX_EVENTS = 100,
    MAX_TABLES = 64,
    LARGEST_ROW = 512,
};

struct cell {
    uint64_t number;
    struct bytes text;
};

struct table {
    uint32_t kind;
    size_t rows, columns;
    ARRAY(struct cell) cells;
};

struct process {
    struct table tables[MAX_TABLES];
    size_t count;
};

static ARRAY(struct process) fixtures;

static struct cell load_cell(const struct column *column, const char *row)
{
    if (column_is_numeric(column))
        return (struct cell){column_load(column, row), {"", 0}};
    struct bytes text = {*(const char *const *)(row + column->offset), 0};
    text.size = column->type == COLUMN_BYTES ? ((const struct bytes *)(row + column->offset))->size
                                             : strlen(text.data);
    return (struct cell){
        .text = {memcpy(xcalloc(1, text.size + 1), text.data, text.size), text.size}};
}

static struct table *table_of(struct process *process, uint32_t kind)
{
    for (size_t i = 0; i < process->count; i++)
        if (process->tables[i].kind == kind)
            return &process->tables[i];
    process->tables[process->count] =
        (struct table){kind, .columns = schema_of(kind)->column_count};
    return &process->tables[process->count++];
}

static void load_rows(struct table *table, struct rows rows)
{
    bool are_events = table->kind >= CHUNK_EVENTS;
    for (size_t i = 0; i < rows.count && !(are_events && table->rows == MAX_EVENTS); i++) {
        char *row = rows_at(rows, i);
        if (are_events) {
            struct trace_span *span = &((struct trace_event *)row)->span;
            span->end -= span->end == NONE64 ? 0 : span->start;
            row = (char *)span;
        }
        for (size_t j = 0; j < table->columns; j++)
            ARRAY_PUSH(&table->cells, load_cell(&schema_of(table->kind)->columns[j], row));
        table->rows++;
    }
}

static void load_fixture(const char *folder)
{
    struct segment_reader reader;
    struct segment segment = {.number = 1};
    struct process process = {0};
    segment_reader_init(&reader, folder);
    fuzz_require_ok(segment_reader_list(&reader, &segment));
    for (size_t i = 0; i < segment.chunks.count; i++) {
        struct chunk *chunk = &segment.chunks.items[i];
        load_rows(table_of(&process, chunk->entry.kind),
                  segment_reader_rows(&reader, &segment, chunk, &(struct decoding){0}));
    }
    ARRAY_PUSH(&fixtures, process);
    free(segment.chunks.items);
    segment_reader_deinit(&reader);
}

static void add_seeds(void)
{
    glob_t segments = fuzz_fixtures("*/*/00000001.segment");
    for (size_t i = 0; i < segments.gl_pathc; i++) {
        struct stat file;
        if (stat(segments.gl_pathv[i], &file) == 0 && file.st_size <= LARGEST_FIXTURE)
            load_fixture(dirname(segments.gl_pathv[i]));
    }
    globfree(&segments);
    for (uint32_t i = 0; i < 3 * fuzz_command_count(); i++)
        fuzz_add_seed((uint32_t[]){i % fuzz_command_count(), i / 3 + i}, 2 * sizeof(uint32_t));
}

static void store_row(const struct table *table, const struct cell *cells, char *row)
{
    for (size_t i = 0; i < table->columns; i++) {
        const struct column *column = &schema_of(table->kind)->columns[i];
        FUZZ_REQUIRE(column->offset + column->size <= LARGEST_ROW);
        if (column_is_numeric(column))
            column_store(column, row, cells[i].number);
        else
            memcpy(row + column->offset, &cells[i].text,
                   column->type == COLUMN_BYTES ? sizeof(struct bytes) : sizeof(char *));
    }
}

static int compare_starts(const void *left, const void *right)
{
    const struct trace_span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* With no end, the reader makes the totals from the events. */
static void write_process(const struct process *process, const char *folder, bool has_end)
{
    struct segment_writer writer;
    mkdir(folder, S_IRWXU);
    segment_writer_init(&writer, S_IRUSR | S_IWUSR);
    segment_writer_begin(&writer, folder, 1);
    for (const struct table *table = process->tables; table < process->tables + process->count;
         table++) {
        struct rows rows = {xcalloc(table->rows + 1, LARGEST_ROW), table->rows, LARGEST_ROW};
        for (size_t i = 0; i < rows.count; i++)
            store_row(table, &table->cells.items[i * table->columns], rows_at(rows, i));
        if (table->kind >= CHUNK_EVENTS)
            qsort(rows.first, rows.count, rows.stride, compare_starts);
        segment_writer_add(&writer, table->kind, rows);
        free(rows.first);
    }
    if (has_end)
        segment_writer_end(&writer, MAX_EVENTS);
    segment_writer_flush(&writer);
    segment_writer_deinit(&writer);
}

/* Mostly small, extreme, or near the old one. */
static uint64_t take_number(struct cursor *input, uint64_t old)
{
    uint8_t way = cursor_u8(input), small = cursor_u8(input);
    uint64_t power = UINT64_C(1) << small % 64;
    const uint64_t numbers[] = {
        small % 4,          small % 16,          small,       power,      power - 1,
        NONE64 - small % 3, old + (int8_t)small, old + power, old - power};
    return numbers[way % ARRAY_LENGTH(numbers)];
}

/* A table of any kind, filled with another's cells. */
static void add_table(struct process *process, const struct table *model, struct cursor *input)
{
    static const uint32_t groups[] = {CHUNK_IDENTITY, CHUNK_DEFINITIONS, CHUNK_EVENTS};
    uint8_t choice = cursor_u8(input);
    uint32_t kind = groups[choice % 3] + choice / 3 % 16;
    if (!schema_of(kind) || kind == CHUNK_INDEX || process->count == MAX_TABLES)
        return;
    struct table table = {kind, MIN_OF(model->rows, 8), .columns = schema_of(kind)->column_count};
    for (size_t i = 0; i < table.rows; i++)
        for (size_t j = 0; j < table.columns; j++)
            ARRAY_PUSH(&table.cells, model->cells.items[i * model->columns + j % model->columns]);
    process->tables[process->count++] = table;
}

enum edit {
    SET_CELL,
    SET_COLUMN,
    SET_EVERY_OTHER,
    COPY_CELL,
    SET_TEXT,
    CUT_TABLE,
    ADD_TABLE,
    ADD_PROCESS,
    EDIT_COUNT,
};

static void edit(struct process *process, struct cursor *input)
{
    enum edit edit = cursor_u8(input) % EDIT_COUNT;
    struct table *table = &process->tables[cursor_u8(input) % MAX_OF(process->count, 1)];
    if (!table->rows || !table->columns)
        return;
    size_t column = cursor_u8(input) % table->columns, row = cursor_u8(input) % table->rows;
    struct cell *cells = table->cells.items + column, *cell = &cells[row * table->columns];
    if (edit == SET_CELL || edit == SET_COLUMN || edit == SET_EVERY_OTHER) {
        cell->number = take_number(input, cell->number);
        for (size_t i = 0; edit != SET_CELL && i < table->rows; i += edit == SET_COLUMN ? 1 : 2)
            cells[i * table->columns] = *cell;
    } else if (edit == COPY_CELL) {
        *cell = cells[cursor_u8(input) % table->rows * table->columns];
    } else if (edit == SET_TEXT) {
        const char *text = cursor_string(input);
        cell->text = (struct bytes){text, strlen(text)};
    } else if (edit == CUT_TABLE) {
        table->rows = row;
    } else if (edit == ADD_TABLE) {
        add_table(process, table, input);
    } else if (access("t/other", F_OK) != 0) {
        write_process(process, "t/other", row % 2);
    }
}

static void run(struct cursor input)
{
    uint32_t command = cursor_u32(&input), choice = cursor_u32(&input);
    struct process process = fixtures.items[(uint8_t)choice % fixtures.count];
    for (struct table *table = process.tables; table < process.tables + process.count; table++) {
        size_t size = table->cells.count * sizeof(struct cell);
        table->cells.items = memcpy(xmalloc(size), table->cells.items, size);
    }
    mkdir("t", S_IRWXU);
    while (cursor_left(&input))
        edit(&process, &input);
    write_process(&process, "t/process", choice >> 8 & 1);
    fuzz_show_trace("t", command);
    for (size_t i = 0; i < process.count; i++)
        free(process.tables[i].cells.items);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 300,
                                        .largest_input = 256};
