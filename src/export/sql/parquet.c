/* A folder for each relation, and in it a file for each process that has rows. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "export/export.h"
#include "export/sql/parquet_file.h"
#include "export/sql/rows.h"

struct dataset {
    const char *folder;
    uint32_t task;
    struct sql_texts texts;
    struct parquet_file *file;
    bool has_file[RELATION_COUNT];
};

/* By number, since engines skip or misread some of the names that a process's folder can have. */
static struct error *begin_file(void *context, enum relation_id relation,
                                const struct run_process *process)
{
    struct dataset *dataset = context;
    AUTO_FREE char *folder = xasprintf("%s/%s", dataset->folder, relations[relation].name);
    if (mkdir(folder, ACCESSPERMS) != 0 && errno != EEXIST)
        return error_from_errno("table %s", relations[relation].name);
    AUTO_FREE char *path =
        xasprintf("%s/%s-%05" PRIu32 ".parquet", folder, process ? "process" : "task",
                  process ? process->number : dataset->task);
    dataset->has_file[relation] = true;
    return parquet_file_create(path, &relations[relation], &dataset->texts, &dataset->file);
}

static struct error *add_row(void *context, const void *row)
{
    return parquet_file_add(((struct dataset *)context)->file, row);
}

static struct error *end_file(void *context)
{
    struct dataset *dataset = context;
    TRY(parquet_file_finish(dataset->file));
    parquet_file_destroy(dataset->file);
    dataset->file = NULL;
    return NULL;
}

static struct error *fill(struct dataset *dataset, struct run *run)
{
    struct row_sink sink = {begin_file, add_row, end_file, dataset};
    TRY(rows_produce(run, &dataset->texts, &sink));
    /* An engine refuses a table with no file, so the first task adds empty ones. */
    for (enum relation_id relation = 0; relation < RELATION_COUNT && !dataset->task; relation++) {
        if (dataset->has_file[relation])
            continue;
        TRY(begin_file(dataset, relation, NULL));
        TRY(end_file(dataset));
    }
    return NULL;
}

static struct error *parquet_export(struct run *run, const char *path)
{
    struct dataset dataset = {.folder = path, .task = run->filter.share};
    struct error *error = fill(&dataset, run);
    parquet_file_destroy(dataset.file);
    sql_texts_deinit(&dataset.texts);
    return error;
}

const struct export_format parquet_format = {
    .name = "parquet",
    .summary = "the same tables as a folder, for DuckDB and Spark",
    .detail = DETAIL_PATHS,
    .write_folder = parquet_export,
};
