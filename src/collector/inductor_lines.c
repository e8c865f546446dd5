/*
 * The module CACHE/xy/NAME.py belongs to a pickle CACHE/fxgraph/XY/KEY/ENTRY, which has NAME among
 * its first bytes. The tracebacks are one string in that, of JSON in ASCII. So it is only searched,
 * and never unpickled.
 */
#include "collector/inductor_lines.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "base/buffer.h"
#include "base/prefix.h"
#include "base/system.h"

#define MEMBER "inductor_provenance_stack_traces_str"
#define LINE_MARK "\", line "
#define FUNCTION_MARK ", in "

enum {
    HEAD_BYTES = 1024,
    LARGEST_ENTRY = 256 << 20,
    /* A few opcodes and a length lie between a member's name and its value. */
    VALUE_DISTANCE = 24,
};

void tracebacks_deinit(struct tracebacks *tracebacks)
{
    for (size_t i = 0; i < tracebacks->list.count; i++) {
        const struct traceback *traceback = &tracebacks->list.items[i];
        for (size_t depth = 0; depth < traceback->frames.count; depth++) {
            free(traceback->frames.items[depth].file);
            free(traceback->frames.items[depth].function);
            free(traceback->frames.items[depth].code);
        }
        free(traceback->frames.items);
    }
    free(tracebacks->list.items);
    *tracebacks = (struct tracebacks){0};
}

static bool is_entry_of(const char *path, const char *module)
{
    char head[HEAD_BYTES];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, head, sizeof(head));
    close(descriptor);
    return size > 0 && memmem(head, (size_t)size, module, strcspn(module, "."));
}

static char *read_entry(const char *path)
{
    AUTO_BUFFER struct buffer entry = {0};
    if (!system_read_regular_file(path, LARGEST_ENTRY, &entry) || !entry.size)
        return NULL;
    const uint8_t *end = entry.data + entry.size;
    const uint8_t *member = memmem(entry.data, entry.size, MEMBER, strlen(MEMBER));
    if (!member)
        return NULL;
    member += strlen(MEMBER);
    const uint8_t *start = memmem(member, (size_t)MIN_OF(end - member, VALUE_DISTANCE), "{\"", 2);
    const uint8_t *next = start;
    while (next && next < end && *next >= ' ' && *next <= '~')
        next++;
    return start ? xstrndup((const char *)start, (size_t)(next - start)) : NULL;
}

char *tracebacks_load(const char *module_path)
{
    const char *module = basename(module_path);
    AUTO_BUFFER struct buffer pattern = {0};
    for (const char *letter = module_path; letter < module; letter++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *letter) ? "\\" : "", *letter);
    buffer_append_text(&pattern, "../fxgraph/*/*/*");

    char *json = NULL;
    glob_t entries;
    if (glob(buffer_text(&pattern), GLOB_NOSORT, NULL, &entries) == 0)
        for (size_t i = 0; i < entries.gl_pathc && !json; i++)
            if (is_entry_of(entries.gl_pathv[i], module))
                json = read_entry(entries.gl_pathv[i]);
    globfree(&entries);
    return json ? json : xstrdup("");
}

/* As Python prints it: `  File "model.py", line 12, in forward`. */
static bool add_frame(struct traceback *traceback, const char *file)
{
    const char *mark = strstr(file, LINE_MARK);
    char *end = NULL;
    unsigned long line = mark ? strtoul(mark + strlen(LINE_MARK), &end, 10) : 0;
    const char *function = after_prefix(end, FUNCTION_MARK);
    if (!function || !line || line >= UINT32_MAX)
        return false;
    ARRAY_PUSH(&traceback->frames, (struct model_frame){xstrndup(file, (size_t)(mark - file)),
                                                        xstrdup(function), (uint32_t)line, NULL});
    return true;
}

/* It returns whether yajl is to go on. */
static int on_traceback(void *context, const unsigned char *bytes, size_t length)
{
    struct tracebacks *tracebacks = context;
    ARRAY_PUSH(&tracebacks->list, (struct traceback){0});
    struct traceback *traceback = &tracebacks->list.items[tracebacks->list.count - 1];
    AUTO_FREE char *text = xstrndup((const char *)bytes, length);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *file = after_prefix(line, "  File \"");
        size_t count = traceback->frames.count;
        if (file && !add_frame(traceback, file))
            return false;
        if (!file && count && !traceback->frames.items[count - 1].code && *line == ' ')
            traceback->frames.items[count - 1].code = xstrdup(line + strspn(line, " \t"));
    }
    return traceback->frames.count > 0;
}

void tracebacks_parse(struct tracebacks *tracebacks, const char *json, const char *handle)
{
    static const yajl_callbacks callbacks = {.yajl_string = on_traceback};
    AUTO_FREE char *key = xasprintf("\"%s\": [", handle);
    const char *list = strstr(json, key);
    if (!list)
        return;
    list += strlen(key) - 1;
    yajl_handle parser = yajl_alloc(&callbacks, NULL, tracebacks);
    yajl_config(parser, yajl_allow_trailing_garbage, 1);
    if (yajl_parse(parser, (const unsigned char *)list, strlen(list)) != yajl_status_ok ||
        yajl_complete_parse(parser) != yajl_status_ok)
        tracebacks_deinit(tracebacks);
    yajl_free(parser);
}
