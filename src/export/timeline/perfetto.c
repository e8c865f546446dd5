/*
 * Perfetto's own format: track events, in a sequence for each process. Texts are interned, and a
 * packet's time is the difference from the one before. So a slice's end waits in a heap until
 * the sequence has reached it.
 *
 * Arrows are the `bind_id`s of LegacyEvent. `flow_ids` make a chain, where a graph's launch needs
 * an arrow to each of its kernels.
 */
#include <stdlib.h>

#include "export/protobuf.h"
#include "export/timeline/packets.h"
#include "export/timeline/perfetto_schema.h"
#include "export/timeline/timeline.h"

struct ending {
    uint64_t time, track;
};

struct perfetto {
    struct canvas canvas;
    struct packets packets;
    uint32_t sequence, pid;
    /* The sequence's clock. */
    uint64_t now;
    /* From a track's id to its uuid. Those count from 1, which keeps them short. */
    struct map uuids;
    uint64_t last_uuid, process_uuid;
    /* A heap, earliest first. */
    ARRAY(struct ending) endings;
    /* The entries of InternedData that the next packet must bring. */
    struct buffer interned;
};

/* The result is for protobuf_close(). */
static inline size_t open_packet(struct perfetto *perfetto)
{
    packets_send_if_full(&perfetto->packets);
    size_t packet = protobuf_open(&perfetto->packets.out, TRACE_PACKET);
    protobuf_number(&perfetto->packets.out, PACKET_SEQUENCE_ID, perfetto->sequence);
    return packet;
}

struct open_event {
    size_t packet, event;
    uint64_t time;
};

static inline struct open_event open_event(struct perfetto *perfetto, uint32_t type, uint64_t track,
                                           uint64_t time)
{
    struct buffer *out = &perfetto->packets.out;
    size_t packet = open_packet(perfetto), event = protobuf_open(out, PACKET_TRACK_EVENT);
    protobuf_number(out, TRACK_EVENT_TYPE, type);
    protobuf_number(out, TRACK_EVENT_TRACK_UUID, track);
    return (struct open_event){packet, event, time};
}

/* The time comes last: all that changes then lies together, and the rest compresses well. */
static void close_event(struct perfetto *perfetto, struct open_event open)
{
    struct buffer *out = &perfetto->packets.out;
    protobuf_close(out, open.event);
    if (open.time >= perfetto->now) {
        protobuf_number(out, PACKET_TIMESTAMP, open.time - perfetto->now);
        perfetto->now = open.time;
    } else {
        protobuf_number(out, PACKET_TIMESTAMP_CLOCK_ID, BUILTIN_BOOTTIME);
        protobuf_number(out, PACKET_TIMESTAMP, open.time);
    }
    if (perfetto->interned.size)
        protobuf_bytes(out, PACKET_INTERNED_DATA, perfetto->interned.data, perfetto->interned.size);
    perfetto->interned.size = 0;
    protobuf_close(out, open.packet);
}

static void push_ending(struct perfetto *perfetto, struct ending ending)
{
    size_t at = perfetto->endings.count;
    ARRAY_PUSH(&perfetto->endings, ending);
    struct ending *heap = perfetto->endings.items;
    for (; at && heap[(at - 1) / 2].time > ending.time; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = ending;
}

static struct ending pop_ending(struct perfetto *perfetto)
{
    struct ending *heap = perfetto->endings.items;
    size_t count = --perfetto->endings.count, at = 0;
    struct ending first = heap[0], last = heap[count];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (last.time <= heap[child].time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void end_slices_until(struct perfetto *perfetto, uint64_t time)
{
    while (perfetto->endings.count && perfetto->endings.items->time <= time) {
        struct ending ending = pop_ending(perfetto);
        close_event(perfetto, open_event(perfetto, TYPE_SLICE_END, ending.track, ending.time));
    }
}

/* Says that the trace's clock read 0 when this one read `time`. */
static void put_snapshot(struct buffer *out, uint32_t clock_id, uint64_t time)
{
    size_t snapshot = protobuf_open(out, PACKET_CLOCK_SNAPSHOT);
    size_t clock = protobuf_open(out, SNAPSHOT_CLOCKS);
    protobuf_number(out, CLOCK_FIELD_ID, BUILTIN_BOOTTIME);
    protobuf_number(out, CLOCK_FIELD_TIMESTAMP, 0);
    protobuf_close(out, clock);
    clock = protobuf_open(out, SNAPSHOT_CLOCKS);
    protobuf_number(out, CLOCK_FIELD_ID, clock_id);
    protobuf_number(out, CLOCK_FIELD_TIMESTAMP, time);
    protobuf_number(out, CLOCK_FIELD_IS_INCREMENTAL, clock_id == SEQUENCE_CLOCK);
    protobuf_close(out, clock);
    protobuf_close(out, snapshot);
}

static void begin_sequence(struct perfetto *perfetto)
{
    end_slices_until(perfetto, NONE64);
    perfetto->sequence++;
    perfetto->now = 0;
    struct buffer *out = &perfetto->packets.out;
    size_t packet = open_packet(perfetto);
    protobuf_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    put_snapshot(out, SEQUENCE_CLOCK, 0);
    size_t defaults = protobuf_open(out, PACKET_DEFAULTS);
    protobuf_number(out, DEFAULTS_TIMESTAMP_CLOCK_ID, SEQUENCE_CLOCK);
    protobuf_close(out, defaults);
    protobuf_close(out, packet);
}

static void put_process(struct canvas *canvas, uint32_t id, const char *name)
{
    struct perfetto *perfetto = (struct perfetto *)canvas;
    begin_sequence(perfetto);
    perfetto->pid = id;
    perfetto->process_uuid = ++perfetto->last_uuid;
    struct buffer *out = &perfetto->packets.out;
    size_t packet = open_packet(perfetto), track = protobuf_open(out, PACKET_TRACK_DESCRIPTOR);
    protobuf_number(out, DESCRIPTOR_UUID, perfetto->process_uuid);
    size_t process = protobuf_open(out, DESCRIPTOR_PROCESS);
    protobuf_number(out, PROCESS_PID, id);
    protobuf_text(out, PROCESS_NAME, name);
    protobuf_close(out, process);
    protobuf_close(out, track);
    protobuf_close(out, packet);
}

static void put_thread(struct buffer *out, uint32_t pid, const struct track *track)
{
    size_t thread = protobuf_open(out, DESCRIPTOR_THREAD);
    protobuf_number(out, THREAD_PID, pid);
    protobuf_number(out, THREAD_TID, track->id);
    protobuf_text(out, THREAD_NAME, track->name);
    protobuf_close(out, thread);
}

static void put_unit(struct buffer *out, const char *unit)
{
    size_t counter = protobuf_open(out, DESCRIPTOR_COUNTER);
    if (unit && strcmp(unit, "byte") == 0)
        protobuf_number(out, COUNTER_UNIT, UNIT_SIZE_BYTES);
    else if (unit)
        protobuf_text(out, COUNTER_UNIT_NAME, unit);
    protobuf_close(out, counter);
}

/* The viewer shows the tracks of one name together, so lanes need nothing more. */
static void put_track(struct canvas *canvas, const struct track *track)
{
    struct perfetto *perfetto = (struct perfetto *)canvas;
    map_put(&perfetto->uuids, track->id, ++perfetto->last_uuid);
    struct buffer *out = &perfetto->packets.out;
    size_t packet = open_packet(perfetto), descriptor = protobuf_open(out, PACKET_TRACK_DESCRIPTOR);
    protobuf_number(out, DESCRIPTOR_UUID, perfetto->last_uuid);
    if (track->kind == TRACK_THREAD) {
        put_thread(out, perfetto->pid, track);
    } else {
        protobuf_number(out, DESCRIPTOR_PARENT_UUID, perfetto->process_uuid);
        protobuf_text(out, DESCRIPTOR_NAME, track->name);
    }
    if (track->kind == TRACK_COUNTER)
        put_unit(out, track->unit);
    protobuf_close(out, descriptor);
    protobuf_close(out, packet);
}

/* A caption's marks have a bit for each table of InternedData that it has been entered in. */
static void put_caption(struct perfetto *perfetto, struct buffer *out, uint32_t field,
                        uint32_t table, struct caption *caption)
{
    protobuf_number(out, field, caption->id);
    if (LIKELY(caption->marks >> table & 1))
        return;
    caption->marks |= 1U << table;
    size_t entry = protobuf_open(&perfetto->interned, table);
    protobuf_number(&perfetto->interned, ENTRY_IID, caption->id);
    protobuf_text(&perfetto->interned, ENTRY_TEXT, caption->text);
    protobuf_close(&perfetto->interned, entry);
}

static void put_field(struct perfetto *perfetto, struct buffer *out, const struct field *field)
{
    size_t annotation = protobuf_open(out, TRACK_EVENT_ANNOTATIONS);
    put_caption(perfetto, out, ANNOTATION_NAME_IID, INTERNED_ANNOTATION_NAMES, field->key);
    if (field->type == FIELD_CAPTION)
        put_caption(perfetto, out, ANNOTATION_STRING_IID, INTERNED_ANNOTATION_STRINGS,
                    field->caption);
    else if (field->type == FIELD_NUMBER)
        protobuf_number(out, ANNOTATION_UINT, field->number);
    else if (field->type == FIELD_REAL)
        protobuf_real(out, ANNOTATION_DOUBLE, field->real);
    else
        protobuf_text(out, ANNOTATION_STRING, field->text);
    protobuf_close(out, annotation);
}

static void make_look(struct perfetto *perfetto, const struct slice *slice)
{
    struct buffer *out = slice->look;
    put_caption(perfetto, out, TRACK_EVENT_CATEGORY_IIDS, INTERNED_CATEGORIES, slice->category);
    put_caption(perfetto, out, TRACK_EVENT_NAME_IID, INTERNED_EVENT_NAMES, slice->name);
    for (size_t i = 0; i < slice->field_count; i++)
        put_field(perfetto, out, &slice->fields[i]);
}

static void put_arrow(struct buffer *out, uint32_t direction, uint64_t id)
{
    size_t legacy = protobuf_open(out, TRACK_EVENT_LEGACY);
    protobuf_number(out, LEGACY_FLOW_DIRECTION, direction);
    protobuf_number(out, LEGACY_BIND_ID, id);
    protobuf_close(out, legacy);
}

static void put_slice(struct canvas *canvas, const struct slice *slice)
{
    struct perfetto *perfetto = (struct perfetto *)canvas;
    end_slices_until(perfetto, slice->start);
    uint64_t track = map_get(&perfetto->uuids, slice->track);
    struct open_event event = open_event(
        perfetto, slice->is_instant ? TYPE_INSTANT : TYPE_SLICE_BEGIN, track, slice->start);
    if (!slice->look->size)
        make_look(perfetto, slice);
    buffer_append(&perfetto->packets.out, slice->look->data, slice->look->size);
    if (slice->arrow_out)
        put_arrow(&perfetto->packets.out, FLOW_OUT, slice->arrow_out);
    else if (slice->arrow_in)
        put_arrow(&perfetto->packets.out, FLOW_IN, slice->arrow_in);
    close_event(perfetto, event);
    if (!slice->is_instant && slice->end != NONE64)
        push_ending(perfetto, (struct ending){slice->end, track});
}

static void put_counter(struct canvas *canvas, const struct track *track, uint64_t time,
                        double value)
{
    struct perfetto *perfetto = (struct perfetto *)canvas;
    struct open_event event =
        open_event(perfetto, TYPE_COUNTER, map_get(&perfetto->uuids, track->id), time);
    protobuf_real(&perfetto->packets.out, TRACK_EVENT_DOUBLE_COUNTER_VALUE, value);
    close_event(perfetto, event);
}

/* Not compressed, so that importers can tell the format from the first bytes. */
static void write_wall_clock(FILE *stream, uint64_t base_time)
{
    AUTO_BUFFER struct buffer out = {0};
    size_t packet = protobuf_open(&out, TRACE_PACKET);
    put_snapshot(&out, BUILTIN_REALTIME, base_time <= INT64_MAX ? base_time : 0);
    protobuf_close(&out, packet);
    fwrite(out.data, 1, out.size, stream);
}

static struct error *perfetto_export(struct run *run, const struct export_options *options,
                                     FILE *stream)
{
    struct perfetto perfetto = {
        .canvas = {stream, put_process, put_track, put_slice, put_counter},
        .packets = {.stream = stream},
        /* Sequence 1 is that of Perfetto's own service. */
        .sequence = 1,
    };
    write_wall_clock(stream, run->base_time);
    timeline_draw(run, options, &perfetto.canvas);
    end_slices_until(&perfetto, NONE64);
    packets_finish(&perfetto.packets);
    map_deinit(&perfetto.uuids);
    free(perfetto.endings.items);
    buffer_deinit(&perfetto.interned);
    return NULL;
}

const struct export_format perfetto_format = {
    .name = "perfetto",
    .summary = "the timeline, for ui.perfetto.dev",
    .detail = DETAIL_NAMES_OF_WORK,
    .options = EXPORT_FULL,
    .is_binary = true,
    .write = perfetto_export,
};
