#include "collector/joiner.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collector/join.h"

/*
 * What stays open this long gets a row at the next flush, so that a hang shows while it lasts, and
 * within a second even if the collector is killed then.
 */
#define ANNOUNCE_AFTER_NS (500 * NS_PER_MS)
#define CLOCK_STEP_NS ((int64_t)(100 * NS_PER_US))

static const struct record_kind {
    size_t size;
    /* NULL for definitions, and for the two records that say whose ring it is. */
    bool (*take)(struct joiner *joiner, struct thread *thread, const void *record);
} record_kinds[WIRE_KIND_COUNT] = {
    [WIRE_STRING] = {sizeof(struct wire_string), NULL},
    [WIRE_FUNCTION] = {sizeof(struct wire_function), NULL},
    [WIRE_DEVICE] = {sizeof(struct wire_device), NULL},
    [WIRE_QUEUE] = {sizeof(struct wire_queue), NULL},
    [WIRE_MODULE] = {sizeof(struct wire_module), NULL},
    [WIRE_STACK] = {sizeof(struct wire_stack), NULL},
    [WIRE_PROPERTY] = {sizeof(struct wire_property), NULL},
    [WIRE_NOTICE] = {sizeof(struct wire_notice), NULL},
    [WIRE_THREAD_BEGIN] = {sizeof(struct wire_thread_begin), NULL},
    [WIRE_THREAD_END] = {sizeof(struct wire_header), NULL},
    [WIRE_CALL_BEGIN] = {sizeof(struct wire_call_begin), calls_take_begin},
    [WIRE_CALL_END] = {sizeof(struct wire_call_end), calls_take_end},
    [WIRE_WORK] = {sizeof(struct wire_work), work_take},
    [WIRE_WORK_PENDING] = {sizeof(struct wire_work), work_take_pending},
    [WIRE_WORK_KNOWN] = {sizeof(struct wire_work_known), work_take_known},
    [WIRE_WORK_LISTED] = {sizeof(struct wire_work_known), work_take_known},
    [WIRE_GRAPH_NODE] = {sizeof(struct wire_graph_node), graphs_take_node},
    [WIRE_GRAPH_NODE_END] = {sizeof(struct wire_graph_node), graphs_take_node_end},
    [WIRE_ALLOCATION] = {sizeof(struct wire_memory), memory_take_allocation},
    [WIRE_FREE] = {sizeof(struct wire_memory), memory_take_free},
    [WIRE_DEPENDENCY] = {sizeof(struct wire_dependency), calls_take_dependency},
    [WIRE_REGION_BEGIN] = {sizeof(struct wire_region_begin), regions_take_begin},
    [WIRE_REGION_END] = {sizeof(struct wire_region_end), regions_take_end},
    [WIRE_MARK] = {sizeof(struct wire_region_begin), regions_take_mark},
    [WIRE_STARTS_PAUSED] = {sizeof(struct wire_header), windows_take_end},
    [WIRE_WINDOW_BEGIN] = {sizeof(struct wire_header), windows_take_begin},
    [WIRE_WINDOW_END] = {sizeof(struct wire_header), windows_take_end},
    [WIRE_HOST_SAMPLE] = {sizeof(struct wire_host_sample), host_samples_take},
    [WIRE_CUBIN_PIECE] = {sizeof(struct wire_cubin_piece), sampling_take_cubin_piece},
    [WIRE_STRETCH] = {sizeof(struct wire_stretch), sampling_take_stretch},
    [WIRE_SAMPLES] = {sizeof(struct wire_samples), sampling_take},
    [WIRE_COUNTERS] = {sizeof(struct wire_counters), counters_take},
    [WIRE_GPU_METRICS] = {sizeof(struct wire_gpu_metrics), counters_take_gpu_metrics},
    [WIRE_COLLECTIVE] = {sizeof(struct wire_collective), collectives_take},
};

struct joiner *joiner_create(struct trace_writer *writer, int64_t time_offset)
{
    struct joiner *joiner = xcalloc(1, sizeof(*joiner));
    joiner->writer = writer;
    joiner->definitions = trace_writer_definitions(writer);
    joiner->time_offset = time_offset;
    joiner->start_time = join_time(joiner, clock_now());
    joiner->wall_offset = time_offset;
    joiner->stacks = stacks_create(joiner->definitions, &joiner->strings);
    joiner->paths.definitions = joiner->definitions;
    for (size_t source = 0; source < SOURCE_COUNT; source++)
        joiner->work_known_until[source] = NONE64;
    return joiner;
}

static void end_threads(struct joiner *joiner)
{
    for (uint32_t ring = 0; ring < WIRE_MAX_RINGS; ring++)
        threads_take_end(joiner, ring);
}

void joiner_destroy(struct joiner *joiner)
{
    end_threads(joiner);
    map_deinit(&joiner->threads_by_tid);
    map_deinit_freeing(&joiner->shared_regions);
    map_deinit_freeing(&joiner->allocations);
    map_deinit_freeing(&joiner->measured);
    map_deinit(&joiner->events);
    map_deinit_freeing(&joiner->pending.pieces);
    issued_deinit(&joiner->issued);
    graphs_deinit(&joiner->graphs);
    sampling_deinit(&joiner->sampling);
    paths_deinit(&joiner->paths);
    stacks_destroy(joiner->stacks);
    id_table_deinit(&joiner->strings);
    id_table_deinit(&joiner->functions);
    id_table_deinit(&joiner->devices);
    id_table_deinit(&joiner->queues);
    free(joiner);
}

static bool take(struct joiner *joiner, uint32_t ring, const struct wire_header *record)
{
    if (record->kind >= WIRE_KIND_COUNT || record->size < record_kinds[record->kind].size)
        return false;
    const struct record_kind *kind = &record_kinds[record->kind];
    if (kind->take)
        return kind->take(joiner, threads_find(joiner, ring), record);

    if (record->kind == WIRE_THREAD_BEGIN)
        threads_take_begin(joiner, ring, (const void *)record);
    else if (record->kind == WIRE_THREAD_END)
        threads_take_end(joiner, ring);
    else
        return definitions_take(joiner, record);
    return true;
}

void joiner_add(struct joiner *joiner, uint32_t ring, const struct wire_header *record)
{
    if (!take(joiner, ring, record))
        joiner_count_loss(joiner, LOSS_UNREADABLE_RECORD, 1);
}

void joiner_count_loss(struct joiner *joiner, enum loss_cause cause, uint64_t count)
{
    joiner->losses[cause] += count;
}

void joiner_set_hook_time(struct joiner *joiner, uint64_t ns)
{
    joiner->overhead.hook_ns = ns;
}

void join_write_open(struct joiner *joiner, const struct open_report *report,
                     struct trace_event event, bool *is_announced)
{
    if (report->state == EVENT_OPEN) {
        if (*is_announced || event.span.start >= report->began_before)
            return;
        *is_announced = true;
    }
    event.span.state = report->state;
    event.span.end = NONE64;
    trace_writer_add(joiner->writer, &event);
}

static void report_open(struct joiner *joiner, const struct open_report *report)
{
    for (uint32_t ring = 0; ring < WIRE_MAX_RINGS; ring++) {
        if (joiner->threads[ring]) {
            calls_report_open(joiner, joiner->threads[ring], report);
            regions_report_open(joiner, joiner->threads[ring], report);
            host_samples_report_open(joiner, joiner->threads[ring], report);
        }
    }
    regions_report_open(joiner, NULL, report);
    work_report_open(joiner, report);
    pending_report_open(joiner, report);
    windows_report_open(joiner, report);
}

void joiner_announce_all(struct joiner *joiner)
{
    report_open(joiner, &(struct open_report){EVENT_OPEN, NONE64});
}

static uint64_t calls_known_until(const struct joiner *joiner, uint64_t time)
{
    for (uint32_t ring = 0; ring < WIRE_MAX_RINGS; ring++) {
        if (joiner->threads[ring])
            time = MIN_OF(time, calls_oldest_unannounced(joiner->threads[ring]));
    }
    return time;
}

static void write_losses(struct joiner *joiner, uint64_t time)
{
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        struct trace_loss loss = {.time = time, .count = joiner->losses[cause], .cause = cause};
        if (loss.count)
            trace_writer_add_loss(joiner->writer, &loss);
        joiner->losses[cause] = 0;
    }
}

/* Trace times are wall times until the wall clock is set; a pair says by how much it was. */
static void note_clock_step(struct joiner *joiner, uint64_t host_time)
{
    int64_t offset = clock_offset_of(CLOCK_REALTIME);
    if (llabs(offset - joiner->wall_offset) < CLOCK_STEP_NS)
        return;
    joiner->wall_offset = offset;
    uint64_t time = join_time(joiner, host_time);
    struct trace_event event = {
        .kind = TRACE_CLOCK_PAIR,
        .clock_pair = {.span = {.start = time, .end = time},
                       .wall_time = host_time + (uint64_t)offset},
    };
    trace_writer_add(joiner->writer, &event);
}

struct error *joiner_flush(struct joiner *joiner, uint64_t until, enum process_state state)
{
    struct trace_status status = {
        .time = join_time(joiner, until),
        .work_known_until = work_known_until(joiner),
        .state = state,
    };
    if (state == PROCESS_RUNNING) {
        host_samples_end_past(joiner, status.time);
        report_open(joiner, &(struct open_report){EVENT_OPEN, status.time - ANNOUNCE_AFTER_NS});
    } else {
        end_threads(joiner);
        counters_give_up_all(joiner);
        if (state == PROCESS_CUT && work_is_settled(joiner))
            trace_writer_add_property(joiner->writer,
                                      &(struct trace_property){PROPERTY_SETTLED, "1"});
        report_open(joiner, &(struct open_report){.state = EVENT_UNFINISHED});
    }
    status.calls_known_until = calls_known_until(joiner, status.time);
    note_clock_step(joiner, until);
    write_losses(joiner, status.time);
    trace_writer_set_overhead(joiner->writer, overhead_estimate(&joiner->overhead));
    TRY(trace_writer_flush(joiner->writer, &status));

    if (state == PROCESS_RUNNING && trace_writer_segment_is_full(joiner->writer)) {
        TRY(trace_writer_next_segment(joiner->writer));
        report_open(joiner, &(struct open_report){.state = EVENT_CARRIED});
        memory_carry(joiner);
    }
    return NULL;
}
