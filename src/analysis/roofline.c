#include "analysis/roofline.h"

#include <math.h>

/* Further from both roofs, something else is in the way: latency, a cache, or too little work. */
#define LEAST_BOUNDING_SHARE 0.2

enum {
    /* Additions, multiplications and multiply-adds. */
    SCALAR_COUNTERS = 3
};

static const struct roofline_load unmeasured = {NAN, NAN, NAN};

static void add_load(struct roofline_load *load, const struct counter_sums *sums, const char *name,
                     double weight, double peak)
{
    double per_second = weight * counter_sums_rate(sums, name);
    load->total += weight * counter_sums_value(sums, name);
    load->per_second += per_second;
    /* A chip can have a counter for a type that it cannot compute in, and then a peak of 0. */
    load->share += per_second == 0 ? 0 : peak > 0 ? per_second / peak : NAN;
}

static struct roofline_load load_of(const struct counter_sums *sums, enum precision precision)
{
    struct roofline_load load = {0};
    unsigned found = 0;
    for (const struct operation_counter *counter = operation_counters; counter->name; counter++) {
        if (counter->precision != precision || !counter_sums_find(sums, counter->name))
            continue;
        add_load(&load, sums, counter->name, counter->weight,
                 counter->peak_weight * counter_sums_value(sums, counter->peak));
        found++;
    }
    return found >= (precision < PRECISION_TENSOR_FP64 ? SCALAR_COUNTERS : 1) ? load : unmeasured;
}

/* Each scalar precision has units of its own, and the tensor cores serve all the others in turn. */
static double compute_share(const struct roofline *roofline)
{
    double scalar = 0, tensor = 0;
    for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
        const struct roofline_load *load = &roofline->precisions[precision];
        bool is_tensor = precision >= PRECISION_TENSOR_FP64;
        /* No chip has all the tensor types. */
        if (is_tensor && isnan(load->total))
            continue;
        if (isnan(load->share))
            return NAN;
        tensor += is_tensor ? load->share : 0;
        scalar = is_tensor ? scalar : fmax(scalar, load->share);
    }
    return fmax(scalar, tensor);
}

struct roofline roofline_of(const struct counter_sums *sums)
{
    struct roofline roofline = {0};
    for (enum precision precision = 0; precision < PRECISION_COUNT; precision++)
        roofline.precisions[precision] = load_of(sums, precision);
    double peak = counter_sums_value(sums, METRIC_DRAM_PEAK);
    add_load(&roofline.memory, sums, METRIC_DRAM_READ, 1, peak);
    add_load(&roofline.memory, sums, METRIC_DRAM_WRITTEN, 1, peak);

    double compute = compute_share(&roofline), memory = roofline.memory.share;
    roofline.is_under_memory = memory >= compute;
    roofline.share = isnan(compute) || isnan(memory) ? NAN : fmax(compute, memory);
    return roofline;
}

enum precision roofline_main_precision(const struct roofline *roofline)
{
    enum precision main_precision = PRECISION_COUNT;
    double most = -1;
    for (enum precision precision = 0; precision < PRECISION_COUNT; precision++) {
        const struct roofline_load *load = &roofline->precisions[precision];
        double share = isnan(load->share) ? 0 : load->share;
        if (load->total > 0 && share > most) {
            most = share;
            main_precision = precision;
        }
    }
    return main_precision;
}

const char *roofline_bound(const struct roofline *roofline)
{
    if (isnan(roofline->share))
        return NULL;
    if (roofline->share < LEAST_BOUNDING_SHARE)
        return "neither";
    return roofline->is_under_memory ? "memory" : "compute";
}

void roofline_mix_add(struct roofline_mix *mix, const struct counter_sums *kernel)
{
    struct roofline roofline = roofline_of(kernel);
    double total_ns = (double)counter_sums_time(kernel);
    counter_sums_merge(&mix->sums, kernel);
    mix->total_ns += total_ns;
    mix->least_ns += roofline.share * total_ns;
    mix->memory_ns += roofline.is_under_memory ? roofline.share * total_ns : 0;
}

struct roofline roofline_of_mix(const struct roofline_mix *mix)
{
    struct roofline roofline = roofline_of(&mix->sums);
    roofline.share = mix->total_ns > 0 ? mix->least_ns / mix->total_ns : NAN;
    roofline.is_under_memory = mix->memory_ns >= mix->least_ns / 2;
    return roofline;
}
