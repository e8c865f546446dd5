#include <inttypes.h>
#include <math.h>

#include "render/diff.h"

static void put_real(FILE *stream, const char *before, double value)
{
    fputs(before, stream);
    if (isfinite(value))
        fprintf(stream, "%.6g", value);
    else
        fputs("null", stream);
}

static void put_time(FILE *stream, const char *key, uint64_t ns)
{
    if (ns == NONE64)
        fprintf(stream, ", \"%s\": null", key);
    else
        fprintf(stream, ", \"%s\": %" PRIu64, key, ns);
}

void render_diff_json(FILE *stream, const struct diff *diff)
{
    if (diff->verdict == VERDICT_UNKNOWN)
        fputs("{\"verdict\": null", stream);
    else
        fprintf(stream, "{\"verdict\": \"%s\"", verdict_name(diff->verdict));
    fprintf(stream, ", \"metric\": \"%s\"", metric_name(diff->metric));
    put_real(stream, ", \"change\": ", diff->change.value);
    if (isnan(diff->change.low)) {
        fputs(", \"interval\": null, \"noise\": null", stream);
    } else {
        put_real(stream, ", \"interval\": [", diff->change.low);
        put_real(stream, ", ", diff->change.high);
        fprintf(stream, "], \"noise\": \"%s\"",
                diff_has_single_runs(diff) ? "within-runs" : "between-runs");
    }
    fprintf(stream, ", \"comparable\": %s,\n\"per\": \"%s\", \"base_runs\": %zu, \"new_runs\": %zu",
            diff->is_comparable ? "true" : "false", diff->scale == PER_STEP ? "step" : "run",
            diff->runs[SIDE_BASE], diff->runs[SIDE_NEW]);
    put_time(stream, "base_ns", diff->ns[SIDE_BASE]);
    put_time(stream, "new_ns", diff->ns[SIDE_NEW]);
    put_real(stream, ", \"limit\": ", diff->limit);
    if (diff->gate == GATE_NONE)
        fputs(", \"gate\": null", stream);
    else
        fprintf(stream, ", \"gate\": \"%s\"", gate_name(diff->gate));
    json_finish(stream, diff->shared, diff->table);
}
