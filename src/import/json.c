/* yajl calls back with each token. The values that are open form a chain through `parent`. */
#include "import/json.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "import/json_stream.h"

enum {
    MAX_VALUES_IN_TREE = 1 << 18,
};

struct parser {
    const struct json_visitor *visitor;
    void *context;
    struct json_stream stream;
    struct buffer key;
    /* The innermost open value, and the outermost that is being taken or skipped. */
    struct json_value *open, *taken, *skipped;
    /* In a tree, where the next value at each depth is to be linked. */
    struct json_value **links[JSON_MAX_DEPTH + 2];
    size_t values_in_tree;
    bool is_stopped;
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

/* Like the callbacks, these return whether to go on. */
static int begin_value(struct parser *parser, enum json_type type, const char *text, size_t length)
{
    struct json_value *parent = parser->open, *value = xmalloc(sizeof(*value));
    *value = (struct json_value){
        .type = type,
        .depth = parent ? parent->depth + 1 : 0,
        .offset = json_stream_position(&parser->stream),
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
    if (json_stream_allows_depth(&parser->stream, value->depth) &&
        parser->values_in_tree > MAX_VALUES_IN_TREE)
        parser->stream.error = json_error(value, "one item has over %d values", MAX_VALUES_IN_TREE);
    return !parser->stream.error && !parser->is_stopped;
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
        parser->stream.error = parser->visitor->finish(parser->open, parser->context);
    close_value(parser);
    return !parser->stream.error;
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
    struct parser parser = {.visitor = visitor, .context = context};
    struct error *error = json_stream_read(&parser.stream, path, &callbacks, &parser);

    while (parser.open)
        close_value(&parser);
    buffer_deinit(&parser.key);
    return error;
}
