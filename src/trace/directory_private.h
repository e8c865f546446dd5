/* What directory.c shares with claim.c. */
#pragma once

#include <dirent.h>
#include <stdbool.h>

#include "base/macros.h"

/* A directory's entries, in the order of their versions. It starts zeroed. */
struct listing {
    struct dirent **entries;
    size_t count;
};

/* False, with errno. */
bool listing_init(struct listing *listing, const char *path);
void listing_deinit(struct listing *listing);
#define AUTO_LISTING CLEANUP(listing_deinit)

/* The caller frees these two. */
char *listing_path(const struct listing *listing, const char *parent, size_t index);
char *trace_marker_path(const char *trace);

bool trace_has_marker(const char *trace);
