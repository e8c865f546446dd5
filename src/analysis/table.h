/*
 * What a view yields and every format prints. A row is a plain structure of the view's own, and a
 * column says where a member lies and what it means.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

struct counter_sums;
struct run;
struct stall_counts;

enum column_type {
    /* uint32_t or uint64_t; NONE32 or NONE64 is null. */
    COLUMN_COUNT,
    COLUMN_DURATION,
    COLUMN_BYTES,
    COLUMN_BYTES_PER_SECOND,
    /* A number that names something, as a pid: no separators, and sorted upwards. */
    COLUMN_LABEL,
    /* From the run's base time; sorted upwards. */
    COLUMN_INSTANT,
    /* bool */
    COLUMN_BOOL,
    /* double, from 0 to 1; NAN is null. Text draws a bar. */
    COLUMN_SHARE,
    /* double; NAN is null. */
    COLUMN_REAL,
    /* const char *, which outlives the table; NULL is null. */
    COLUMN_TEXT,
    /* The same, but text shortens it as a kernel's name. */
    COLUMN_KERNEL,
    /* The same, but it is JSON already, unless the view was built for text. */
    COLUMN_JSON,
    /* uint32_t, a path in the run's definitions: a list of frames, or of regions' names. */
    COLUMN_STACK,
    COLUMN_REGIONS,
    /* uint32_t[3]; NONE32 is null. */
    COLUMN_DIMENSIONS,
    /* const struct stall_counts *, which outlives the table; NULL is null. */
    COLUMN_STALLS,
    /* const struct counter_sums *, likewise. */
    COLUMN_COUNTERS,
};

/* When text shows a column. The other formats show them all. */
enum column_use {
    SHOW_ALWAYS,
    /* The last of these goes first on a narrow terminal. */
    SHOW_IF_ROOM,
    /* If some row has a value that is neither null nor 0. */
    SHOW_IF_SET,
    /* If two rows differ in it. */
    SHOW_IF_VARIED,
    SHOW_IF_FULL,
    /* For a COLUMN_STACK with no title: the whole call path, under its row. */
    SHOW_BELOW,
};

struct column {
    const char *key;
    size_t offset, size;
    /* The heading in text, which leaves out a column that has none. */
    const char *title;
    enum column_type type;
    enum column_use use;
    /* Text never cuts it to make room for the last column. */
    bool is_whole;
    /* For a COLUMN_SHARE. */
    bool has_no_bar;
};

/* The member's name is the key. After the type come `.title` and the rest, if any. */
#define COLUMN(row, member, ...)                                                                   \
    {                                                                                              \
        .key = #member, .offset = offsetof(struct row, member),                                    \
        .size = sizeof(__typeof__(((struct row *)0)->member)), .type = __VA_ARGS__                 \
    }

/* How text draws a table's rows. */
enum text_form {
    FORM_TABLE,
    /* These two need the columns of the views `tree` and `counters`. */
    FORM_TREE,
    FORM_COUNTERS,
    /* Annotated code, from the rows of listing.h. */
    FORM_LINES,
    FORM_INSTRUCTIONS,
    /* From the rows of findings/finding.h, and of usual_step.h. */
    FORM_FINDINGS,
    FORM_STEPS,
    FORM_COUNT,
};

struct schema {
    /* Text cuts the last column that it shows to fit, so names and paths go last. */
    const struct column *columns;
    size_t column_count, row_size;
    /* What the rows are, in the singular and the plural. */
    const char *noun, *nouns;
    /* The key to sort by, or NULL to keep the order of adding. */
    const char *sort;
    /* How many rows text shows unless it is told. */
    size_t text_rows;
    /* What text says under rows that hold estimates; NULL for those from PC samples. */
    const char *estimates;
    /* For a part of another table: its key in JSON. */
    const char *key;
    enum text_form form;
    /* For a part: a brief report can do without it. */
    bool is_detail;
    /* For a part: text shows it before the rows. */
    bool leads;
};

#define SCHEMA_OF(row, list)                                                                       \
    .columns = (list), .column_count = ARRAY_LENGTH(list), .row_size = sizeof(struct row)

/* Returns whether to go on. The row and its texts last only for the call. */
typedef bool row_visitor(const void *row, void *context);

/* Rows that are too many to hold, and are made anew for each visit. */
struct row_stream {
    void (*produce)(const struct row_stream *stream, row_visitor *visit, void *context);
    struct run *run;
    bool is_for_text;
    /* At most so many are visited. */
    size_t limit;
};

struct table {
    const struct schema *schema;
    ARRAY(void *) rows;
    /* In place of `rows`, if it has `produce`. */
    struct row_stream stream;
    /* How many rows table_gather() left out. */
    size_t omitted;
    /* The column that the rows were last sorted by, or NULL. */
    const struct column *order;
    /* Sentences on how to read it, which outlive the table; or NULL. */
    const char *note;
    /* JSON adds what the page draws it with: its schemas, and which frames folding keeps. */
    bool is_for_page;
    /* Further tables, which follow this one in text and are further keys in JSON. */
    ARRAY(struct table *) parts;
};

struct table *table_create(const struct schema *schema);
void table_destroy(struct table *table);

/* Copies the row. */
void table_add(struct table *table, const void *row);

/* The table owns the result. */
struct table *table_add_part(struct table *table, const struct schema *schema);

/* Amounts fall, labels and texts rise, null is last, and equal rows keep their order. */
void table_sort(struct table *table, const struct column *column);

/* Sorts by the schema's key, if it has one. */
void table_sort_default(struct table *table);

void table_truncate(struct table *table, size_t row_count);

/* Visits the rows, held or streamed. */
void table_visit(const struct table *table, row_visitor *visit, void *context);

/*
 * Makes a streamed table hold its first `limit` rows in the order of `column`, or of the stream for
 * NULL. Memory follows the limit, which is not 0. Any other table is left as it is.
 */
void table_gather(struct table *table, const struct column *column, size_t limit);

/* Sets each row's `share` to its part of the sum of the column `key`. */
void table_set_shares(struct table *table, const char *key);

/* NULL for an unknown key. */
const struct column *schema_column(const struct schema *schema, const char *key);

/* A column that rows can be sorted by; "_ns" may be left off. The error lists the keys. */
struct error *schema_sort_column(const struct schema *schema, const char *key,
                                 const struct column **column);

/* Of any column that holds an integer, a bool or a path. NONE64 is null. */
uint64_t cell_number(const struct column *column, const void *row);
/* Also of a COLUMN_REAL. */
double cell_share(const struct column *column, const void *row);
bool column_holds_text(const struct column *column);
const char *cell_text(const struct column *column, const void *row);
const uint32_t *cell_dimensions(const struct column *column, const void *row);
const struct stall_counts *cell_stalls(const struct column *column, const void *row);
const struct counter_sums *cell_counters(const struct column *column, const void *row);
bool cell_is_null(const struct column *column, const void *row);

/* In the order of table_sort(). */
int cell_compare(const struct column *column, const void *row, const void *other);
