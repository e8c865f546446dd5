/* Events, written to the calling thread's ring. One that does not fit is counted as lost. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/thread.h"
#include "wire/records.h"

struct call {
    uint32_t function;
    /* From stack_capture(), or 0. */
    uint32_t stack;
    /* See struct wire_call_begin. */
    uint32_t name, queue;
    uint64_t correlation;
};

/* Calls nest, and each begin has one end. Both return the time that they recorded. */
uint64_t emit_call_begin(struct agent_thread *thread, const struct call *call);
uint64_t emit_call_end(struct agent_thread *thread, uint32_t result, enum outcome outcome);

/* The same with all that a record can hold, for arguments/calls.h. */
struct call_bytes {
    const uint8_t *data;
    uint32_t size;
};
uint64_t emit_call_begin_with(struct agent_thread *thread, const struct call *call,
                              uint32_t signature, struct call_bytes inputs);
void emit_call_end_with(struct agent_thread *thread, uint64_t time, uint32_t result,
                        enum outcome outcome, uint32_t stack, struct call_bytes outputs);

/* These describe the innermost open call. */
void emit_allocation(struct agent_thread *thread, uint64_t address, uint64_t bytes, uint32_t device,
                     enum memory_kind kind);
void emit_free(struct agent_thread *thread, uint64_t address);
void emit_dependency(struct agent_thread *thread, enum dependency_kind kind, uint64_t event,
                     uint32_t queue, uint32_t device);
void emit_graph_node(struct agent_thread *thread, uint64_t node, uint64_t original);

void emit_graph_node_end(struct agent_thread *thread, uint64_t node);

/* Fills in the header. */
void emit_work(struct agent_thread *thread, struct wire_work *work);
void emit_work_pending(struct agent_thread *thread, const struct wire_work *work);
void emit_work_known(struct agent_thread *thread, enum source source, uint64_t until);
void emit_work_known_except(struct agent_thread *thread, enum source source, uint64_t until,
                            uint64_t hidden);
void emit_work_listed(struct agent_thread *thread, enum source source, uint64_t until);

/* `domain` is a string's id or 0. The name is copied, so names that never repeat cost no memory. */
void emit_region_begin(struct agent_thread *thread, uint64_t id, uint32_t domain, const char *name,
                       size_t length);
void emit_region_end(struct agent_thread *thread, uint64_t id);
void emit_mark(struct agent_thread *thread, uint32_t domain, const char *name, size_t length);

/* WIRE_WINDOW_BEGIN or WIRE_WINDOW_END. */
void emit_window_edge(struct agent_thread *thread, enum wire_kind kind);

void emit_host_sample(struct agent_thread *thread, const struct wire_host_sample *sample);

/* False when the ring is full, which is not counted as a loss. */
bool emit_cubin_piece(struct agent_thread *thread, const struct wire_cubin_piece *piece,
                      const void *bytes);
void emit_stretch(struct agent_thread *thread, uint32_t device, bool is_one_launch);
void emit_samples(struct agent_thread *thread, const struct wire_samples *samples,
                  const struct wire_stall_count *stalls);

void emit_counters(struct agent_thread *thread, uint64_t correlation,
                   const struct wire_metric_value *values, uint32_t count);
void emit_gpu_metrics(struct agent_thread *thread, const struct wire_gpu_metrics *sample,
                      const struct wire_metric_value *values);

void emit_collective(struct agent_thread *thread, const struct collective *collective);
