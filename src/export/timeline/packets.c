#include "export/timeline/packets.h"

#include "export/deflate.h"
#include "export/protobuf.h"
#include "export/timeline/perfetto_schema.h"

enum {
    /* Perfetto asks for less than 512 KB once they are compressed. */
    BATCH_BYTES = 448 << 10
};

static void *compress_batch(void *argument)
{
    struct packet_batch *batch = argument;
    size_t packet = protobuf_open(&batch->packed, TRACE_PACKET);
    size_t inner = protobuf_open(&batch->packed, PACKET_COMPRESSED_PACKETS);
    deflate_buffer(&batch->plain, DEFLATE_ZLIB, &batch->packed);
    protobuf_close(&batch->packed, inner);
    protobuf_close(&batch->packed, packet);
    return NULL;
}

/* Returns the batch, which is then free. */
static struct packet_batch *write_oldest(struct packets *packets)
{
    struct packet_batch *batch = &packets->batches[packets->oldest];
    packets->oldest = (packets->oldest + 1) % PACKETS_THREADS;
    if (batch->has_thread)
        pthread_join(batch->thread, NULL);
    if (batch->packed.size)
        fwrite(batch->packed.data, 1, batch->packed.size, packets->stream);
    batch->plain.size = batch->packed.size = 0;
    batch->has_thread = false;
    return batch;
}

static void send_batch(struct packets *packets)
{
    struct packet_batch *batch = write_oldest(packets);
    struct buffer emptied = batch->plain;
    batch->plain = packets->out;
    packets->out = emptied;
    batch->has_thread = pthread_create(&batch->thread, NULL, compress_batch, batch) == 0;
    if (!batch->has_thread)
        compress_batch(batch);
}

void packets_send_if_full(struct packets *packets)
{
    if (packets->out.size >= BATCH_BYTES)
        send_batch(packets);
}

void packets_finish(struct packets *packets)
{
    if (packets->out.size)
        send_batch(packets);
    for (size_t i = 0; i < PACKETS_THREADS; i++) {
        struct packet_batch *batch = write_oldest(packets);
        buffer_deinit(&batch->plain);
        buffer_deinit(&batch->packed);
    }
    buffer_deinit(&packets->out);
}
