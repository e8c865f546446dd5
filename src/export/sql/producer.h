/* What the files that make rows share. */
#pragma once

#include "analysis/pass.h"
#include "base/map.h"
#include "export/sql/rows.h"

struct producer {
    struct run *run;
    struct sql_texts *texts;
    const struct row_sink *sink;
    /* The first; nothing is passed on after it. */
    struct error *error;
    enum relation_id relation;
    bool has_batch;
    /* NULL between processes. */
    struct process_rows *current;
};

struct used_stack {
    /* In the run's definitions. */
    uint32_t path;
    /* The function and the module of its innermost frame: a region's name and domain. */
    text_id name, domain;
};

struct kernel_names {
    text_id name, short_name, symbol;
};

/* What lasts as long as one process is open. */
struct process_rows {
    struct open_process *process;
    struct sql_owner owner;
    /* For select_host_event(). */
    struct map marked_calls;
    struct arguments_printer *arguments;
    struct buffer scratch;
    /* From the process's string ids to text ids. */
    struct map strings;
    /* In the order of first use. Each map gives an index plus 1: of a run's path, of a symbol. */
    ARRAY(struct used_stack) stacks;
    ARRAY(struct kernel_names) kernels;
    struct map stack_places, kernel_places;
};

/* Adds a row to the current relation. */
void producer_add(struct producer *producer, const void *row);

static inline int64_t sql_integer(uint64_t number)
{
    return number == NONE64 ? SQL_NULL : (int64_t)number;
}

static inline int64_t sql_integer32(uint32_t number)
{
    return number == NONE32 ? SQL_NULL : number;
}

/* For a number that counts from 1. */
static inline int64_t sql_unless_zero(uint64_t number)
{
    return number ? (int64_t)number : SQL_NULL;
}

/* A row's values, from the current process's ids and times. */

text_id producer_word(struct producer *producer, const char *text);
text_id producer_string(struct producer *producer, uint32_t string);
struct kernel_names producer_kernel(struct producer *producer, uint32_t symbol);
int64_t producer_call_id(const struct producer *producer, uint64_t call);
/* `end` may be NONE64. */
struct sql_span producer_span(const struct producer *producer, uint64_t start, uint64_t end);
struct sql_queue producer_queue(const struct producer *producer, uint32_t queue);
struct sql_event producer_event(struct producer *producer, const struct trace_span *span);

/* These take paths of the run's definitions, and note that `stacks` needs them. */
struct used_stack producer_stack(struct producer *producer, uint32_t path);
int64_t producer_stack_id(struct producer *producer, uint32_t path);
struct sql_origin producer_origin(struct producer *producer, uint32_t path, uint32_t region);

/* Each of these gives the current process's rows of the current relation. */
void rows_of_events(struct producer *producer);
void rows_of_pc_samples(struct producer *producer);
void rows_of_stacks(struct producer *producer);
void rows_of_frames(struct producer *producer);
