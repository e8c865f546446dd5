/*
 * The JSON of the Trace Event Format, an event to a line. It has no tracks but threads, so each
 * track is one. Arrows are `bind_id`s, which need no events of their own.
 */
#include <inttypes.h>
#include <math.h>

#include "base/buffer.h"
#include "base/escape.h"
#include "export/timeline/timeline.h"

enum {
    NS_PER_MICROSECOND = 1000,
    FLUSH_BYTES = 256 << 10,
};

struct chrome {
    struct canvas canvas;
    struct buffer out;
    uint32_t process, process_count;
    bool has_events;
};

static void flush(struct chrome *chrome)
{
    fwrite(chrome->out.data, 1, chrome->out.size, chrome->canvas.stream);
    chrome->out.size = 0;
}

static void append_number(struct buffer *out, const char *before, uint64_t number)
{
    buffer_append_text(out, before);
    buffer_append_decimal(out, number, 1);
}

static void append_string(struct buffer *out, const char *before, const char *text)
{
    buffer_append_text(out, before);
    escape_json(out, text);
}

/*
 * Older Perfetto multiplies by 1,000 and rounds down, which takes a nanosecond off some times and
 * makes neighbours overlap. Those are written as the next higher double.
 */
static void append_time(struct buffer *out, const char *before, uint64_t ns)
{
    double microseconds = (double)ns / NS_PER_MICROSECOND;
    if (UNLIKELY(microseconds * NS_PER_MICROSECOND < (double)ns)) {
        buffer_printf(out, "%s%.17g", before, nextafter(microseconds, INFINITY));
        return;
    }
    append_number(out, before, ns / NS_PER_MICROSECOND);
    buffer_append_byte(out, '.');
    buffer_append_decimal(out, ns % NS_PER_MICROSECOND, 3);
}

/* The caller closes the object. */
static struct buffer *begin_event(struct chrome *chrome, char phase)
{
    struct buffer *out = &chrome->out;
    if (out->size >= FLUSH_BYTES)
        flush(chrome);
    buffer_append_text(out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    chrome->has_events = true;
    buffer_append_byte(out, (uint8_t)phase);
    append_number(out, "\",\"pid\":", chrome->process);
    return out;
}

/* `subject` is "process" or "thread". */
static void put_name(struct chrome *chrome, const char *subject, uint32_t id, const char *name,
                     uint32_t order)
{
    struct buffer *out = begin_event(chrome, 'M');
    buffer_printf(out, ",\"tid\":%" PRIu32 ",\"name\":\"%s_name\"", id, subject);
    append_string(out, ",\"args\":{\"name\":", name);
    buffer_append_text(out, "}}");
    out = begin_event(chrome, 'M');
    buffer_printf(out, ",\"tid\":%" PRIu32 ",\"name\":\"%s_sort_index\"", id, subject);
    buffer_printf(out, ",\"args\":{\"sort_index\":%" PRIu32 "}}", order);
}

static void put_process(struct canvas *canvas, uint32_t id, const char *name)
{
    struct chrome *chrome = (struct chrome *)canvas;
    chrome->process = id;
    put_name(chrome, "process", id, name, chrome->process_count++);
}

static void put_track(struct canvas *canvas, const struct track *track)
{
    if (track->kind == TRACK_COUNTER)
        return;
    AUTO_FREE char *name =
        track->lane ? xasprintf("%s (lane %" PRIu32 ")", track->name, track->lane + 1) : NULL;
    put_name((struct chrome *)canvas, "thread", track->id, name ? name : track->name, track->order);
}

static void append_field(struct buffer *out, const char *before, const struct field *field)
{
    append_string(out, before, field->key->text);
    buffer_append_byte(out, ':');
    if (field->type == FIELD_NUMBER)
        buffer_append_decimal(out, field->number, 1);
    else if (field->type == FIELD_REAL)
        escape_json_real(out, field->real);
    else
        escape_json(out, field->type == FIELD_CAPTION ? field->caption->text : field->text);
}

static void make_look(const struct slice *slice)
{
    append_string(slice->look, ",\"cat\":", slice->category->text);
    append_string(slice->look, ",\"name\":", slice->name->text);
    for (size_t i = 0; i < slice->field_count; i++)
        append_field(slice->look, i ? "," : ",\"args\":{", &slice->fields[i]);
    buffer_append_text(slice->look, slice->field_count ? "}}" : "}");
}

static void put_slice(struct canvas *canvas, const struct slice *slice)
{
    char phase = (char)(slice->is_instant ? 'i' : slice->end == NONE64 ? 'B' : 'X');
    struct buffer *out = begin_event((struct chrome *)canvas, phase);
    append_number(out, ",\"tid\":", slice->track);
    append_time(out, ",\"ts\":", slice->start);
    if (phase == 'X')
        append_time(out, ",\"dur\":", slice->end - slice->start);
    if (slice->arrow_out)
        append_number(out, ",\"flow_out\":true,\"bind_id\":", slice->arrow_out);
    else if (slice->arrow_in)
        append_number(out, ",\"flow_in\":true,\"bind_id\":", slice->arrow_in);
    if (!slice->look->size)
        make_look(slice);
    buffer_append(out, slice->look->data, slice->look->size);
}

static void put_counter(struct canvas *canvas, const struct track *track, uint64_t time,
                        double value)
{
    struct buffer *out = begin_event((struct chrome *)canvas, 'C');
    append_string(out, ",\"name\":", track->name);
    append_time(out, ",\"ts\":", time);
    append_string(out, ",\"args\":{", track->unit ? track->unit : "value");
    buffer_append_byte(out, ':');
    escape_json_real(out, value);
    buffer_append_text(out, "}}");
}

static struct error *chrome_export(struct run *run, const struct export_options *options,
                                   FILE *stream)
{
    struct chrome chrome = {.canvas = {stream, put_process, put_track, put_slice, put_counter}};
    buffer_append_text(&chrome.out, "{\"traceEvents\":[");
    timeline_draw(run, options, &chrome.canvas);
    buffer_append_text(&chrome.out, "\n],\"displayTimeUnit\":\"ns\"");
    if (run->base_time != NONE64)
        buffer_printf(&chrome.out, ",\"otherData\":{\"base_time\":\"%" PRIu64 "\"}",
                      run->base_time);
    buffer_append_text(&chrome.out, "}\n");
    flush(&chrome);
    buffer_deinit(&chrome.out);
    return NULL;
}

const struct export_format chrome_format = {
    .name = "chrome",
    .summary = "the same as Trace Event JSON, which is much larger",
    .detail = DETAIL_NAMES_OF_WORK,
    .options = EXPORT_FULL,
    .write = chrome_export,
};
