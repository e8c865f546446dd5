#include "analysis/counter_sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/tally.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/metrics/presets.h"

void counter_sums_deinit(struct counter_sums *sums)
{
    free(sums->list.items);
}

/* The first four say how a launch's count is taken over the GPU's units, as in cycles per SM. */
bool counter_adds_up(const char *name)
{
    static const char *const counts[] = {
        ".sum", ".avg", ".min", ".max", ".peak_sustained_active", ".peak_sustained_elapsed"};
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix && i < ARRAY_LENGTH(counts); i++)
        if (strcmp(suffix, counts[i]) == 0)
            return true;
    return false;
}

struct counter_sum counter_sum_of(const char *name, const char *unit, bool adds_up, double value,
                                  uint64_t duration_ns)
{
    double sum = adds_up ? value : value * (double)duration_ns;
    return (struct counter_sum){name, unit, adds_up, sum, 1, duration_ns};
}

/* Lists mostly have the same order, so the search begins at `place`. Returns the next place. */
static size_t add_from(struct counter_sums *sums, const struct counter_sum *more, size_t place)
{
    for (size_t i = 0; i < sums->list.count; i++) {
        size_t index = (place + i) % sums->list.count;
        struct counter_sum *sum = &sums->list.items[index];
        if (sum->name == more->name) {
            sum->sum += more->sum;
            sum->launches = sum_of(sum->launches, more->launches);
            sum->total_ns = sum_of(sum->total_ns, more->total_ns);
            return index + 1;
        }
    }
    ARRAY_PUSH(&sums->list, *more);
    return 0;
}

void counter_sums_merge(struct counter_sums *sums, const struct counter_sums *more)
{
    for (size_t i = 0, place = 0; i < more->list.count; i++)
        place = add_from(sums, &more->list.items[i], place);
}

double counter_sum_value(const struct counter_sum *sum)
{
    if (sum->adds_up)
        return sum->sum;
    return sum->total_ns ? sum->sum / (double)sum->total_ns : NAN;
}

const struct counter_sum *counter_sums_find(const struct counter_sums *sums, const char *choices)
{
    for (char name[METRIC_NAME]; sums && metric_next_choice(&choices, name);)
        for (size_t i = 0; i < sums->list.count; i++)
            if (strcmp(sums->list.items[i].name, name) == 0)
                return &sums->list.items[i];
    return NULL;
}

double counter_sums_value(const struct counter_sums *sums, const char *choices)
{
    const struct counter_sum *sum = counter_sums_find(sums, choices);
    return sum ? counter_sum_value(sum) : NAN;
}

double counter_sums_rate(const struct counter_sums *sums, const char *choices)
{
    const struct counter_sum *sum = counter_sums_find(sums, choices);
    return sum && sum->total_ns ? sum->sum / (double)sum->total_ns * NS_PER_S : NAN;
}

/* Every measured launch has the first. */
uint64_t counter_sums_launches(const struct counter_sums *sums)
{
    return sums && sums->list.count ? sums->list.items[0].launches : 0;
}

uint64_t counter_sums_time(const struct counter_sums *sums)
{
    return sums && sums->list.count ? sums->list.items[0].total_ns : 0;
}

char *counter_sums_json(const struct counter_sums *sums)
{
    struct buffer text = {0};
    buffer_append_byte(&text, '{');
    for (size_t i = 0; sums && i < sums->list.count; i++) {
        buffer_append_text(&text, i ? ", " : "");
        escape_json(&text, sums->list.items[i].name);
        buffer_append_text(&text, ": ");
        escape_json_real(&text, counter_sum_value(&sums->list.items[i]));
    }
    buffer_append_byte(&text, '}');
    return buffer_release(&text);
}
