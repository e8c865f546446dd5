#include "export/sql/relations.h"

#include "base/macros.h"

#define TYPE_OF(value)                                                                             \
    _Generic(value, int64_t: FIELD_INTEGER, double: FIELD_REAL, bool: FIELD_BOOLEAN,               \
             text_id: FIELD_SHARED_TEXT, const char *: FIELD_OWN_TEXT)

/* A member of a group, which starts `at` bytes into the row. The member's name is the column's. */
#define MEMBER(at, group, member)                                                                  \
    {                                                                                              \
#member, (at) + offsetof(struct group, member), TYPE_OF(((struct group *)0)->member)       \
    }

#define FIELD(row, member) MEMBER(0, row, member)

#define SPAN(at)                                                                                   \
    MEMBER(at, sql_span, start_ns), MEMBER(at, sql_span, end_ns), MEMBER(at, sql_span, duration_ns)
#define OWNER(at)                                                                                  \
    MEMBER(at, sql_owner, process_id), MEMBER(at, sql_owner, pid), MEMBER(at, sql_owner, rank)
#define ORIGIN(at)                                                                                 \
    MEMBER(at, sql_origin, stack_id), MEMBER(at, sql_origin, region),                              \
        MEMBER(at, sql_origin, region_stack_id)
#define QUEUE(at)                                                                                  \
    MEMBER(at, sql_queue, device), MEMBER(at, sql_queue, context), MEMBER(at, sql_queue, stream)
#define EVENT(at)                                                                                  \
    SPAN((at) + offsetof(struct sql_event, span)),                                                 \
        OWNER((at) + offsetof(struct sql_event, owner)), MEMBER(at, sql_event, tid),               \
        ORIGIN((at) + offsetof(struct sql_event, origin))
#define WORK(at)                                                                                   \
    EVENT((at) + offsetof(struct sql_work, event)),                                                \
        QUEUE((at) + offsetof(struct sql_work, queue)), MEMBER(at, sql_work, call_id),             \
        MEMBER(at, sql_work, graph)

static const struct field kernels[] = {
    FIELD(kernel_row, name),
    WORK(offsetof(struct kernel_row, work)),
    FIELD(kernel_row, grid_x),
    FIELD(kernel_row, grid_y),
    FIELD(kernel_row, grid_z),
    FIELD(kernel_row, block_x),
    FIELD(kernel_row, block_y),
    FIELD(kernel_row, block_z),
    FIELD(kernel_row, registers),
    FIELD(kernel_row, static_shared_bytes),
    FIELD(kernel_row, dynamic_shared_bytes),
    FIELD(kernel_row, local_bytes),
    FIELD(kernel_row, short_name),
    FIELD(kernel_row, symbol),
};

static const struct field copies[] = {
    FIELD(copy_row, direction),
    FIELD(copy_row, bytes),
    FIELD(copy_row, from_memory),
    FIELD(copy_row, to_memory),
    WORK(offsetof(struct copy_row, work)),
};

static const struct field graph_replays[] = {WORK(0)};

static const struct field api_calls[] = {
    FIELD(api_call_row, name),      EVENT(offsetof(struct api_call_row, event)),
    FIELD(api_call_row, call_id),   FIELD(api_call_row, source),
    FIELD(api_call_row, class),     FIELD(api_call_row, result),
    FIELD(api_call_row, outcome),   FIELD(api_call_row, depth),
    FIELD(api_call_row, arguments),
};

static const struct field regions[] = {
    FIELD(region_row, name),
    FIELD(region_row, domain),
    EVENT(offsetof(struct region_row, event)),
};

static const struct field memory_events[] = {
    FIELD(memory_event_row, operation),
    FIELD(memory_event_row, kind),
    FIELD(memory_event_row, bytes),
    FIELD(memory_event_row, address),
    FIELD(memory_event_row, device),
    FIELD(memory_event_row, call_id),
    EVENT(offsetof(struct memory_event_row, event)),
};

static const struct field dependencies[] = {
    FIELD(dependency_row, kind),
    FIELD(dependency_row, event_number),
    QUEUE(offsetof(struct dependency_row, queue)),
    FIELD(dependency_row, call_id),
    EVENT(offsetof(struct dependency_row, event)),
};

static const struct field collectives[] = {
    FIELD(collective_row, operation), FIELD(collective_row, communicator),
    FIELD(collective_row, number),    FIELD(collective_row, bytes),
    FIELD(collective_row, members),   FIELD(collective_row, member),
    FIELD(collective_row, peer),      EVENT(offsetof(struct collective_row, event)),
};

static const struct field host_samples[] = {
    FIELD(host_sample_row, state),
    FIELD(host_sample_row, samples),
    EVENT(offsetof(struct host_sample_row, event)),
};

static const struct field counters[] = {
    FIELD(counter_row, kernel),
    FIELD(counter_row, metric),
    FIELD(counter_row, value),
    FIELD(counter_row, unit),
    FIELD(counter_row, call_id),
    FIELD(counter_row, device),
    OWNER(offsetof(struct counter_row, owner)),
    ORIGIN(offsetof(struct counter_row, origin)),
};

static const struct field gpu_metrics[] = {
    FIELD(gpu_metric_row, metric),
    FIELD(gpu_metric_row, value),
    FIELD(gpu_metric_row, unit),
    FIELD(gpu_metric_row, device),
    SPAN(offsetof(struct gpu_metric_row, span)),
    OWNER(offsetof(struct gpu_metric_row, owner)),
};

static const struct field pc_samples[] = {
    FIELD(pc_sample_row, kernel),
    FIELD(pc_sample_row, pc),
    FIELD(pc_sample_row, file),
    FIELD(pc_sample_row, line),
    FIELD(pc_sample_row, source_stack_id),
    FIELD(pc_sample_row, stall),
    FIELD(pc_sample_row, samples),
    FIELD(pc_sample_row, not_issued),
    FIELD(pc_sample_row, estimated),
    FIELD(pc_sample_row, device),
    OWNER(offsetof(struct pc_sample_row, owner)),
    ORIGIN(offsetof(struct pc_sample_row, origin)),
};

static const struct field stacks[] = {
    FIELD(stack_row, stack_id), FIELD(stack_row, file), FIELD(stack_row, line),
    FIELD(stack_row, function), FIELD(stack_row, path), OWNER(offsetof(struct stack_row, owner)),
};

static const struct field frames[] = {
    FIELD(frame_row, stack_id),      FIELD(frame_row, depth),
    FIELD(frame_row, function),      FIELD(frame_row, file),
    FIELD(frame_row, line),          FIELD(frame_row, module),
    FIELD(frame_row, module_offset), FIELD(frame_row, kind),
    FIELD(frame_row, inferred),      OWNER(offsetof(struct frame_row, owner)),
};

static const struct field threads[] = {
    FIELD(thread_row, tid),
    FIELD(thread_row, name),
    OWNER(offsetof(struct thread_row, owner)),
};

static const struct field windows[] = {
    SPAN(offsetof(struct window_row, span)),
    OWNER(offsetof(struct window_row, owner)),
};

static const struct field losses[] = {
    FIELD(loss_row, cause),
    FIELD(loss_row, count),
    FIELD(loss_row, dropped),
    OWNER(offsetof(struct loss_row, owner)),
};

static const struct field processes[] = {
    OWNER(offsetof(struct process_row, owner)),
    FIELD(process_row, process),
    FIELD(process_row, host),
    FIELD(process_row, command),
    FIELD(process_row, run_id),
    FIELD(process_row, ranks),
    SPAN(offsetof(struct process_row, span)),
    FIELD(process_row, state),
    FIELD(process_row, complete),
    FIELD(process_row, dropped),
    FIELD(process_row, has_timeline),
};

static const struct field devices[] = {
    FIELD(device_row, device),
    FIELD(device_row, host),
    FIELD(device_row, name),
    FIELD(device_row, uuid),
    FIELD(device_row, source),
    FIELD(device_row, memory_bytes),
    FIELD(device_row, memory_bytes_per_second),
    FIELD(device_row, clock_hz),
    FIELD(device_row, units),
    FIELD(device_row, compute_major),
    FIELD(device_row, compute_minor),
};

static const struct field warnings[] = {
    FIELD(warning_row, id),
    FIELD(warning_row, message),
    FIELD(warning_row, incomplete),
};

static const struct field about[] = {
    FIELD(about_row, complete),       FIELD(about_row, base_time),
    FIELD(about_row, task),           FIELD(about_row, tasks),
    FIELD(about_row, schema_version), FIELD(about_row, kernpath_version),
    FIELD(about_row, only_from_ns),   FIELD(about_row, only_to_ns),
    FIELD(about_row, only_rank),      FIELD(about_row, only_device),
    FIELD(about_row, only_region),    FIELD(about_row, only_kernel),
};

#define RELATION(fields)                                                                           \
    {                                                                                              \
#fields, fields, ARRAY_LENGTH(fields)                                                      \
    }

const struct relation relations[RELATION_COUNT] = {
    [RELATION_KERNELS] = RELATION(kernels),
    [RELATION_COPIES] = RELATION(copies),
    [RELATION_GRAPH_REPLAYS] = RELATION(graph_replays),
    [RELATION_API_CALLS] = RELATION(api_calls),
    [RELATION_REGIONS] = RELATION(regions),
    [RELATION_MARKS] = {"marks", regions, ARRAY_LENGTH(regions)},
    [RELATION_MEMORY_EVENTS] = RELATION(memory_events),
    [RELATION_DEPENDENCIES] = RELATION(dependencies),
    [RELATION_COLLECTIVES] = RELATION(collectives),
    [RELATION_HOST_SAMPLES] = RELATION(host_samples),
    [RELATION_COUNTERS] = RELATION(counters),
    [RELATION_GPU_METRICS] = RELATION(gpu_metrics),
    [RELATION_PC_SAMPLES] = RELATION(pc_samples),
    [RELATION_STACKS] = RELATION(stacks),
    [RELATION_FRAMES] = RELATION(frames),
    [RELATION_THREADS] = RELATION(threads),
    [RELATION_WINDOWS] = RELATION(windows),
    [RELATION_LOSSES] = RELATION(losses),
    [RELATION_PROCESSES] = RELATION(processes),
    [RELATION_DEVICES] = RELATION(devices),
    [RELATION_WARNINGS] = RELATION(warnings),
    [RELATION_ABOUT] = RELATION(about),
};
