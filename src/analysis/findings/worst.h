/* The few occasions, such as gaps or steps, on which one place lost most. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

#define WORST_KEPT 3

struct occasion {
    uint64_t number, ns;
};

/* It starts zeroed. */
struct worst {
    /* The worst comes first. */
    struct occasion kept[WORST_KEPT];
    struct occasion latest;
};

/* An occasion's losses come one after another. */
void worst_add(struct worst *worst, uint64_t number, uint64_t ns);

/* Adds another place's. `sums` starts zeroed, and goes with `worst` from then on. */
void worst_merge(struct worst *worst, struct map *sums, const struct worst *more);

/*
 * Takes what happened once or twice, such as a compilation, off all that the place lost. Returns
 * whether the rest recurs.
 */
bool worst_take_off(const struct worst *worst, uint64_t *lost_ns);
