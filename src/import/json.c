/* yajl calls back with each token. The values that are open form a chain through `parent`. */
#include "import/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/alloc.h"
#include "base/buffer.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    CHUNK_BYTES = 1 << 20,
    MAX_DEPTH = 256,
    MAX_VALUES_IN_TREE = 1 << 18,
};

struct parser {
    const struct json_visitor *visitor;
    void *context;
    yajl_handle yajl;
    /* Of the bytes that yajl was last given. */
    uint64_t chunk_offset;
    struct buffer key;
    /* The innermost open value, and the outermost that is being taken or skipped. */
    struct json_value *open, *taken, *skipped;
    /* In a tree, where the next value at each depth is to be linked. */
    struct json_value **links[MAX_DEPTH + 2];
    size_t values_in_tree;
    bool is_stopped;
    struct error *error;
};

static void destroy_value(struct json_value *value)
{
    for (struct json_value *member = value->first, *next; member; member = next) {
        next = member->next;
        destroy_value(member);
    }
    free(value->key);
    free(value->text);
    free(value);
}

static uint64_t position(const struct parser *parser)
{
    return parser->chunk_offset + yajl_get_bytes_consumed(parser->yajl);
}

/* Like the callbacks, these return whether to go on. */
static int begin_value(struct parser *parser, enum json_type type, const char *text, size_t length)
{
    struct json_value *parent = parser->open, *value = xmalloc(sizeof(*value));
    *value = (struct json_value){
        .type = type,
        .depth = parent ? parent->depth + 1 : 0,
        .offset = position(parser),
        .key = xstrdup(buffer_text(&parser->key)),
        .text = xstrndup(text, length),
        .parent = parent,
    };
    parser->key.size = 0;
    parser->open = value;

    if (parser->taken) {
        *parser->links[value->depth] = value;
        parser->links[value->depth] = &value->next;
        parser->values_in_tree++;
    } else if (!parser->skipped) {
        enum json_choice choice = parser->visitor->choose(value, parser->context);
        parser->taken = choice == JSON_TAKE ? value : NULL;
        parser->skipped = choice == JSON_SKIP ? value : NULL;
        parser->is_stopped = choice == JSON_STOP;
        parser->values_in_tree = 0;
    }
    parser->links[value->depth + 1] = &value->first;
    if (value->depth == MAX_DEPTH)
        parser->error = json_error(value, "values are nested more than %d deep", MAX_DEPTH);
    else if (parser->values_in_tree > MAX_VALUES_IN_TREE)
        parser->error = json_error(value, "one item has over %d values", MAX_VALUES_IN_TREE);
    return !parser->error && !parser->is_stopped;
}

static void close_value(struct parser *parser)
{
    struct json_value *value = parser->open;
    parser->open = value->parent;
    parser->taken = value == parser->taken ? NULL : parser->taken;
    parser->skipped = value == parser->skipped ? NULL : parser->skipped;
    if (!parser->taken)
        destroy_value(value);
}

static int end_value(void *context)
{
    struct parser *parser = context;
    bool is_wanted = !parser->skipped && (!parser->taken || parser->taken == parser->open);
    if (is_wanted && parser->visitor->finish)
        parser->error = parser->visitor->finish(parser->open, parser->context);
    close_value(parser);
    return !parser->error;
}

static int add_scalar(struct parser *parser, enum json_type type, const char *text, size_t length)
{
    return begin_value(parser, type, text, length) && end_value(parser);
}

static int on_null(void *parser)
{
    return add_scalar(parser, JSON_NULL, "", 0);
}

static int on_boolean(void *parser, int is_true)
{
    const char *token = is_true ? "true" : "false";
    return add_scalar(parser, JSON_BOOL, token, strlen(token));
}

static int on_number(void *parser, const char *text, size_t length)
{
    return add_scalar(parser, JSON_NUMBER, text, length);
}

static int on_string(void *parser, const unsigned char *text, size_t length)
{
    return add_scalar(parser, JSON_STRING, (const char *)text, length);
}

static int on_object(void *parser)
{
    return begin_value(parser, JSON_OBJECT, "", 0);
}

static int on_array(void *parser)
{
    return begin_value(parser, JSON_ARRAY, "", 0);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct parser *parser = context;
    buffer_append(&parser->key, text, length);
    return true;
}

static void *allocate(void *unused, size_t size)
{
    (void)unused;
    return xmalloc(size);
}

static void *reallocate(void *unused, void *memory, size_t size)
{
    (void)unused;
    return xreallocarray(memory, size, 1);
}

static void release(void *unused, void *memory)
{
    (void)unused;
    free(memory);
}

/* Why yajl did not go on. */
static struct error *failure(struct parser *parser)
{
    if (parser->error || parser->is_stopped)
        return parser->error;
    AUTO_FREE char *message = (char *)yajl_get_error(parser->yajl, 0, NULL, 0);
    return error_create("at byte %" PRIu64 ": the file is damaged, or is not JSON (%.*s)",
                        position(parser), (int)strcspn(message, "\n"), message);
}

static struct error *skip_byte_order_mark(const uint8_t *bytes, size_t size, size_t *skipped)
{
    size_t length = strlen(UTF8_MARK);
    *skipped = size >= length && memcmp(bytes, UTF8_MARK, length) == 0 ? length : 0;
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return error_create("at byte 0: the file is UTF-16; convert it with `iconv -f UTF-16 -t "
                            "UTF-8`");
    return NULL;
}

static struct error *parse(struct parser *parser, FILE *file)
{
    AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_BYTES);
    uint64_t offset = 0;
    for (size_t size; (size = fread(chunk, 1, CHUNK_BYTES, file)) > 0; offset += size) {
        size_t skipped = 0;
        if (offset == 0)
            TRY(skip_byte_order_mark(chunk, size, &skipped));
        parser->chunk_offset = offset + skipped;
        if (yajl_parse(parser->yajl, chunk + skipped, size - skipped) != yajl_status_ok)
            return failure(parser);
    }
    if (ferror(file))
        return error_from_errno("cannot read byte %" PRIu64, offset);

    parser->chunk_offset = offset;
    if (!parser->open && yajl_complete_parse(parser->yajl) == yajl_status_ok)
        return NULL;
    if (parser->error || parser->is_stopped)
        return parser->error;
    return error_create("at byte %" PRIu64 ": the file ends too early; if it is a copy, copy it "
                        "again",
                        offset);
}

struct error *json_read(const char *path, const struct json_visitor *visitor, void *context)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = end_value,
        .yajl_start_array = on_array,
        .yajl_end_array = end_value,
    };
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno("cannot open it");
    struct parser parser = {.visitor = visitor, .context = context};
    parser.yajl =
        yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, reallocate, release, NULL}, &parser);
    /* Profilers copy names as the program gave them, UTF-8 or not. */
    yajl_config(parser.yajl, yajl_dont_validate_strings, 1);
    struct error *error = parse(&parser, file);

    while (parser.open)
        close_value(&parser);
    buffer_deinit(&parser.key);
    yajl_free(parser.yajl);
    fclose(file);
    return error;
}
