/* A tile has its spans in columns, which pack well and which a browser parses quickly. */
#include <inttypes.h>
#include <math.h>

#include "analysis/gpu_metrics.h"
#include "base/escape.h"
#include "export/html/labels.h"
#include "export/html/parts.h"

struct writer {
    struct buffer *out;
    const struct open_process *process;
    const struct tile *tile;
    struct labels labels;
    /* Each struct kind_of_site, once. */
    struct intern sites;
};

struct kind_of_site {
    uint64_t kind;
    struct site site;
};

static void append_difference(struct buffer *out, uint64_t later, uint64_t earlier)
{
    if (later < earlier)
        buffer_append_byte(out, '-');
    buffer_append_decimal(out, later < earlier ? earlier - later : later - earlier, 1);
}

static uint64_t tid_of(const struct writer *writer, uint32_t id)
{
    const struct trace_thread *thread =
        definitions_get(writer->process->definitions, TRACE_THREAD, id);
    return thread ? widen(thread->tid) : NONE64;
}

enum span_column {
    SPAN_STEP,
    SPAN_DURATION,
    SPAN_SITE,
    /* Of work alone. */
    SPAN_LEAD,
    SPAN_LAUNCH,
};

static void append_span_cell(struct writer *writer, const struct track *track, size_t index,
                             enum span_column column)
{
    const struct span *span = &track->spans.items[index];
    struct buffer *out = writer->out;
    if (column == SPAN_STEP) {
        append_difference(out, span->start, index ? span[-1].start : writer->tile->from);
    } else if (column == SPAN_DURATION) {
        append_difference(out, span->end, span->start);
    } else if (column == SPAN_SITE) {
        struct kind_of_site key = {track->key.kind, span->site};
        json_append_number(out, intern_add(&writer->sites, &key, sizeof(key), NULL) - 1);
    } else if (!span->launch.start || (column == SPAN_LAUNCH && span->launch.end == NONE64)) {
        buffer_append_text(out, "null");
    } else {
        append_difference(out, column == SPAN_LEAD ? span->start : span->launch.end,
                          span->launch.start);
    }
}

static void begin_column(struct buffer *out, size_t index, const char *key)
{
    buffer_printf(out, "%s\"%s\":[", index ? "]," : "{", key);
}

static void put_spans(struct writer *writer, const struct track *track)
{
    static const char *const keys[] = {"step", "duration", "site", "lead", "launch"};
    buffer_append_text(writer->out, ",\"spans\":");
    enum span_column last = track->key.kind == TRACK_WORK ? SPAN_LAUNCH : SPAN_SITE;
    for (enum span_column column = 0; column <= last; column++) {
        begin_column(writer->out, column, keys[column]);
        for (size_t i = 0; i < track->spans.count; i++) {
            json_separate(writer->out, i);
            append_span_cell(writer, track, i, column);
        }
    }
    buffer_append_text(writer->out, "]}");
}

static void put_buckets(struct writer *writer, const struct track *track)
{
    static const char *const keys[] = {"busy", "count", "name"};
    buffer_append_text(writer->out, ",\"buckets\":");
    size_t columns = writer->tile->is_sketch ? 1 : ARRAY_LENGTH(keys);
    for (size_t column = 0; track->buckets && column < columns; column++) {
        begin_column(writer->out, column, keys[column]);
        for (size_t i = 0; i < TILE_BUCKETS; i++) {
            const struct bucket *bucket = &track->buckets[i];
            uint64_t cells[] = {bucket->busy_ns, bucket->count, NONE64};
            if (column == 2 && (bucket->busy_ns || bucket->count))
                cells[2] = labels_place(&writer->labels, track->key.kind, bucket->label);
            json_separate(writer->out, i);
            json_append_number(writer->out, cells[column]);
        }
    }
    buffer_append_text(writer->out, track->buckets ? "]}" : "null");
}

struct points {
    struct buffer step, low, high;
    /* Of the last point, and until when its value holds; or 0. */
    uint64_t time, until;
};

static void add_point(struct points *points, uint64_t time, double low, double high)
{
    size_t index = points->step.size;
    json_separate(&points->step, index);
    json_separate(&points->low, index);
    json_separate(&points->high, index);
    append_difference(&points->step, time, points->time);
    escape_json_real(&points->low, low);
    escape_json_real(&points->high, high);
    points->time = time;
}

static void add_stretch(struct points *points, struct interval time, double low, double high)
{
    if (points->until && points->until < time.start)
        add_point(points, points->until, NAN, NAN);
    add_point(points, time.start, low, high);
    points->until = time.end;
}

static void put_points(const struct writer *writer, const struct track *track)
{
    const struct tile *tile = writer->tile;
    struct points points = {.time = tile->from};
    for (size_t i = 0; i < track->spans.count; i++) {
        const struct span *span = &track->spans.items[i];
        add_stretch(&points, (struct interval){span->start, span->end}, span->value, span->value);
    }
    for (uint64_t i = 0; track->buckets && i < TILE_BUCKETS; i++) {
        struct interval time = {tile->from + (i << tile->shift),
                                tile->from + ((i + 1) << tile->shift)};
        if (track->buckets[i].count)
            add_stretch(&points, time, track->buckets[i].low, track->buckets[i].high);
    }
    if (points.until < tile->to)
        add_point(&points, points.until, NAN, NAN);

    const char *unit = track->key.kind == TRACK_MEMORY   ? "bytes"
                       : track->key.row >= GPU_READ_RATE ? "bytes/s"
                                                         : "share";
    buffer_printf(writer->out,
                  ",\"unit\":\"%s\",\"merged\":%s,\"points\":{\"step\":[%s],\"low\":[%s],"
                  "\"high\":[%s]}",
                  unit, json_truth(track->buckets), buffer_text(&points.step),
                  buffer_text(&points.low), buffer_text(&points.high));
    buffer_deinit(&points.step);
    buffer_deinit(&points.low);
    buffer_deinit(&points.high);
}

/* The caller frees it. */
static char *track_name(const struct writer *writer, struct track_key key)
{
    static const char *const metrics[] = {
        [GPU_SM_ACTIVE] = "SM active",       [GPU_TENSOR_ACTIVE] = "tensor active",
        [GPU_WARPS_ACTIVE] = "warps active", [GPU_ISSUE_ACTIVE] = "issue active",
        [GPU_READ_RATE] = "memory read",     [GPU_WRITE_RATE] = "memory written",
    };
    const struct definitions *definitions = writer->process->definitions;
    if (track_is_of_thread(key.kind)) {
        const struct trace_thread *thread = definitions_get(definitions, TRACE_THREAD, key.owner);
        const char *name = thread ? definitions_string(definitions, thread->name) : NULL;
        return xstrdup(name ? name : "thread");
    }
    if (key.kind == TRACK_WORK) {
        const struct trace_queue *queue = definitions_get(definitions, TRACE_QUEUE, key.owner);
        return queue && queue->number != NONE32 ? xasprintf("stream %" PRIu32, queue->number)
                                                : xstrdup("stream");
    }
    if (key.kind == TRACK_MEMORY)
        return xstrdup(key.owner == NONE32 ? "host memory" : "memory");
    if (key.kind == TRACK_METRIC)
        return xstrdup(metrics[key.row]);
    return xstrdup(key.kind == TRACK_GAPS ? "idle" : "steps");
}

static uint32_t track_device(const struct writer *writer, struct track_key key)
{
    if (key.kind == TRACK_WORK)
        return process_queue_device(writer->process, key.owner);
    return track_is_of_thread(key.kind) || key.kind == TRACK_STEPS ? NONE32 : key.owner;
}

static void append_track(struct writer *writer, const struct track *track)
{
    struct buffer *out = writer->out;
    struct track_key key = track->key;
    AUTO_FREE char *name = track_name(writer, key);
    buffer_printf(out, "{\"id\":\"%s/%" PRIu32 "/%u\"", track_kind_name(key.kind), key.owner,
                  key.row);
    json_put_text(out, "kind", track_kind_name(key.kind));
    json_put_text(out, "name", name);
    json_put_number(out, "device", widen(track_device(writer, key)));
    json_put_number(out, "tid", track_is_of_thread(key.kind) ? tid_of(writer, key.owner) : NONE64);
    json_put_number(out, "depth", track_has_values(key.kind) ? 0 : key.row);
    if (track_has_values(key.kind)) {
        put_points(writer, track);
    } else {
        put_spans(writer, track);
        put_buckets(writer, track);
    }
    buffer_append_byte(out, '}');
}

static void put_dimensions(struct buffer *out, const char *key, const uint32_t *size)
{
    if (size[0] == NONE32)
        json_put_text(out, key, NULL);
    else
        buffer_printf(out, ",\"%s\":[%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]", key, size[0], size[1],
                      size[2]);
}

static void put_work(struct writer *writer, const struct site *site)
{
    struct buffer *out = writer->out;
    const struct launch_shape *shape = &site->shape;
    const struct trace_graph *graph =
        definitions_get(writer->process->definitions, TRACE_GRAPH, site->graph);
    json_put_text(out, "kind", work_kind_name(work_of_label(site->label).work_kind));
    json_put_number(out, "call",
                    site->function ? labels_place(&writer->labels, TRACK_CALLS, site->function)
                                   : NONE64);
    json_put_number(out, "tid", tid_of(writer, site->thread));
    json_put_number(out, "bytes", site->bytes);
    json_put_number(out, "graph", graph ? widen(graph->number) : NONE64);
    put_dimensions(out, "grid", shape->grid);
    put_dimensions(out, "block", shape->block);
    json_put_number(out, "registers", widen(shape->registers));
    json_put_number(
        out, "shared_bytes",
        sum_of_known(widen(shape->static_shared_bytes), widen(shape->dynamic_shared_bytes)));
}

static void put_call(const struct writer *writer, const struct site *site)
{
    const struct definitions *definitions = writer->process->definitions;
    const struct trace_function *function =
        definitions_get(definitions, TRACE_FUNCTION, site->label);
    json_put_text(writer->out, "class",
                  function ? function_class_name(function->function_class) : NULL);
    json_put_text(writer->out, "result", definitions_string(definitions, site->result));
    buffer_printf(writer->out, ",\"failed\":%s", json_truth(site->outcome == OUTCOME_FAILED));
}

static void append_site(struct writer *writer, enum track_kind kind, const struct site *site)
{
    struct buffer *out = writer->out;
    buffer_printf(out, "{\"name\":%" PRIu32 ",\"path\":%" PRIu32 ",\"region\":%" PRIu32 "%s",
                  labels_place(&writer->labels, kind, site->label), site->path, site->region,
                  site->is_unfinished ? ",\"unfinished\":true" : "");
    if (kind == TRACK_WORK)
        put_work(writer, site);
    else if (kind == TRACK_CALLS)
        put_call(writer, site);
    else if (kind == TRACK_STEPS)
        json_put_number(out, "step", site->step);
    else if (kind == TRACK_GAPS)
        buffer_printf(out, ",\"estimated\":%s,\"start_up\":%s,\"after\":%" PRIu32,
                      json_truth(site->is_estimated), json_truth(site->is_start_up), site->after);
    else if (kind == TRACK_HOST)
        json_put_text(out, "state", thread_state_name(site->thread_state));
    buffer_append_byte(out, '}');
}

/* Tracks gather the sites, and both gather the names, so they come in that order. */
void tile_append(struct buffer *out, const struct open_process *process, const struct tile *tile)
{
    struct writer writer = {.out = out, .process = process, .tile = tile};
    labels_init(&writer.labels, process);
    buffer_printf(out, "{\"exact\":%s", json_truth(tile_is_exact(tile)));
    json_put_instant(out, process->run, "from_ns", tile->from);
    json_put_instant(out, process->run, "to_ns", tile->to);
    json_put_number(out, "bucket_ns", UINT64_C(1) << tile->shift);
    buffer_append_text(out, ",\"tracks\":[");
    for (size_t i = 0; i < tile->tracks.count; i++) {
        json_separate(out, i);
        append_track(&writer, &tile->tracks.items[i]);
    }
    buffer_append_text(out, "],\"sites\":[");
    for (uint32_t i = 0; i < writer.sites.count; i++) {
        const struct kind_of_site *entry = intern_get(&writer.sites, i + 1, NULL);
        json_separate(out, i);
        append_site(&writer, entry->kind, &entry->site);
    }
    buffer_append_text(out, "],\"names\":[");
    for (uint32_t i = 0; i < writer.labels.names.count; i++) {
        json_separate(out, i);
        json_append_text(out, intern_get(&writer.labels.names, i + 1, NULL));
    }
    buffer_append_text(out, "]}");
    labels_deinit(&writer.labels);
    intern_deinit(&writer.sites);
}
