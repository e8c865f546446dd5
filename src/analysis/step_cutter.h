/* Cuts one process's events, in the order of time, into the steps that a plan describes. */
#pragma once

#include "analysis/intervals.h"
#include "analysis/step.h"

/* Tells what a step is made of: each kernel or copy, but a graph's replay as one. */
struct step_parts {
    /* By graph id: the call of the latest replay. */
    uint64_t *replays;
};

void step_parts_init(struct step_parts *parts, const struct definitions *definitions);
void step_parts_deinit(struct step_parts *parts);

/* For each piece of timed work in turn. False for the later nodes of a replay. */
bool step_parts_begins(struct step_parts *parts, const struct trace_work *work);

/* Equal for the same kernel or copy from the same call path, and for the nodes of a graph. */
uint64_t step_key(const struct step_plan *plan, const struct trace_work *work);

/* Whether a region's own name is `name`, perhaps with a number after it. */
bool step_region_is(const struct definitions *definitions, uint32_t region, const char *name);

struct step_cutter;

/* All must outlive the cutter. `windows` is NULL for a process that recorded all the time. */
struct step_cutter *step_cutter_create(const struct open_process *process,
                                       const struct step_plan *plan,
                                       const struct intervals *windows,
                                       void (*visit)(const struct step *step, void *context),
                                       void *context);
void step_cutter_destroy(struct step_cutter *cutter);

/* The kinds of events that it needs, as bits. */
uint32_t step_cutter_kinds(const struct step_plan *plan);

/* For timed work, returns the step that it is in, or NULL. */
const struct step *step_cutter_add(struct step_cutter *cutter, const struct trace_event *event);

void step_cutter_finish(struct step_cutter *cutter);

/* All of that in one scan of the process, which ends when `visit` returns false. */
void step_cutter_scan(const struct open_process *process, const struct step_plan *plan,
                      const struct intervals *windows,
                      bool (*visit)(const struct step *step, void *context), void *context);
