#include "analysis/findings/worst.h"

#include "analysis/sums.h"

/* An occasion that lost so many times as much as the last one kept is not of its kind. */
#define OUTLIER_FACTOR 10

/* With all that it has lost so far. */
static void keep(struct worst *worst, struct occasion occasion)
{
    size_t place = WORST_KEPT - 1;
    if (occasion.ns <= worst->kept[place].ns)
        return;
    for (size_t i = 0; i < place; i++)
        place = worst->kept[i].number == occasion.number ? i : place;
    for (; place && worst->kept[place - 1].ns < occasion.ns; place--)
        worst->kept[place] = worst->kept[place - 1];
    worst->kept[place] = occasion;
}

void worst_add(struct worst *worst, uint64_t number, uint64_t ns)
{
    if (worst->latest.number != number)
        worst->latest = (struct occasion){number, 0};
    worst->latest.ns += ns;
    keep(worst, worst->latest);
}

void worst_merge(struct worst *worst, struct map *sums, const struct worst *more)
{
    for (size_t i = 0; i < WORST_KEPT && more->kept[i].ns; i++) {
        struct occasion occasion = more->kept[i];
        occasion.ns = sum_of(occasion.ns, map_get(sums, occasion.number));
        map_put(sums, occasion.number, occasion.ns);
        keep(worst, occasion);
    }
}

bool worst_take_off(const struct worst *worst, uint64_t *lost_ns)
{
    uint64_t last_ns = worst->kept[WORST_KEPT - 1].ns;
    for (size_t i = 0; i + 1 < WORST_KEPT; i++) {
        uint64_t ns = worst->kept[i].ns;
        if (ns <= *lost_ns / 2 && ns / OUTLIER_FACTOR <= last_ns)
            return true;
        *lost_ns -= MIN_OF(*lost_ns, ns);
    }
    return last_ns <= *lost_ns / 2;
}
