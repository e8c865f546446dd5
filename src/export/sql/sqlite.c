/*
 * A kernel's name can be kilobytes long, so rows hold the ids of their texts. The table
 * `stored_kernels` has them, and the view `kernels` looks them up in `strings`. It does so in
 * subqueries, which SQLite runs only for the columns that a query uses.
 */
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "export/export.h"
#include "export/sql/nsys_views.h"
#include "export/sql/rows.h"

struct database {
    sqlite3 *connection;
    struct sql_texts texts;
    /* Of the open batch. */
    const struct relation *relation;
    sqlite3_stmt *insert;
};

static struct error *check(const struct database *database, int code)
{
    if (code == SQLITE_OK)
        return NULL;
    int cause = 0;
    sqlite3_file_control(database->connection, NULL, SQLITE_FCNTL_LAST_ERRNO, &cause);
    return error_create("%s", code == SQLITE_IOERR && cause ? strerror(cause)
                                                            : sqlite3_errmsg(database->connection));
}

static struct error *execute(const struct database *database, const char *statements)
{
    return check(database, sqlite3_exec(database->connection, statements, NULL, NULL, NULL));
}

static void append_table(struct buffer *sql, const struct relation *relation)
{
    static const char *const types[] = {
        [FIELD_INTEGER] = "INTEGER", [FIELD_REAL] = "REAL",
        [FIELD_BOOLEAN] = "INTEGER", [FIELD_SHARED_TEXT] = "INTEGER REFERENCES strings",
        [FIELD_OWN_TEXT] = "TEXT",
    };
    buffer_printf(sql, "CREATE TABLE stored_%s (", relation->name);
    for (size_t i = 0; i < relation->field_count; i++)
        buffer_printf(sql, "%s\n    %s %s", i ? "," : "", relation->fields[i].name,
                      types[relation->fields[i].type]);
    buffer_append_text(sql, "\n);\n");
}

static void append_view(struct buffer *sql, const struct relation *relation)
{
    buffer_printf(sql, "CREATE VIEW %s AS SELECT", relation->name);
    for (size_t i = 0; i < relation->field_count; i++) {
        const struct field *field = &relation->fields[i];
        buffer_append_text(sql, i ? ",\n    " : "\n    ");
        if (field->type == FIELD_SHARED_TEXT)
            buffer_printf(sql, "(SELECT value FROM strings WHERE id = stored.%s) AS ", field->name);
        buffer_append_text(sql, field->name);
    }
    buffer_printf(sql, "\nFROM stored_%s AS stored;\n", relation->name);
}

static struct error *create_schema(const struct database *database)
{
    AUTO_BUFFER struct buffer sql = {0};
    /* A draft that fails is thrown away, so it needs no journal. */
    buffer_append_text(&sql,
                       "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
                       "PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; BEGIN;"
                       "CREATE TABLE strings (id INTEGER PRIMARY KEY, value TEXT NOT NULL);\n");
    for (size_t i = 0; i < RELATION_COUNT; i++) {
        append_table(&sql, &relations[i]);
        append_view(&sql, &relations[i]);
    }
    nsys_views_append(&sql);
    return execute(database, buffer_text(&sql));
}

static struct error *prepare(struct database *database, const char *sql)
{
    return check(database,
                 sqlite3_prepare_v2(database->connection, sql, -1, &database->insert, NULL));
}

static struct error *insert(const struct database *database)
{
    sqlite3_step(database->insert);
    return check(database, sqlite3_reset(database->insert));
}

static struct error *begin_batch(void *context, enum relation_id relation,
                                 const struct run_process *process)
{
    (void)process;
    struct database *database = context;
    database->relation = &relations[relation];
    AUTO_BUFFER struct buffer sql = {0};
    buffer_printf(&sql, "INSERT INTO stored_%s VALUES (?", database->relation->name);
    for (size_t i = 1; i < database->relation->field_count; i++)
        buffer_append_text(&sql, ", ?");
    buffer_append_byte(&sql, ')');
    return prepare(database, buffer_text(&sql));
}

static int bind_integer(sqlite3_stmt *statement, int place, int64_t value, int64_t null)
{
    return value == null ? sqlite3_bind_null(statement, place)
                         : sqlite3_bind_int64(statement, place, value);
}

/* SQLite stores NaN as null, and a null pointer too. */
static int bind(sqlite3_stmt *statement, int place, const struct field *field, const void *row)
{
    switch (field->type) {
    case FIELD_INTEGER:
        return bind_integer(statement, place, FIELD_VALUE(int64_t, field, row), SQL_NULL);
    case FIELD_SHARED_TEXT:
        return bind_integer(statement, place, FIELD_VALUE(text_id, field, row), 0);
    case FIELD_BOOLEAN:
        return sqlite3_bind_int(statement, place, FIELD_VALUE(bool, field, row));
    case FIELD_REAL:
        return sqlite3_bind_double(statement, place, FIELD_VALUE(double, field, row));
    default:
        return sqlite3_bind_text(statement, place, FIELD_VALUE(const char *, field, row), -1,
                                 SQLITE_STATIC);
    }
}

static struct error *add_row(void *context, const void *row)
{
    const struct database *database = context;
    for (size_t i = 0; i < database->relation->field_count; i++)
        TRY(check(database,
                  bind(database->insert, (int)i + 1, &database->relation->fields[i], row)));
    return insert(database);
}

static struct error *end_batch(void *context)
{
    struct database *database = context;
    sqlite3_finalize(database->insert);
    database->insert = NULL;
    return NULL;
}

static struct error *add_strings(struct database *database)
{
    TRY(prepare(database, "INSERT INTO strings VALUES (?, ?)"));
    for (text_id id = 1; id <= database->texts.values.count; id++) {
        TRY(check(database, sqlite3_bind_int64(database->insert, 1, id)));
        TRY(check(database,
                  sqlite3_bind_text(database->insert, 2, sql_texts_get(&database->texts, id), -1,
                                    SQLITE_STATIC)));
        TRY(insert(database));
    }
    return end_batch(database);
}

static struct error *fill(struct database *database, struct run *run, const char *path)
{
    /* Not to be taken for a URI. No other program knows the file, and Lustre may have no locks. */
    AUTO_FREE char *plain = xasprintf("%s%s", *path == '/' ? "" : "./", path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    TRY(check(database, sqlite3_open_v2(plain, &database->connection, flags, "unix-none")));
    TRY(create_schema(database));
    struct row_sink sink = {begin_batch, add_row, end_batch, database};
    TRY(rows_produce(run, &database->texts, &sink));
    TRY(add_strings(database));
    return execute(database, "COMMIT");
}

static struct error *sqlite_export(struct run *run, const char *path)
{
    struct database database = {0};
    struct error *error = fill(&database, run, path);
    sqlite3_finalize(database.insert);
    sqlite3_close(database.connection);
    sql_texts_deinit(&database.texts);
    return error;
}

/* The next reader would apply such a file to the new database, and ruin it. */
static struct error *sqlite_check_target(const char *path)
{
    static const char *const suffixes[] = {"-journal", "-wal"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        AUTO_FREE char *journal = xasprintf("%s%s", path, suffixes[i]);
        struct stat status;
        if (stat(journal, &status) == 0 && status.st_size)
            return error_create("%s holds changes to a database of that name; close the program "
                                "that has it open, or choose another file with -o",
                                journal);
    }
    return NULL;
}

const struct export_format sqlite_format = {
    .name = "sqlite",
    .summary = "a database of all events, with views like nsys's tables",
    .detail = DETAIL_PATHS,
    .write_file = sqlite_export,
    .check_target = sqlite_check_target,
};
