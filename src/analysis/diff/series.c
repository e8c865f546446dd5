#include "analysis/diff/series.h"

#include <math.h>

#include "base/macros.h"

void slots_append(struct slots *slots, double value)
{
    if (slots->counts[slots->current] == UINT64_C(1) << slots->doublings)
        slots->current++;
    if (slots->current == SLOT_COUNT) {
        struct slots halved = {.current = SLOT_COUNT / 2, .doublings = slots->doublings + 1};
        for (size_t i = 0; i < SLOT_COUNT; i++) {
            halved.sums[i / 2] += slots->sums[i];
            halved.counts[i / 2] += slots->counts[i];
        }
        *slots = halved;
    }
    slots->sums[slots->current] += value;
    slots->counts[slots->current]++;
}

struct series series_of(const struct slots *slots)
{
    size_t used = 0;
    for (size_t i = 0; i < SLOT_COUNT; i++)
        used += slots->counts[i] > 0;
    struct series series = {.support = (uint32_t)MIN_OF(used, SERIES_BATCHES)};
    if (!used)
        return series;

    double sums[SERIES_BATCHES] = {0}, counts[SERIES_BATCHES] = {0}, all = 0;
    for (size_t i = 0, seen = 0; i < SLOT_COUNT; i++) {
        if (!slots->counts[i])
            continue;
        size_t batch = seen++ * series.support / used;
        sums[batch] += slots->sums[i];
        counts[batch] += (double)slots->counts[i];
        series.value += slots->sums[i];
        all += (double)slots->counts[i];
    }
    series.value /= all;
    for (size_t i = 0; i < SERIES_BATCHES; i++) {
        size_t batch = i * series.support / SERIES_BATCHES;
        series.batches[i] = sums[batch] / counts[batch];
    }
    *(used > 1 ? &series.largest : &series.blind) = series.value;
    return series;
}

void series_add(struct series *into, const struct series *from, double factor)
{
    into->value += from->value * factor;
    into->blind += from->blind * factor;
    for (size_t i = 0; i < SERIES_BATCHES; i++)
        into->batches[i] += from->batches[i] * factor;
    if (from->largest * factor > into->largest) {
        into->largest = from->largest * factor;
        into->support = from->support;
    }
}

double series_mean(const struct series *runs, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += runs[i].value;
    return sum / (double)count;
}

/* The variance of a mean, over its square; NAN if it is not known. */
struct noise {
    double variance, freedom;
};

static struct noise noise_within(const struct series *run)
{
    if (run->support < 2 || run->blind > run->value / 2)
        return (struct noise){NAN, NAN};
    double squares = 0, freedom = run->support - 1;
    for (size_t i = 0; i < SERIES_BATCHES; i++)
        squares += pow(run->batches[i] / run->value - 1, 2);
    return (struct noise){squares / SERIES_BATCHES / freedom, freedom};
}

static struct noise noise_between(const struct series *runs, size_t count)
{
    double mean = series_mean(runs, count), squares = 0, freedom = (double)count - 1;
    for (size_t i = 0; i < count; i++)
        squares += pow(runs[i].value / mean - 1, 2);
    return (struct noise){squares / freedom / (double)count, freedom};
}

/* By Welch and Satterthwaite. */
static struct noise noise_of_both(struct noise a, struct noise b)
{
    double variance = a.variance + b.variance;
    double spread = a.variance * a.variance / a.freedom + b.variance * b.variance / b.freedom;
    return (struct noise){variance, spread > 0 ? variance * variance / spread : 1};
}

/* The 97.5th percentile of Student's t. */
static double t_quantile(double freedom)
{
    static const double exact[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
    double whole = floor(freedom + 1e-9);
    const size_t exact_count = ARRAY_LENGTH(exact);
    if (whole <= (double)exact_count)
        return exact[whole > 1 ? (size_t)whole - 1 : 0];
    /* The first terms of the Cornish-Fisher expansion. */
    return 1.960 + 2.372 / whole + 2.823 / (whole * whole) + 2.556 / (whole * whole * whole);
}

struct change series_compare(const struct series *base, size_t base_count, const struct series *new,
                             size_t new_count)
{
    double from = series_mean(base, base_count), to = series_mean(new, new_count);
    if (from <= 0 || to <= 0)
        return (struct change){from > 0 ? -1 : NAN, NAN, NAN};

    struct noise noise;
    if (base_count > 1 && new_count > 1) {
        noise = noise_of_both(noise_between(base, base_count), noise_between(new, new_count));
    } else if (base_count > 1 || new_count > 1) {
        /* The lone run is taken to be as noisy as each of the others. */
        noise = base_count > 1 ? noise_between(base, base_count) : noise_between(new, new_count);
        noise.variance *= (double)(base_count + new_count);
    } else {
        noise = noise_of_both(noise_within(base), noise_within(new));
    }
    double ratio = to / from;
    if (isnan(noise.variance))
        return (struct change){ratio - 1, NAN, NAN};
    double margin = exp(t_quantile(noise.freedom) * sqrt(noise.variance));
    return (struct change){ratio - 1, ratio / margin - 1, ratio * margin - 1};
}
