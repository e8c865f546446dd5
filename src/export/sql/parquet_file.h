/* Writes the rows of one relation as a Parquet file. */
#pragma once

#include "base/error.h"
#include "export/sql/relations.h"

struct parquet_file;

/* `path` must not exist, and `texts` may grow. The file is to be destroyed after an error too. */
struct error *parquet_file_create(const char *path, const struct relation *relation,
                                  const struct sql_texts *texts, struct parquet_file **result);
/* Takes NULL too. A file that was not finished is left as it is. */
void parquet_file_destroy(struct parquet_file *file);

struct error *parquet_file_add(struct parquet_file *file, const void *row);
struct error *parquet_file_finish(struct parquet_file *file);
