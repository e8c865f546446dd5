/* Other tools' files. To add one, define its NAME_import_format here, and list it in import.c. */
#pragma once

#include "trace/writer.h"

/* Where the processes go. */
struct import_target {
    const char *directory, *run_id;
    bool share;
    void (*warn)(const char *path, const char *message);
};

struct import_format {
    const char *name;
    /* One line for --help. */
    const char *summary;
    /* The key of the outermost JSON object by which its files are known. */
    const char *key;
    /* A file that is one JSON array is of this format too. */
    bool takes_array;
    struct error *(*read)(const char *path, const struct import_target *target);
};

/* Ends with NULL. */
extern const struct import_format *const import_formats[];

/* After an error, the target can hold part of the file. */
struct error *import_file(const char *path, const struct import_target *target);

/* For the formats: a new process. Its run is the target's, and its command names the file. */
struct error *import_create_writer(const char *path, const struct import_target *target,
                                   struct trace_identity identity, struct trace_writer **writer);

/* Nothing, if `count` is 0. */
void import_write_loss(struct trace_writer *writer, enum loss_cause cause, uint64_t count);
