/*
 * Of a schema, only the places of the wanted entries are kept. They are found by name, because
 * NCCL's layouts differ between versions under the same schema id.
 */
#include "agent/nvtx/payloads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "base/map.h"

enum {
    /* NVTX has no way to release one. */
    MAX_SCHEMAS = 1 << 14,
    DOMAIN_SHIFT = 40,
    /* How far into a schema the entry with a message's length may be. */
    MAX_LENGTH_INDEX = 64,
};

/* `size` is 0 for an entry that the schema lacks. */
struct place {
    uint64_t offset, size;
};

/* It never changes once it is in the table, and is never freed. */
struct layout {
    const char *name;
    struct place message, fields[PAYLOAD_FIELD_COUNT];
    bool is_message_embedded;
    /* Such a message need not end in a zero. */
    bool has_message_length;
    struct place message_length;
};

static const struct {
    const char *name;
    enum payload_field field;
} field_names[] = {
    {"NCCL communicator ID", PAYLOAD_COMMUNICATOR},
    {"No. of ranks", PAYLOAD_RANKS},
    {"No. of devices", PAYLOAD_RANKS},
    {"Rank", PAYLOAD_RANK},
    {"Message size [bytes]", PAYLOAD_BYTES},
    {"Bytes", PAYLOAD_BYTES},
    {"Peer rank", PAYLOAD_PEER},
    {"Root", PAYLOAD_PEER},
};

static struct map layouts;
static uint64_t registrations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_layouts(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_layouts(void)
{
    pthread_mutex_unlock(&lock);
}

void payloads_start(void)
{
    pthread_atfork(lock_layouts, unlock_layouts, unlock_layouts);
}

static uint64_t key_of(uint32_t domain, uint64_t id)
{
    return id ^ (uint64_t)domain << DOMAIN_SHIFT;
}

static bool is_text(const struct nvtx_entry *entry)
{
    return entry->type == NVTX_ABI_TYPE_TEXT || entry->type == NVTX_ABI_TYPE_UTF8;
}

static bool is_embedded_text(const struct nvtx_entry *entry)
{
    return is_text(entry) && !(entry->flags & NVTX_ABI_ENTRY_POINTER) &&
           (entry->length || entry->flags & NVTX_ABI_ENTRY_ARRAY);
}

/* Of one item, which is also its alignment. 0 for a type that is not known here. */
static uint64_t item_size(const struct nvtx_entry *entry)
{
    /* By type: C's integers, those of fixed width, then floating point, size_t and an address. */
    static const uint8_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 8,  8, 1,
                                    1, 2, 2, 4, 4, 8, 8, 4, 8, 16, 8, 8};
    if (is_embedded_text(entry))
        return 1;
    if (is_text(entry) || entry->type == NVTX_ABI_TYPE_REGISTERED ||
        entry->flags & NVTX_ABI_ENTRY_POINTER)
        return sizeof(void *);
    return entry->type < ARRAY_LENGTH(sizes) ? sizes[entry->type] : 0;
}

/* How many items lie in the payload; NONE64 if the schema alone does not tell. */
static uint64_t item_count(const struct nvtx_entry *entry)
{
    uint64_t array = entry->flags & NVTX_ABI_ENTRY_ARRAY;
    if (entry->flags & NVTX_ABI_ENTRY_POINTER || (!array && !is_embedded_text(entry)))
        return 1;
    return !array || array == NVTX_ABI_ARRAY_FIXED ? entry->length : NONE64;
}

/* `earlier` has the places of the entries before it. */
static void note_message(struct layout *layout, const struct nvtx_entry *entry, struct place place,
                         const struct place earlier[MAX_LENGTH_INDEX])
{
    uint64_t array = entry->flags & NVTX_ABI_ENTRY_ARRAY;
    if (array == NVTX_ABI_ARRAY_BY_PAYLOAD)
        return;
    layout->message = place;
    layout->is_message_embedded = is_embedded_text(entry);
    if (layout->is_message_embedded)
        layout->message.size = item_count(entry);
    layout->has_message_length = array == NVTX_ABI_ARRAY_BY_ENTRY;
    if (layout->has_message_length && entry->length < MAX_LENGTH_INDEX)
        layout->message_length = earlier[entry->length];
}

static void note_entry(struct layout *layout, const struct nvtx_entry *entry, struct place place,
                       const struct place earlier[MAX_LENGTH_INDEX])
{
    if (entry->flags & NVTX_ABI_ENTRY_RELATIVE)
        return;
    if (entry->flags & NVTX_ABI_ENTRY_MESSAGE &&
        (is_text(entry) || entry->type == NVTX_ABI_TYPE_REGISTERED))
        note_message(layout, entry, place, earlier);
    for (size_t i = 0; i < ARRAY_LENGTH(field_names) && entry->name && !entry->flags; i++) {
        if (strcmp(entry->name, field_names[i].name) == 0)
            layout->fields[field_names[i].field] = place;
    }
}

/* An entry with no offset follows the one before it, whose size must then be known. */
static void find_entries(const struct nvtx_schema *schema, struct layout *layout)
{
    size_t count = schema->fields & NVTX_ABI_SCHEMA_COUNT ? schema->count : SIZE_MAX;
    uint64_t packing =
        schema->fields & NVTX_ABI_SCHEMA_PACKING && schema->packing ? schema->packing : NONE64;
    struct place places[MAX_LENGTH_INDEX] = {0};
    uint64_t end = 0;
    for (size_t i = 0; i < count && schema->entries[i].type; i++) {
        const struct nvtx_entry *entry = &schema->entries[i];
        struct place place = {entry->offset, item_size(entry)};
        if (!place.size || (!place.offset && end == NONE64)) {
            end = NONE64;
            continue;
        }
        uint64_t alignment = MIN_OF(place.size, packing);
        if (!place.offset)
            place.offset = (end + alignment - 1) / alignment * alignment;
        note_entry(layout, entry, place, places);
        if (i < MAX_LENGTH_INDEX)
            places[i] = place;
        if (entry->flags & NVTX_ABI_ENTRY_RELATIVE || item_count(entry) == NONE64)
            end = NONE64;
        else
            end = place.offset + item_count(entry) * place.size;
    }
}

uint64_t payloads_register(uint32_t domain, const struct nvtx_schema *schema)
{
    struct layout *layout = schema && schema->entries ? calloc(1, sizeof(*layout)) : NULL;
    if (!layout)
        return 0;
    if (schema->fields & NVTX_ABI_SCHEMA_NAME && schema->name)
        layout->name = nvtx_register(schema->name);
    if (schema->type <= NVTX_ABI_SCHEMA_DYNAMIC)
        find_entries(schema, layout);

    lock_layouts();
    uint64_t id = schema->fields & NVTX_ABI_SCHEMA_ID && schema->id
                      ? schema->id
                      : NVTX_ABI_FIRST_DYNAMIC_ID + registrations;
    bool is_kept = registrations++ < MAX_SCHEMAS &&
                   map_try_put(&layouts, key_of(domain, id), map_value_of(layout));
    unlock_layouts();
    if (is_kept)
        return id;
    free(layout);
    agent_notice(SEVERITY_INCOMPLETE, "nvtx-schemas",
                 "the program registered more NVTX schemas than kernpath keeps (%d), so the "
                 "payloads of later ones are not read; register each schema once",
                 MAX_SCHEMAS);
    return 0;
}

static const struct layout *layout_of(uint32_t domain, const struct nvtx_payload *payload)
{
    lock_layouts();
    uint64_t layout = map_get(&layouts, key_of(domain, payload->schema));
    unlock_layouts();
    return payload->data ? map_pointer_of(layout) : NULL;
}

static bool copy_entry(const struct nvtx_payload *payload, struct place place, void *to)
{
    if (place.offset > payload->size || place.size > payload->size - place.offset)
        return false;
    memcpy(to, (const char *)payload->data + place.offset, place.size);
    return true;
}

/* NONE64 if it is not there. Every supported machine is little-endian. */
static uint64_t number_in(const struct nvtx_payload *payload, struct place place)
{
    uint64_t number = 0;
    bool fits = place.size && place.size <= sizeof(number);
    return fits && copy_entry(payload, place, &number) ? number : NONE64;
}

static const char *message_in(const struct nvtx_payload *payload, const struct layout *layout,
                              struct nvtx_text *text)
{
    struct place place = layout->message;
    uint64_t room = number_in(payload, layout->message_length);
    if (!place.size || place.offset >= payload->size ||
        (layout->has_message_length && room == NONE64))
        return NULL;
    const char *message = (const char *)payload->data + place.offset;
    if (layout->is_message_embedded)
        room = MIN_OF(room, MIN_OF(place.size, payload->size - place.offset));
    else if (!copy_entry(payload, place, (void *)&message) || !message)
        return NULL;
    size_t length = strnlen(message, MIN_OF(room, sizeof(text->bytes) - 1));
    text->bytes[length] = '\0';
    return memcpy(text->bytes, message, length);
}

const char *payloads_message(uint32_t domain, struct nvtx_payloads payloads, struct nvtx_text *text)
{
    const char *name = NULL;
    for (size_t i = 0; payloads.items && i < payloads.count; i++) {
        const struct layout *layout = layout_of(domain, &payloads.items[i]);
        const char *message = layout ? message_in(&payloads.items[i], layout, text) : NULL;
        if (message)
            return message;
        if (layout && !name)
            name = layout->name;
    }
    return name;
}

void payloads_read(uint32_t domain, struct nvtx_payloads payloads,
                   uint64_t fields[PAYLOAD_FIELD_COUNT])
{
    for (size_t field = 0; field < PAYLOAD_FIELD_COUNT; field++)
        fields[field] = NONE64;
    for (size_t i = 0; payloads.items && i < payloads.count; i++) {
        const struct layout *layout = layout_of(domain, &payloads.items[i]);
        for (size_t field = 0; layout && field < PAYLOAD_FIELD_COUNT; field++) {
            uint64_t number = number_in(&payloads.items[i], layout->fields[field]);
            if (number != NONE64)
                fields[field] = number;
        }
    }
}
