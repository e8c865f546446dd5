#include "import/torch/fields.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/vocabulary.h"
#include "import/torch/layout.h"

enum {
    /* Longer texts are cut. */
    MAX_TEXT = 64 * 1024,
    LIST_ITEMS = 3,
    SAFE_DIGITS = 18,
    KEY_SLOTS = 512,
};

#define LARGEST_NUMBER (UINT64_C(1) << 62)

/* What an open array or object is. */
enum place {
    IN_OTHER,
    IN_FILE,
    IN_EVENTS,
    IN_EVENT,
    IN_ARGUMENTS,
    IN_DIMENSIONS,
    IN_DEVICES,
    IN_DEVICE,
    IN_RANKS,
};

/* A member is a field, or else a place to enter. */
struct key {
    enum place place;
    const char *text;
    enum field field;
    enum place inner;
};

static const struct key keys[] = {
    {IN_FILE, "traceEvents", FIELD_COUNT, IN_EVENTS},
    {IN_FILE, "deviceProperties", FIELD_COUNT, IN_DEVICES},
    {IN_FILE, "distributedInfo", FIELD_COUNT, IN_RANKS},
    {IN_FILE, "baseTimeNanoseconds", FIELD_BASE_TIME, IN_OTHER},
    {IN_FILE, "host_name", FIELD_HOST, IN_OTHER},
    {IN_RANKS, "rank", FIELD_RANK, IN_OTHER},
    {IN_RANKS, "world_size", FIELD_RANKS, IN_OTHER},

    {IN_EVENT, "ph", FIELD_PHASE, IN_OTHER},
    {IN_EVENT, "cat", FIELD_CATEGORY, IN_OTHER},
    {IN_EVENT, "name", FIELD_NAME, IN_OTHER},
    {IN_EVENT, "pid", FIELD_PID, IN_OTHER},
    {IN_EVENT, "tid", FIELD_TID, IN_OTHER},
    {IN_EVENT, "ts", FIELD_START, IN_OTHER},
    {IN_EVENT, "dur", FIELD_DURATION, IN_OTHER},
    {IN_EVENT, "args", FIELD_COUNT, IN_ARGUMENTS},
    {IN_ARGUMENTS, "name", FIELD_ARGUMENT_NAME, IN_OTHER},
    {IN_ARGUMENTS, "correlation", FIELD_CORRELATION, IN_OTHER},
    {IN_ARGUMENTS, "device", FIELD_DEVICE, IN_OTHER},
    {IN_ARGUMENTS, "stream", FIELD_STREAM, IN_OTHER},
    {IN_ARGUMENTS, "context", FIELD_CONTEXT, IN_OTHER},
    {IN_ARGUMENTS, "graph id", FIELD_GRAPH, IN_OTHER},
    {IN_ARGUMENTS, "bytes", FIELD_BYTES, IN_OTHER},
    {IN_ARGUMENTS, "registers per thread", FIELD_REGISTERS, IN_OTHER},
    {IN_ARGUMENTS, "shared memory", FIELD_SHARED_BYTES, IN_OTHER},
    {IN_ARGUMENTS, "grid", FIELD_GRID, IN_DIMENSIONS},
    {IN_ARGUMENTS, "block", FIELD_BLOCK, IN_DIMENSIONS},
    {IN_ARGUMENTS, "Bytes", FIELD_BYTES, IN_OTHER},
    {IN_ARGUMENTS, "Addr", FIELD_ADDRESS, IN_OTHER},
    {IN_ARGUMENTS, "Device Id", FIELD_DEVICE, IN_OTHER},
    {IN_ARGUMENTS, "Device Type", FIELD_DEVICE_TYPE, IN_OTHER},
    {IN_ARGUMENTS, "wait_on_stream", FIELD_SIGNAL_STREAM, IN_OTHER},
    {IN_ARGUMENTS, "wait_on_cuda_event_record_corr_id", FIELD_SIGNAL_CORRELATION, IN_OTHER},
    {IN_ARGUMENTS, "Collective name", FIELD_COLLECTIVE, IN_OTHER},
    {IN_ARGUMENTS, "Process Group Name", FIELD_GROUP, IN_OTHER},
    {IN_ARGUMENTS, "Group size", FIELD_GROUP_SIZE, IN_OTHER},
    {IN_ARGUMENTS, "In msg nelems", FIELD_ELEMENTS, IN_OTHER},
    {IN_ARGUMENTS, "dtype", FIELD_ELEMENT_TYPE, IN_OTHER},

    {IN_DEVICE, "id", FIELD_DEVICE, IN_OTHER},
    {IN_DEVICE, "name", FIELD_NAME, IN_OTHER},
    {IN_DEVICE, "totalGlobalMem", FIELD_MEMORY, IN_OTHER},
    {IN_DEVICE, "computeMajor", FIELD_MAJOR, IN_OTHER},
    {IN_DEVICE, "computeMinor", FIELD_MINOR, IN_OTHER},
    {IN_DEVICE, "numSms", FIELD_UNITS, IN_OTHER},
    {IN_DEVICE, "warpSize", FIELD_WARP_SIZE, IN_OTHER},
    {IN_DEVICE, "maxThreadsPerBlock", FIELD_THREADS_PER_BLOCK, IN_OTHER},
    {IN_DEVICE, "maxThreadsPerMultiprocessor", FIELD_THREADS_PER_UNIT, IN_OTHER},
    {IN_DEVICE, "regsPerMultiprocessor", FIELD_REGISTERS_PER_UNIT, IN_OTHER},
    {IN_DEVICE, "sharedMemPerMultiprocessor", FIELD_SHARED_BYTES_PER_UNIT, IN_OTHER},
};

struct fields {
    /* A bit for each field. */
    uint64_t present;
    /* Only their room is used. */
    struct buffer texts[FIELD_COUNT];
};

_Static_assert(FIELD_COUNT <= 64, "fields are bits of a word");

struct reader {
    struct json_stream stream;
    object_visitor *visit;
    void *context;
    /* A hash table with no deletions. */
    const struct key *slots[KEY_SLOTS];
    uint8_t key_lengths[KEY_SLOTS];
    /* places[depth] is the innermost. */
    uint8_t places[JSON_MAX_DEPTH + 1];
    uint32_t depth;
    /* The last key, or NULL if it does not matter; and how many items of its list have come. */
    const struct key *key;
    uint32_t items;
    struct fields file, object;
};

const char *fields_text(const struct fields *fields, enum field field)
{
    return fields->present >> field & 1 ? (const char *)fields->texts[field].data : "";
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static uint64_t parse_any_decimal(const char *text, unsigned scale)
{
    const char *point = text, *end;
    while (is_digit(*point))
        point++;
    for (end = point + (*point == '.'); is_digit(*end);)
        end++;
    if (*end && *end != 'e' && *end != 'E')
        return NONE64;
    long exponent = *end ? strtol(end + 1, NULL, 10) : 0;
    long whole_digits = point - text + (long)scale + MAX_OF(MIN_OF(exponent, 99L), -99L);

    uint64_t number = 0;
    for (long i = 0; i < whole_digits; i++) {
        text += text < end && *text == '.';
        if (number > LARGEST_NUMBER / 10)
            return NONE64;
        number = number * 10 + (text < end ? *text++ - '0' : 0);
    }
    text += text < end && *text == '.';
    return number + (whole_digits >= 0 && text < end && *text >= '5');
}

uint64_t decimal_parse(const char *text, unsigned scale)
{
    if (!is_digit(*text))
        return NONE64;
    /* Nearly every number has just the decimals that it needs. */
    const char *next = text;
    uint64_t number = 0;
    unsigned decimals = 0;
    while (is_digit(*next))
        number = number * 10 + (*next++ - '0');
    for (next += *next == '.'; is_digit(*next); decimals++)
        number = number * 10 + (*next++ - '0');
    bool is_plain = !*next && decimals == scale && next - text <= SAFE_DIGITS;
    return is_plain ? number : parse_any_decimal(text, scale);
}

/* Keys are most of the file, and their ends tell nearly all of them apart. */
static size_t slot_of(enum place place, const unsigned char *text, size_t length)
{
    return length ? (place * 131U + text[0] * 37U + text[length - 1] * 7U + length) % KEY_SLOTS : 0;
}

static void index_keys(struct reader *reader)
{
    for (const struct key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
        size_t slot = slot_of(key->place, (const unsigned char *)key->text, strlen(key->text));
        while (reader->slots[slot])
            slot = (slot + 1) % KEY_SLOTS;
        reader->slots[slot] = key;
        reader->key_lengths[slot] = (uint8_t)strlen(key->text);
    }
}

/* Keys are too short to be worth a call of memcmp(). */
static bool is_same(const char *key, const unsigned char *text, size_t length)
{
    while (length && (unsigned char)key[length - 1] == text[length - 1])
        length--;
    return length == 0;
}

/* Like the other callbacks, it returns whether to go on. */
static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct reader *reader = context;
    enum place place = reader->places[reader->depth];
    const struct key *key;
    for (size_t slot = slot_of(place, text, length); (key = reader->slots[slot]);
         slot = (slot + 1) % KEY_SLOTS) {
        if (key->place == place && reader->key_lengths[slot] == length &&
            is_same(key->text, text, length))
            break;
    }
    reader->key = key;
    reader->items = 0;
    return true;
}

static int on_number(void *context, const char *text, size_t length)
{
    struct reader *reader = context;
    const struct key *key = reader->key;
    if (!key || key->field == FIELD_COUNT || reader->items == LIST_ITEMS)
        return true;
    enum field field = key->field;
    if (reader->places[reader->depth] == IN_DIMENSIONS)
        field += reader->items++;
    struct fields *fields = field >= FIELD_BASE_TIME ? &reader->file : &reader->object;
    fields->present |= UINT64_C(1) << field;
    length = MIN_OF(length, (size_t)MAX_TEXT);
    uint8_t *copy = buffer_reserve(&fields->texts[field], length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return true;
}

static int on_string(void *reader, const unsigned char *text, size_t length)
{
    return on_number(reader, (const char *)text, length);
}

static enum place place_inside(const struct reader *reader, bool is_object)
{
    enum place outer = reader->places[reader->depth];
    if (reader->depth == 0)
        return is_object ? IN_FILE : IN_EVENTS;
    if (is_object && (outer == IN_EVENTS || outer == IN_DEVICES))
        return outer == IN_EVENTS ? IN_EVENT : IN_DEVICE;
    enum place inner = reader->key && reader->key->place == outer ? reader->key->inner : IN_OTHER;
    return is_object == (inner == IN_ARGUMENTS || inner == IN_RANKS) ? inner : IN_OTHER;
}

static int enter(struct reader *reader, bool is_object)
{
    if (!json_stream_allows_depth(&reader->stream, reader->depth))
        return false;
    enum place place = place_inside(reader, is_object);
    reader->places[++reader->depth] = place;
    if (place != IN_DIMENSIONS)
        reader->key = NULL;
    if (place == IN_EVENT || place == IN_DEVICE)
        reader->object.present = 0;
    return true;
}

static int on_object(void *reader)
{
    return enter(reader, true);
}

static int on_array(void *reader)
{
    return enter(reader, false);
}

static int on_end(void *context)
{
    struct reader *reader = context;
    enum place place = reader->places[reader->depth--];
    reader->key = NULL;
    if (place != IN_EVENT && place != IN_DEVICE)
        return true;
    struct error *error = reader->visit(place == IN_EVENT ? OBJECT_EVENT : OBJECT_DEVICE,
                                        &reader->object, reader->context);
    if (error)
        reader->stream.error =
            error_wrap(error, "at byte %" PRIu64, json_stream_position(&reader->stream));
    return !error;
}

static void fields_deinit(struct fields *fields)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_deinit(&fields->texts[i]);
}

struct error *fields_read(const char *path, object_visitor *visit, void *context, bool *is_cut)
{
    static const yajl_callbacks callbacks = {
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct reader reader = {.stream.layout = &kineto_layout, .visit = visit, .context = context};
    index_keys(&reader);
    struct error *error = json_stream_read(&reader.stream, path, &callbacks, &reader);
    *is_cut = reader.stream.is_cut;
    if (*is_cut)
        error_destroy(error);
    if (*is_cut || !error)
        error = error_wrap(visit(OBJECT_FILE, &reader.file, context), "at byte %" PRIu64,
                           reader.stream.chunk_offset);
    fields_deinit(&reader.file);
    fields_deinit(&reader.object);
    return error;
}
