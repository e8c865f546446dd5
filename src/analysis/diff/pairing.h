/* Says which lines and kernels of the new runs are the base runs', moved or renamed. */
#pragma once

#include "analysis/diff/profile.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

struct profiles {
    struct profile *items;
    size_t count;
};

struct pairing {
    /* For each side, from a line to the number of its pair. */
    struct map lines[SIDE_COUNT];
    /* From a base name to its new one. */
    struct map renames;
};

void pairing_init(struct pairing *pairing, const struct profiles sides[SIDE_COUNT],
                  const struct definitions *definitions);
void pairing_deinit(struct pairing *pairing);

/* Equal for the two of a pair, and different for all others. */
uint32_t pairing_line(const struct pairing *pairing, enum side side, uint32_t line);
uint32_t pairing_name(const struct pairing *pairing, enum side side, uint32_t name);
