/* Where in the user's code a call was made, cheaply enough to ask for each of millions of calls. */
#pragma once

#include "analysis/fold.h"

/* For the paths of one set of well-formed definitions. It starts zeroed. */
struct locations {
    struct folder folder;
    /* From a path to its text. */
    struct map texts;
};

void locations_deinit(struct locations *locations);

/* "FILE:LINE" of the frame that fold_to_line() keeps, or NULL. It lasts as long as `locations`. */
const char *locations_find(struct locations *locations, const struct definitions *definitions,
                           uint32_t path);
