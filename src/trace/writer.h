/* Writes one process's folder of a trace. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "trace/control.h"
#include "trace/definitions.h"
#include "trace/model.h"
#include "trace/retention.h"

struct trace_writer;

/*
 * `folder` exists and is empty. Until the writer is destroyed it holds a lock, by which a reader on
 * this host knows that the process is running. The first segment is readable on return.
 */
struct error *trace_writer_create(const char *folder, mode_t file_mode,
                                  const struct trace_identity *identity,
                                  struct trace_writer **writer);
void trace_writer_destroy(struct trace_writer *writer);

/* Both last as long as the writer. */
const char *trace_writer_folder(const struct trace_writer *writer);
const struct trace_identity *trace_writer_identity(const struct trace_writer *writer);

/* The writer stores each definition in the segments that use it. */
struct definitions *trace_writer_definitions(struct trace_writer *writer);

/*
 * In any order. Memory stays bounded. After a failed write nothing more is stored, and every flush
 * returns the error. A notice that repeats another is dropped, and a property replaces one with the
 * same key. Texts are copied.
 */
void trace_writer_add(struct trace_writer *writer, const struct trace_event *event);
void trace_writer_add_loss(struct trace_writer *writer, const struct trace_loss *loss);
void trace_writer_add_notice(struct trace_writer *writer, const struct trace_notice *notice);
void trace_writer_add_property(struct trace_writer *writer, const struct trace_property *property);

/*
 * Samples are summed in memory. A flush writes them only when more wait than were ever written, so
 * the file has at least half of them, and a row for each doubling. The end of a segment writes all.
 */
void trace_writer_add_samples(struct trace_writer *writer, const struct trace_samples *samples);

/* Before samples of a cubin are added. False if a ring has deleted it, and it is to be added anew.
 */
bool trace_writer_use_cubin(struct trace_writer *writer, uint64_t crc);

/* Writes it at once, for trace/cubin_store.h to read. A failure does not affect the segments. */
struct error *trace_writer_add_cubin(struct trace_writer *writer, uint64_t crc, struct bytes image);

/* An estimate of the time that recording has cost the process so far, for the next status. */
void trace_writer_set_overhead(struct trace_writer *writer, uint64_t ns);

/*
 * Appends all that was added, then the status. A state other than PROCESS_RUNNING closes the last
 * segment with its totals and index, and nothing may be added after it.
 */
struct error *trace_writer_flush(struct trace_writer *writer, const struct trace_status *status);

/* After a flush: writes out all that is left, and then answers a request. */
struct error *trace_writer_answer(struct trace_writer *writer, struct control_answer answer);

/* After a flush. Once the next segment has begun, the caller adds what is open as EVENT_CARRIED. */
bool trace_writer_segment_is_full(const struct trace_writer *writer);
struct error *trace_writer_next_segment(struct trace_writer *writer);
/* Makes it a flight recorder, which deletes old segments whenever one begins. */
void trace_writer_set_ring(struct trace_writer *writer, struct ring_limits limits);
/* For tests. */
void trace_writer_set_segment_size(struct trace_writer *writer, uint64_t bytes);
