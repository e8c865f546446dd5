/*
 * PC samples meet their instructions and, where the agent samples in stretches, the launches that
 * they can be of. They are charged to as much as all those launches have in common.
 */
#include "collector/join.h"

#include <string.h>

#include "collector/cubins.h"

struct instruction_key {
    uint64_t cubin, offset;
    uint32_t function, function_index;
};

void sampling_deinit(struct sampling *sampling)
{
    cubins_destroy(sampling->cubins);
    spool_deinit(&sampling->spool);
    map_deinit(&sampling->located_cubins);
    intern_deinit(&sampling->keys);
    free(sampling->instructions.items);
    free(sampling->stretches.items);
}

bool sampling_take_cubin_piece(struct joiner *joiner, struct thread *thread, const void *record)
{
    (void)thread;
    return spool_add(&joiner->sampling.spool, record);
}

bool sampling_take_stretch(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_stretch *record = data;
    uint32_t device = id_table_get(&joiner->devices, record->device);
    ARRAY_EXTEND(&joiner->sampling.stretches, (size_t)device + 1);
    joiner->sampling.stretches.items[device] = (struct stretch){
        .attribution = record->is_one_launch ? SAMPLES_OF_LAUNCH : SAMPLES_OF_REGION};
    return true;
}

static struct stretch *stretch_of(const struct joiner *joiner, uint32_t device)
{
    const struct sampling *sampling = &joiner->sampling;
    return device < sampling->stretches.count ? &sampling->stretches.items[device] : NULL;
}

void sampling_note_launch(struct joiner *joiner, const struct issue *launch)
{
    if (!joiner->sampling.stretches.count)
        return;
    const struct trace_queue *queue =
        definitions_get(joiner->definitions, TRACE_QUEUE, launch->queue);
    struct stretch *stretch = queue ? stretch_of(joiner, queue->device) : NULL;
    if (!stretch)
        return;
    if (!stretch->has_launch)
        *stretch =
            (struct stretch){stretch->attribution, launch->span.path, launch->span.region, true};
    else if (stretch->region != launch->span.region)
        stretch->attribution = SAMPLES_OF_PROCESS;
    else if (stretch->path != launch->span.path)
        stretch->attribution = MIN_OF(stretch->attribution, SAMPLES_OF_REGION);
}

static void attribute(const struct joiner *joiner, struct trace_samples_key *key)
{
    const struct stretch *stretch = stretch_of(joiner, key->device);
    if (!stretch || !stretch->has_launch)
        return;
    key->attribution = stretch->attribution;
    key->region = stretch->attribution >= SAMPLES_OF_REGION ? stretch->region : 0;
    key->path = stretch->attribution == SAMPLES_OF_LAUNCH ? stretch->path : 0;
}

static void tell_of_missing_cubin(struct joiner *joiner)
{
    int failure = joiner->sampling.spool.failure;
    AUTO_FREE char *message =
        failure ? xasprintf("some sampled kernels have no source lines: their code could not be "
                            "kept in a temporary file (%s). Set TMPDIR to a folder with room.",
                            strerror(failure))
                : xstrdup("some sampled kernels have no source lines: their code did not reach "
                          "the collector. Leave it a free core.");
    trace_writer_add_notice(joiner->writer,
                            &(struct trace_notice){"cubin-missing", message, SEVERITY_INCOMPLETE});
}

static uint32_t locate(struct joiner *joiner, const struct instruction_key *key)
{
    struct sampling *sampling = &joiner->sampling;
    if (!sampling->cubins)
        sampling->cubins = cubins_create(joiner->writer);
    AUTO_BUFFER struct buffer image = {0};
    if (!map_get(&sampling->located_cubins, key->cubin)) {
        map_put(&sampling->located_cubins, key->cubin, 1);
        if (!spool_read(&sampling->spool, key->cubin, &image))
            tell_of_missing_cubin(joiner);
    }
    const char *function = definitions_string(joiner->definitions, key->function);
    return cubins_locate(sampling->cubins, key->cubin, (struct bytes){image.data, image.size},
                         function ? function : "", key->offset);
}

static uint32_t instruction_of(struct joiner *joiner, const struct wire_samples *record)
{
    struct sampling *sampling = &joiner->sampling;
    struct instruction_key key = {record->cubin, record->offset,
                                  id_table_get(&joiner->strings, record->function),
                                  record->function_index};
    bool added;
    uint32_t number = intern_add(&sampling->keys, &key, sizeof(key), &added);
    if (added) {
        struct trace_instruction instruction = {
            .cubin = key.cubin,
            .offset = key.offset,
            .function = key.function,
            .function_index = key.function_index,
            .source = locate(joiner, &key),
        };
        ARRAY_PUSH(&sampling->instructions,
                   definitions_add(joiner->definitions, TRACE_INSTRUCTION, &instruction));
    }
    return sampling->instructions.items[number - 1];
}

static uint32_t stall_of(struct joiner *joiner, const struct wire_stall_count *row)
{
    struct trace_stall stall = {row->index, id_table_get(&joiner->strings, row->name)};
    return stall.name ? definitions_add(joiner->definitions, TRACE_STALL, &stall) : 0;
}

static void keep_cubin(struct joiner *joiner, uint64_t crc)
{
    AUTO_BUFFER struct buffer image = {0};
    if (!trace_writer_use_cubin(joiner->writer, crc) &&
        spool_read(&joiner->sampling.spool, crc, &image))
        cubins_store(joiner->sampling.cubins, crc, (struct bytes){image.data, image.size},
                     "a kernel");
}

bool sampling_take(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_samples *record = data;
    if (record->stall_count > (record->header.size - sizeof(*record)) / sizeof(*record->stalls))
        return false;
    struct trace_samples samples = {
        .key.instruction = instruction_of(joiner, record),
        .key.device = id_table_get(&joiner->devices, record->device),
    };
    attribute(joiner, &samples.key);
    keep_cubin(joiner, record->cubin);
    for (uint32_t i = 0; i < record->stall_count; i++) {
        samples.key.stall = stall_of(joiner, &record->stalls[i]);
        samples.count = record->stalls[i].count;
        samples.not_issued = record->stalls[i].not_issued;
        trace_writer_add_samples(joiner->writer, &samples);
    }
    return true;
}
