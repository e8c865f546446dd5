/*
 * Reads a trace: finished, cut, damaged or still growing. Each process is opened by itself, so that
 * a thousand of them can be read on several threads, a few at a time.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "trace/definitions.h"
#include "trace/model.h"
#include "trace/totals.h"

/* The paths of a trace's process folders, sorted: those that have a segment, which may be none. */
struct process_list {
    char **folders;
    size_t count;
};

/* After an error the list is empty. */
struct error *process_list_init(struct process_list *list, const char *trace);
void process_list_deinit(struct process_list *list);
#define AUTO_PROCESS_LIST CLEANUP(process_list_deinit)

/* Whether a writer on this host still has the folder open. */
bool trace_process_is_being_written(const char *folder);

struct trace_process {
    /* The folder's name, unique in the trace. */
    const char *name;
    struct trace_identity identity;
    struct trace_status status;
    /* An estimate of the time that recording cost it, or NONE64. */
    uint64_t overhead_ns;
    uint64_t losses[LOSS_CAUSE_COUNT];
    const struct trace_notice *notices;
    size_t notice_count;
    const struct trace_property *properties;
    size_t property_count;
    /* Bytes that were skipped because they were cut off or damaged. Reading events can add some. */
    uint64_t damaged_bytes;
    /* The oldest segments are gone, or some between: by accident, and by a flight recorder's doing.
     */
    uint32_t missing_segments, trimmed_segments;
    /* Its writer is a flight recorder. */
    bool is_ring;
    /* What the recorder deleted while this reader was open, and that was still to be read. */
    uint64_t trimmed_bytes;
    /* With trimmed segments, the time before which it has only what was still open; else 0. */
    uint64_t kept_from;
    /* The last stretch that was trimmed after that, in which no work ended; or 0. */
    uint64_t gap_from, gap_until;
    /* For PROCESS_ABANDONED: the errno that stopped its collector, or 0 if it left none. */
    int stop_code;
};

struct trace_reader;

/* Reads the folder as it is now, but not its definitions or events: this is cheap. */
struct error *trace_reader_open(const char *folder, struct trace_reader **reader);
void trace_reader_close(struct trace_reader *reader);

const struct trace_process *trace_reader_process(const struct trace_reader *reader);

/* Checks every chunk, so that `damaged_bytes` also counts those that nothing has asked for. */
void trace_reader_verify(struct trace_reader *reader);

/* Loaded on first use and owned by the reader. A path's parent is always a lower id. */
const struct definitions *trace_reader_definitions(struct trace_reader *reader);

/* The stored totals, made anew from the events of a segment that has none. Owned by the reader. */
const struct totals *trace_reader_totals(struct trace_reader *reader);
/* Before the totals are first asked for. */
void trace_reader_reduce_totals(struct trace_reader *reader, struct totals_reducer reducer);

/* The PC samples of all segments, a row for each key. Owned by the reader. */
const struct trace_samples *trace_reader_samples(struct trace_reader *reader, size_t *count);

struct trace_query {
    /* A bit for each enum trace_event_kind. */
    uint32_t kinds;
    /* Events that overlap [from, to). An event with no end counts as an instant. */
    uint64_t from, to;
    /* Also EVENT_OPEN and EVENT_CARRIED rows, which repeat other rows. */
    bool with_repeats;
    /* The shape of all work reads as not measured, which saves decoding it. */
    bool skips_shapes;
};

/*
 * Yields events by rising start, then by kind, then in the order in which they were added. Its
 * memory follows the events in flight, not the trace's size. A reader and its scans belong to one
 * thread at a time.
 */
struct trace_scan;

struct trace_scan *trace_scan_create(struct trace_reader *reader, const struct trace_query *query);
void trace_scan_destroy(struct trace_scan *scan);

/* NULL at the end. The event is valid until the next call. */
const struct trace_event *trace_scan_next(struct trace_scan *scan);

/*
 * Whether the event just yielded is a notice of something open from before the trimmed gap. Its end
 * may have gone with the gap. What stayed open is repeated after it.
 */
bool trace_scan_is_outdated(const struct trace_scan *scan);
