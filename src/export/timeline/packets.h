/* Writes Perfetto's packets in compressed batches, and compresses on other threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"

/* Compressing takes a few times as long as making the packets. */
#define PACKETS_THREADS 6

struct packet_batch {
    struct buffer plain, packed;
    pthread_t thread;
    bool has_thread;
};

/* Zeroed, but for `stream`. */
struct packets {
    FILE *stream;
    /* Append whole packets here. */
    struct buffer out;
    struct packet_batch batches[PACKETS_THREADS];
    size_t oldest;
};

/* Between two packets. */
void packets_send_if_full(struct packets *packets);

/* Writes the rest, and frees everything. */
void packets_finish(struct packets *packets);
