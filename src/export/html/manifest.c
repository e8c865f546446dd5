/* What the page reads first. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/amount.h"
#include "analysis/sweep.h"
#include "export/html/parts.h"
#include "render/page.h"
#include "render/text.h"

/* A page is passed around, so it does not say in whose folder the trace lay. */
static void put_trace_name(struct buffer *out, const char *key, const char *trace)
{
    AUTO_FREE char *path = trace ? realpath(trace, NULL) : NULL;
    json_put_text(out, key, path ? base_name(path) : trace);
}

static void put_filter(struct buffer *out, const struct filter *filter)
{
    AUTO_BUFFER struct buffer text = {0};
    if (filter->from)
        buffer_printf(&text, " --from %s", amount_time(filter->from, true).text);
    if (filter->to != NONE64)
        buffer_printf(&text, " --to %s", amount_time(filter->to, true).text);
    if (filter->region)
        buffer_printf(&text, " --region %s", filter->region);
    if (filter->kernel)
        buffer_printf(&text, " --kernel %s", filter->kernel);
    if (filter->rank != NONE32)
        buffer_printf(&text, " --rank %" PRIu32, filter->rank);
    if (filter->device != NONE32)
        buffer_printf(&text, " --device %" PRIu32, filter->device);
    json_put_text(out, "filter", text.size ? buffer_text(&text) + 1 : NULL);
}

static void put_health(struct buffer *out, struct run *run)
{
    struct health health = health_check(run);
    struct terminal plain = {.unicode = true};
    AUTO_FREE char *status = text_headline(&(struct page){.terminal = &plain, .run = run}, &health);
    AUTO_FREE char *base_time =
        run->base_time == NONE64 ? NULL : xasprintf("%" PRIu64, run->base_time);
    json_put_text(out, "base_time", base_time);
    json_put_text(out, "status", status);
    buffer_printf(out, ",\"complete\":%s", json_truth(health.complete));
    json_append_warnings(out, &run->warnings);
}

static bool can_have_rows(const struct run *run, const char *view)
{
    bool has_samples = false, has_counters = false, has_ranks = false, has_metrics = false;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        has_samples |= process->all.samples > 0;
        has_counters |= process->has_counters;
        has_ranks |= process->identity.rank != NONE32;
        has_metrics |= process->has_gpu_metrics;
    }
    for (size_t i = 0; i < run->guests.count; i++) {
        has_samples |= run->guests.items[i].all.samples > 0;
        has_counters |= run->guests.items[i].has_counters;
    }
    if (strcmp(view, "lines") == 0 || strcmp(view, "instructions") == 0)
        return has_samples;
    if (strcmp(view, "counters") == 0 || strcmp(view, "roofline") == 0)
        return has_counters;
    if (strcmp(view, "gpu-metrics") == 0)
        return has_metrics;
    if (strcmp(view, "ranks") == 0)
        return has_ranks;
    /* The timeline has the calls. */
    return strcmp(view, "calls") != 0;
}

static void put_views(struct buffer *out, const struct run *run, struct texts *names)
{
    AUTO_BUFFER struct buffer summaries = {0};
    buffer_append_text(out, ",\"views\":[");
    for (const struct view *const *view = views; *view; view++) {
        if (!can_have_rows(run, (*view)->name))
            continue;
        json_separate(out, names->list.count);
        json_append_text(out, (*view)->name);
        json_put_text(&summaries, (*view)->name, (*view)->summary);
        ARRAY_PUSH(&names->list, xasprintf(REPORT_PREFIX "%s", (*view)->name));
    }
    buffer_printf(out, "],\"summaries\":{%s}", buffer_text(&summaries) + 1);
}

static void put_devices(struct buffer *out, const struct run *run)
{
    buffer_append_text(out, ",\"devices\":[");
    for (size_t i = 0; i < run->devices.count; i++) {
        json_separate(out, i);
        buffer_append_text(out, "{\"name\":");
        json_append_text(out, run->devices.items[i].name);
        json_put_text(out, "host", run->devices.items[i].host);
        buffer_append_byte(out, '}');
    }
    buffer_append_byte(out, ']');
}

static void append_process(struct buffer *out, const struct run *run,
                           const struct run_process *process)
{
    const struct trace_identity *identity = &process->identity;
    buffer_printf(out, "{\"has_timeline\":%s", json_truth(process_has_timeline(process)));
    json_put_text(out, "process", process->name);
    json_put_text(out, "host", identity->host);
    json_put_number(out, "pid", widen(identity->pid));
    json_put_number(out, "rank", widen(identity->rank));
    json_put_text(out, "command", identity->command);
    json_put_instant(out, run, "from_ns", process_time(run, process).start);
    json_put_instant(out, run, "to_ns", process_time(run, process).end);
    json_put_number(out, "kernels", process->selected.kernels);
    json_put_number(out, "gpu_total_ns",
                    process_measured_gpu(process) ? process->selected.gpu_ns : NONE64);
    buffer_append_byte(out, '}');
}

char *manifest_begin(struct resources *resources, struct run *run)
{
    struct buffer text = {0}, *out = &text;
    const struct timeline_extent *extent = &resources->extent;
    buffer_append_text(out, "{\"version\":\"" KERNPATH_VERSION "\"");
    put_trace_name(out, "trace", run->traces[0]);
    put_trace_name(out, "base", resources->base);
    put_health(out, run);
    put_filter(out, &run->filter);
    json_put_instant(out, run, "from_ns", extent->time.start);
    json_put_instant(out, run, "to_ns", extent->time.end);
    json_put_instant(out, run, "focus_ns", resources->overview.middle);
    json_put_number(out, "root_ns", (uint64_t)TILE_BUCKETS << extent->shift);
    json_put_number(out, "levels", extent->levels);
    put_views(out, run, &resources->names);
    put_devices(out, run);
    buffer_append_text(out, ",\"processes\":[");
    for (size_t i = 0; i < run->processes.count; i++) {
        json_separate(out, i);
        append_process(out, run, &run->processes.items[i]);
    }
    buffer_append_byte(out, ']');
    return buffer_release(out);
}

void manifest_pack(const struct resources *resources, const struct texts *left_out,
                   struct packed *packed)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_text(&text, resources->manifest_start);
    buffer_append_text(&text, ",\"left_out\":[");
    for (size_t i = 0; i < left_out->list.count; i++) {
        json_separate(&text, i);
        json_append_text(&text, left_out->list.items[i]);
    }
    buffer_append_text(&text, "]}");
    packed_set(packed, &text);
}

void overview_append(struct buffer *out, const struct resources *resources)
{
    const struct overview *overview = &resources->overview;
    const struct run *run = resources->run;
    buffer_printf(out, "{\"bucket_ns\":%" PRIu64, UINT64_C(1) << overview->shift);
    json_put_instant(out, run, "from_ns", overview->from);
    buffer_append_text(out, ",\"busy_ns\":[");
    for (size_t i = 0; i < run->processes.count; i++) {
        json_separate(out, i);
        if (!process_has_timeline(&run->processes.items[i])) {
            buffer_append_text(out, "null");
            continue;
        }
        buffer_append_byte(out, '[');
        for (size_t j = 0; j < overview->bucket_count; j++) {
            json_separate(out, j);
            json_append_number(out, overview->busy_ns[i * overview->bucket_count + j]);
        }
        buffer_append_byte(out, ']');
    }
    buffer_append_text(out, "]}");
}
