/*
 * The cubins that a program has loaded. Few are ever sampled and they can add up to gigabytes, so
 * they wait in a temporary file that has no name.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/map.h"
#include "wire/records.h"

/* Starts zeroed. */
struct spool {
    FILE *file;
    uint64_t size;
    /* From a CRC to its struct spooled. */
    struct map cubins;
    /* The errno of the first failure with the file. */
    int failure;
};

void spool_deinit(struct spool *spool);

/* A cubin's pieces come in order. False for one that makes no sense. */
bool spool_add(struct spool *spool, const struct wire_cubin_piece *piece);

/* Reads a whole cubin into `image`, or returns false. */
bool spool_read(struct spool *spool, uint64_t crc, struct buffer *image);
