/* Other tools' files. To add a format, write a file here and give it a row in import.c. */
#pragma once

#include "trace/writer.h"

/* Where the processes go. */
struct import_target {
    const char *directory, *run_id;
    bool share;
};

struct import_format {
    /* NULL ends the table. */
    const char *name;
    /* One line for --help. */
    const char *summary;
    /* The key of the outermost JSON object by which its files are known. */
    const char *key;
    struct error *(*read)(const char *path, const struct import_target *target);
};

extern const struct import_format import_formats[];

/* After an error, the target can hold part of the file. */
struct error *import_file(const char *path, const struct import_target *target);

/* For the formats: a new process, which is named after the file. `rank` can be NONE32. */
struct error *import_create_writer(const char *path, const struct import_target *target,
                                   uint32_t rank, struct trace_writer **writer);

struct error *timemory_import(const char *path, const struct import_target *target);
