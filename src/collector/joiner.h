/* Joins one process's records into the events of a trace. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "trace/writer.h"
#include "wire/records.h"

struct joiner;

/* A host time plus `time_offset` is a trace time. The writer outlives the joiner. */
struct joiner *joiner_create(struct trace_writer *writer, int64_t time_offset);
void joiner_destroy(struct joiner *joiner);

/* In the inbox's order. The record has header.size bytes, which are not trusted. */
void joiner_add(struct joiner *joiner, uint32_t ring, const struct wire_header *record);

void joiner_count_loss(struct joiner *joiner, enum loss_cause cause, uint64_t count);
/* The time that the agent's hooks have taken so far, for the estimate of the overhead. */
void joiner_set_hook_time(struct joiner *joiner, uint64_t ns);

/* Whether the work that was issued before a host time has all come. */
bool joiner_has_work_until(const struct joiner *joiner, uint64_t time);
/* The same, and no call that is to be stored is open. */
bool joiner_is_idle_since(const struct joiner *joiner, uint64_t time);

/* The host time at which work was last stored, or 0. */
uint64_t joiner_last_work_time(const struct joiner *joiner);

enum work_delay {
    WORK_TIMELY,
    /* A source says that it cannot see some of it. */
    WORK_HELD_BACK,
    /* A source has said nothing for some time. */
    WORK_UNANSWERED,
};

/* Why it is unknown, at a host time, which work finished WORK_PROMISED_NS before. */
enum work_delay joiner_work_delay(const struct joiner *joiner, uint64_t time);

/* Gives all that is open a row at the next flush, however young it is. */
void joiner_announce_all(struct joiner *joiner);

/* Writes out all that is known up to a host time. Any state but PROCESS_RUNNING ends the trace. */
struct error *joiner_flush(struct joiner *joiner, uint64_t until, enum process_state state);
