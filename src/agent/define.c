#include "agent/define.h"

#include <pthread.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/link.h"
#include "agent/thread.h"
#include "base/clock.h"
#include "base/intern.h"

/* Guards all below. It is the innermost lock: nothing is called under it but malloc. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ring_writer ring;
static struct intern strings;
static bool has_other_ids;

static _Atomic uint32_t function_count, device_count, queue_count;

static void *reserve(enum wire_kind kind, size_t size)
{
    struct wire_header *header = ring_reserve(&ring, kind, size);
    if (header)
        header->time = clock_now();
    else
        agent_count_loss(LOSS_RING_FULL, 1);
    return header;
}

static bool send_string(uint32_t id, const char *text, size_t length)
{
    size_t kept = MIN_OF(length, (size_t)WIRE_MAX_STRING);
    struct wire_string *record = reserve(WIRE_STRING, sizeof(*record) + kept);
    if (!record)
        return false;
    record->id = id;
    record->length = (uint32_t)kept;
    wire_copy_text(record->text, kept, text, length);
    ring_commit(&ring, &record->header);
    return true;
}

uint32_t define_text(const char *text, size_t length)
{
    if (!text || !agent_is_recording())
        return 0;
    pthread_mutex_lock(&lock);
    uint32_t id = intern_find(&strings, text, length);
    /* Sent first, so that a string that was lost is tried again. */
    if (!id && send_string(strings.count + 1, text, length)) {
        id = intern_try_add(&strings, text, length, NULL);
        if (!id)
            agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    }
    pthread_mutex_unlock(&lock);
    return id;
}

uint32_t define_string(const char *text)
{
    return define_text(text, text ? strlen(text) : 0);
}

bool define_record(enum wire_kind kind, struct wire_header *record, size_t size)
{
    if (!agent_is_recording())
        return false;
    pthread_mutex_lock(&lock);
    has_other_ids |= kind != WIRE_PROPERTY && kind != WIRE_NOTICE;
    struct wire_header *header = reserve(kind, size);
    if (header) {
        memcpy(header + 1, record + 1, size - sizeof(*header));
        ring_commit(&ring, header);
    }
    pthread_mutex_unlock(&lock);
    return header != NULL;
}

uint32_t define_function(enum source source, enum function_class function_class, const char *name)
{
    struct wire_function function = {
        .id = ++function_count,
        .name = define_string(name),
        .source = source,
        .function_class = function_class,
    };
    return define_record(WIRE_FUNCTION, &function.header, sizeof(function)) ? function.id : 0;
}

uint32_t define_queue(uint32_t device, uint32_t number, uint32_t context)
{
    struct wire_queue queue = {
        .id = ++queue_count,
        .device = device,
        .number = number,
        .context = context,
    };
    return define_record(WIRE_QUEUE, &queue.header, sizeof(queue)) ? queue.id : 0;
}

uint32_t define_device(struct wire_device *device)
{
    device->id = ++device_count;
    return define_record(WIRE_DEVICE, &device->header, sizeof(*device)) ? device->id : 0;
}

void define_property(const char *key, const char *value)
{
    struct wire_property property = {.key = define_string(key), .value = define_string(value)};
    define_record(WIRE_PROPERTY, &property.header, sizeof(property));
}

void define_start(void)
{
    pthread_mutex_lock(&lock);
    ring_writer_init(&ring, agent_shared, WIRE_DEFINITION_RING);
    for (uint32_t id = 1; id <= strings.count; id++) {
        size_t length;
        const char *text = intern_get(&strings, id, &length);
        send_string(id, text, length);
    }
    pthread_mutex_unlock(&lock);
}

bool define_can_restart(void)
{
    return !has_other_ids;
}

void define_lock_for_fork(void)
{
    pthread_mutex_lock(&lock);
}

void define_unlock_after_fork(void)
{
    pthread_mutex_unlock(&lock);
}
