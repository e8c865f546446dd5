#include "analysis/devices.h"

#include <string.h>

#include "base/uuid.h"

/* Processes number their devices differently, so the UUID decides where there is one. */
struct device_key {
    uint64_t uuid[2];
    uint32_t host, name;
    uint32_t source, ordinal;
};

static const char *format_uuid(struct run *run, const struct trace_device *device)
{
    char text[UUID_TEXT_SIZE];
    uuid_format((const uint8_t *)device->uuid, text);
    return run_keep_text(run, text);
}

/* A software runtime can give all its devices one UUID. `owners` has the first of each. */
static bool has_own_uuid(const struct trace_device *device, struct map *owners)
{
    if (!device->uuid[0] && !device->uuid[1])
        return false;
    uint64_t key = device->uuid[0] ^ device->uuid[1] ^ device->source;
    if (!map_get(owners, key))
        map_put(owners, key, (uint64_t)device->ordinal + 1);
    return map_get(owners, key) == (uint64_t)device->ordinal + 1;
}

static uint32_t add_device(struct run *run, const struct open_process *process,
                           const struct trace_device *device, struct map *owners)
{
    const char *host = process->record->identity.host;
    const char *name = definitions_string(process->definitions, device->name);
    struct device_key key = {
        /* An import may not name its host, and then shares it with no other. */
        .host = definitions_add_string(run->definitions, *host ? host : process->record->name),
        .name = definitions_add_string(run->definitions, name),
        .source = device->source,
        .ordinal = device->ordinal,
    };
    if (has_own_uuid(device, owners)) {
        memcpy(key.uuid, device->uuid, sizeof(key.uuid));
        key.source = key.ordinal = NONE32;
    }

    bool added;
    uint32_t id = intern_add(&run->device_keys, &key, sizeof(key), &added);
    if (added)
        ARRAY_PUSH(&run->devices,
                   (struct run_device){
                       .name = run_string(run, key.name),
                       .host = host,
                       .uuid = device->uuid[0] || device->uuid[1] ? format_uuid(run, device) : NULL,
                       .source = device->source,
                       .limits = device->limits,
                   });
    return id - 1;
}

void devices_attach(struct run *run, struct open_process *process)
{
    const struct definitions *definitions = process->definitions;
    size_t device_count = definitions_count(definitions, TRACE_DEVICE);
    CLEANUP(map_deinit) struct map owners = {0};
    for (size_t id = 0; id <= device_count; id++) {
        const struct trace_device *device = definitions_get(definitions, TRACE_DEVICE, id);
        ARRAY_PUSH(&process->devices, device ? add_device(run, process, device, &owners) : NONE32);
    }

    for (size_t id = 0; id <= definitions_count(definitions, TRACE_QUEUE); id++) {
        const struct trace_queue *queue = definitions_get(definitions, TRACE_QUEUE, id);
        ARRAY_PUSH(&process->queue_devices,
                   queue ? process_device(process, queue->device) : NONE32);
    }
}
