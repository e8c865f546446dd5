#include "base/distance.h"

#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum {
    LONGEST_WORD = 128,
    /* A swap looks two rows back. */
    ROWS = 3,
};

size_t distance_between(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    if (a_length > LONGEST_WORD || b_length > LONGEST_WORD)
        return SIZE_MAX;
    size_t costs[ROWS][LONGEST_WORD + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        costs[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = costs[i % ROWS];
        const size_t *above = costs[(i - 1) % ROWS];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t best = MIN_OF(above[j], row[j - 1]) + 1;
            best = MIN_OF(best, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN_OF(best, costs[(i - 2) % ROWS][j - 2] + 1);
            row[j] = best;
        }
    }
    return costs[a_length % ROWS][b_length];
}
