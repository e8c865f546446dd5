/*
 * Turns a run into the rows of the relations, and holds none of them.
 *
 * Ids of calls and stacks have their process's number in their upper bits. So they are unique in
 * the trace, and the tasks of a launch agree on them without a word to each other.
 */
#pragma once

#include "analysis/run.h"
#include "export/sql/relations.h"

/* Rows come in batches, one at a time: those of one relation and one process. None is empty. */
struct row_sink {
    /* `process` is NULL for what is said of the whole run. */
    struct error *(*begin)(void *context, enum relation_id relation,
                           const struct run_process *process);
    struct error *(*add)(void *context, const void *row);
    struct error *(*end)(void *context);
    void *context;
};

/* Stops at the sink's first error, which may leave a batch open. */
struct error *rows_produce(struct run *run, struct sql_texts *texts, const struct row_sink *sink);
