/*
 * pprof's profile.proto, gzipped. A frame is a location with one line, and has a function of the
 * same id; pprof joins functions that have the same name and file.
 */
#include "analysis/health.h"
#include "export/deflate.h"
#include "export/flame/flame.h"
#include "export/protobuf.h"

#include "base/escape.h"

/* The numbers of fields, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,

    MAPPING_ID = 1,
    MAPPING_FILENAME = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILENAMES = 8,
    MAPPING_HAS_LINE_NUMBERS = 9,

    LOCATION_ID = 1,
    LOCATION_MAPPING_ID = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION_ID = 1,
    LINE_LINE = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILENAME = 4,
};

enum {
    ONLY_MAPPING = 1
};

/* The string table is `texts`, after the empty one that must come first. */
static uint32_t string_index(struct flame *flame, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    escape_printable(&printable, text, false);
    return intern_add(&flame->texts, buffer_text(&printable), printable.size, NULL);
}

static void put_types(struct buffer *out, struct flame *flame)
{
    for (size_t i = 0; i < flame->types.count; i++) {
        const struct flame_type *type = &flame->types.items[i];
        size_t start = protobuf_open(out, PROFILE_SAMPLE_TYPE);
        protobuf_number(out, VALUE_TYPE_TYPE, string_index(flame, type->name));
        protobuf_number(out, VALUE_TYPE_UNIT, string_index(flame, type->unit));
        protobuf_close(out, start);
    }
    protobuf_number(out, PROFILE_DEFAULT_SAMPLE_TYPE,
                    string_index(flame, flame->types.items[flame->chosen].name));
}

static void put_sample(struct buffer *out, const struct flame *flame, size_t stack)
{
    size_t depth;
    const uint32_t *path = flame_path(flame, stack, &depth);
    size_t sample = protobuf_open(out, PROFILE_SAMPLE);
    size_t list = protobuf_open(out, SAMPLE_LOCATION_ID);
    while (depth)
        buffer_append_uleb(out, path[--depth]);
    protobuf_close(out, list);
    list = protobuf_open(out, SAMPLE_VALUE);
    for (size_t type = 0; type < flame->types.count; type++)
        buffer_append_uleb(out, flame_sum(flame, stack, type));
    protobuf_close(out, list);
    protobuf_close(out, sample);
}

/* It tells pprof that it need not look for symbols. */
static void put_mapping(struct buffer *out, uint32_t program)
{
    size_t mapping = protobuf_open(out, PROFILE_MAPPING);
    protobuf_number(out, MAPPING_ID, ONLY_MAPPING);
    protobuf_number(out, MAPPING_FILENAME, program);
    protobuf_number(out, MAPPING_HAS_FUNCTIONS, true);
    protobuf_number(out, MAPPING_HAS_FILENAMES, true);
    protobuf_number(out, MAPPING_HAS_LINE_NUMBERS, true);
    protobuf_close(out, mapping);
}

static void put_frame(struct buffer *out, uint32_t id, const struct flame_frame *frame)
{
    size_t location = protobuf_open(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, id);
    protobuf_number(out, LOCATION_MAPPING_ID, ONLY_MAPPING);
    size_t line = protobuf_open(out, LOCATION_LINE);
    protobuf_number(out, LINE_FUNCTION_ID, id);
    protobuf_number(out, LINE_LINE, frame->line == NONE32 ? 0 : frame->line);
    protobuf_close(out, line);
    protobuf_close(out, location);

    size_t function = protobuf_open(out, PROFILE_FUNCTION);
    protobuf_number(out, FUNCTION_ID, id);
    protobuf_number(out, FUNCTION_NAME, frame->name);
    protobuf_number(out, FUNCTION_FILENAME, frame->file);
    protobuf_close(out, function);
}

static void put_origin(struct buffer *out, struct flame *flame, struct run *run)
{
    const char *command = run->processes.count ? run->processes.items[0].identity.command : "";
    AUTO_FREE char *program = xstrndup(command, strcspn(command, " "));
    put_mapping(out, string_index(flame, program));
    if (run->base_time <= INT64_MAX)
        protobuf_number(out, PROFILE_TIME_NANOS, run->base_time);
    health_check(run);
    for (size_t i = 0; i < run->warnings.list.count; i++) {
        AUTO_FREE char *text = xasprintf("warning: %s", run->warnings.list.items[i].message);
        protobuf_number(out, PROFILE_COMMENT, string_index(flame, text));
    }
}

static struct error *pprof_export(struct run *run, const struct export_options *options,
                                  FILE *stream)
{
    AUTO_FLAME struct flame flame = {0};
    TRY(flame_init(&flame, run, options, true));
    AUTO_BUFFER struct buffer out = {0};
    put_types(&out, &flame);
    put_origin(&out, &flame, run);
    for (size_t stack = 0; stack < flame.stacks.count; stack++)
        put_sample(&out, &flame, stack);
    for (uint32_t id = 1; id <= flame.frames.count; id++)
        put_frame(&out, id, intern_get(&flame.frames, id, NULL));
    protobuf_text(&out, PROFILE_STRING_TABLE, "");
    for (uint32_t id = 1; id <= flame.texts.count; id++)
        protobuf_text(&out, PROFILE_STRING_TABLE, intern_get(&flame.texts, id, NULL));

    AUTO_BUFFER struct buffer packed = {0};
    deflate_buffer(&out, DEFLATE_GZIP, &packed);
    fwrite(packed.data, 1, packed.size, stream);
    return NULL;
}

const struct export_format pprof_format = {
    .name = "pprof",
    .summary = "GPU time, idle time, samples and counters by call path",
    .detail = DETAIL_PATHS_ELSE_REGIONS,
    .options = EXPORT_FULL | EXPORT_REGIONS | EXPORT_VALUE,
    .joins_runs = true,
    .is_binary = true,
    .write = pprof_export,
};
